#include "advisor/base/json.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/base/range.hpp"
#include "advisor/base/regression.hpp"
#include "advisor/base/units.hpp"
#include "catch.hpp"
#include "scratch.hpp"

using namespace advisor;

TEST_CASE("a noun agrees with its number as printed") {
  CHECK(plural(1, "worker") == "1 worker");
  CHECK(plural(0, "batch", "es") == "0 batches");
  CHECK(plural(1024, "shard") == "1,024 shards");
  CHECK(plural(1.5, "epoch") == "1.5 epochs");
  CHECK(plural(1.0001, "epoch") == "1 epoch");
}

TEST_CASE("durations take their ordinary spellings") {
  CHECK(parse_seconds("48h", "") == 172800);
  CHECK(parse_seconds("2d", "") == 172800);
  CHECK(parse_seconds("1h30m", "") == 5400);
  CHECK(parse_seconds(" 1.5 Hours ", "") == 5400);
  CHECK(parse_seconds("1d 12h", "") == 129600);
  for (const char* bad :
       {"", "48", "h", "-1h", "0s", "1,5h", "48x", "nanh", "infh", "1e99d", "1h30"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_seconds(bad, "--deadline"), InputError);
  }
  CHECK_THROWS_WITH(parse_seconds("48huors", "--deadline"), mentions("48hours"));
  CHECK_THROWS_WITH(parse_seconds("48", "--deadline"), mentions("48h,"));
}

TEST_CASE("a comma is a thousands mark or an error, never dropped") {
  CHECK(parse_count("1,281,167", "", 1, 1e9) == 1281167);
  CHECK(parse_count("1.3M", "", 1, 1e9) == 1300000);
  CHECK(parse_usd("$1,500.50", "") == 1500.5);
  CHECK(parse_rate("5k/s", "").per_s == 5000);
  for (const char* bad : {"1,5", "0,500", "1,2345", "12,34,567", "0", "-3", "1e400", "five"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_usd(bad, "--budget"), InputError);
  }
  CHECK_THROWS_AS(parse_count("2.5", "", 1, 10), InputError);
}

TEST_CASE("figures are printed to about three digits") {
  CHECK(format_number(1281167) == "1,281,167");
  CHECK(format_number(99.97) == "100");
  CHECK(format_number(12.34) == "12.3");
  CHECK(format_usd(0.5) == "$0.50");
  CHECK(format_usd(1234.5678) == "$1,235");
  CHECK(format_hours(0.5) == "30 min");
  CHECK(format_bytes(1.5 * gib) == "1.5 GiB");
}

TEST_CASE("suggestions are the nearest names only") {
  const std::vector<std::string> known = {"resnet18", "resnet50", "vgg16"};
  CHECK(near_matches("resent50", known) == std::vector<std::string>{"resnet50"});
  CHECK(near_matches("resnet", known).size() == 2);
  CHECK(near_matches("llama", known).empty());
}

TEST_CASE("control codes never reach the terminal") {
  CHECK(printable(std::string{'a', '\xE2', '\x80', '\xAE', 'z'}) == "a?z");
  CHECK(printable("a\x1b[2Jb\xC2\x9B\xC3\xA9\n") == "a?[2Jb?\xC3\xA9\n");
}

TEST_CASE("a spread reaches its percentiles at 10% and 90%") {
  const Spread spread{std::log(2.0), std::log(3.0)};
  CHECK(factor_at(spread, normal_quantile(0.1)) == Approx(0.5));
  CHECK(factor_at(spread, normal_quantile(0.5)) == 1);
  CHECK(factor_at(spread, normal_quantile(0.9)) == Approx(3));
  CHECK(normal_quantile(0.975) == Approx(1.959964));
}

TEST_CASE("regression recovers a plane, and ignores a constant feature") {
  const LinearFit fit =
      fit_linear({{1, 7, 0}, {2, 7, 5}, {3, 7, 1}, {4, 7, 9}, {5, 7, 2}}, {3, 20, 10, 36, 17});
  CHECK(fit.slopes[0] == Approx(2).epsilon(1e-3));
  CHECK(fit.slopes[1] == Approx(0).margin(1e-9));
  CHECK(value_at(fit, {10, 7, 10}) == Approx(51).epsilon(1e-3));
}

TEST_CASE("a JSON error names the file and the field") {
  const JsonView json = JsonView::parse(R"({"a": [{"b": 1}, {"b": -2}]})", "p.json");
  CHECK_THROWS_WITH(json["a"].items()[1]["b"].number(),
                    mentions("p.json: a[1].b: must be a number"));
  CHECK_THROWS_WITH(json["c"], mentions("'c' is missing"));
  CHECK_THROWS_WITH(JsonView::parse("{\"a\": 1", "p.json"), mentions("p.json is not valid JSON"));
  CHECK_THROWS_WITH(JsonView::parse(std::string(100000, '['), "p.json"), mentions("levels deep"));
}

TEST_CASE("a file from a newer advisor is refused") {
  const Scratch scratch;
  CHECK_THROWS_WITH(JsonView::load(scratch.write("p.json", R"({"schema_version": 2})")),
                    mentions("upgrade"));
}

TEST_CASE("a write replaces a file whole, through a link, and leaves nothing behind") {
  const Scratch scratch;
  const auto file = scratch.write("plan.json", "old");
  std::filesystem::create_symlink(file, scratch.root() / "link");
  write_file(scratch.root() / "link", "new");
  CHECK(read_file(file, 10) == "new");
  CHECK(std::filesystem::is_symlink(scratch.root() / "link"));
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.root()), {}) == 2);
  CHECK_THROWS_AS(write_file(scratch.root() / "absent/plan.json", "x"), Failure);
  CHECK_THROWS_AS(write_file("/dev/full", "x"), Failure);
}
