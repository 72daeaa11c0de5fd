#include "advisor/dataset/dataset.hpp"
#include "catch.hpp"
#include "scratch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <atomic>
#include <map>

using namespace advisor;
namespace fs = std::filesystem;

namespace {

// Hard links make many files quickly.
void fill(const Scratch& scratch, const std::string& folder, int count, int side = 8) {
  const auto first = scratch.write(folder + "/0.jpg", jpeg_file(side, side));
  for (int i = 1; i < count; ++i) {
    fs::create_hard_link(first, first.parent_path() / fmt::format("{}.jpg", i));
  }
}

Dataset scan(const Scratch& scratch, const ScanLimits& limits = {}) {
  return open_dataset({scratch.root()}, limits);
}

TimeUp after_calls(int calls) {
  return [left = std::make_shared<std::atomic<int>>(calls)] { return --*left < 0; };
}

} // namespace

TEST_CASE("files are told by content, and each bad one is named with its reason") {
  const Scratch scratch;
  const std::string good = jpeg_file(64, 48);
  scratch.write("a/good.jpg", good);
  scratch.write("a/no-extension", good);
  scratch.write("a/padded.jpg", good + std::string(100, '\0'));
  scratch.write("a/.hidden.jpg", good);
  scratch.write(".git/object", good);
  scratch.write("a/empty.jpg", "");
  scratch.write("a/page.jpg", "<html>");
  scratch.write("a/cut.jpg", good.substr(0, good.size() - 20));
  fs::create_symlink("nowhere", scratch.root() / "a/dangling.jpg");
  REQUIRE(::mkfifo((scratch.root() / "a/pipe.jpg").c_str(), 0600) == 0);

  const DatasetSummary summary = scan(scratch).summary;
  CHECK(summary.samples == 3);
  CHECK(summary.bytes == static_cast<double>(3 * good.size() + 100));
  CHECK(summary.exact);
  CHECK(summary.mean_pixels == 64 * 48);
  std::map<std::string, std::string> reasons;
  for (const SkippedFile& file : summary.skipped) {
    reasons[fs::path(file.path).stem()] = file.reason;
  }
  CHECK(reasons.size() == 5);
  CHECK(reasons["empty"] == "empty file");
  CHECK(reasons["dangling"] == "broken link");
  CHECK(reasons["pipe"] == "not a regular file");
  CHECK_THAT(reasons["page"], mentions("not a JPEG"));
  CHECK_THAT(reasons["cut"], mentions("Premature end"));
}

TEST_CASE("an image too large to be real is refused from its header") {
  std::string bytes = jpeg_file(8, 8);
  bytes.replace(bytes.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  Image image;
  CHECK_THROWS_WITH(decode_image(Bytes(bytes.begin(), bytes.end()), image), mentions("too large"));
  CHECK(image.rgb.capacity() == 0);
}

TEST_CASE("links are followed, but never round a loop or out through an ancestor") {
  const Scratch scratch;
  fill(scratch, "data/a", 3);
  fill(scratch, "elsewhere", 4);
  fill(scratch, "neighbour", 50);
  fs::create_symlink("../elsewhere", scratch.root() / "data/linked");
  fs::create_symlink("..", scratch.root() / "data/a/loop");
  fs::create_symlink("..", scratch.root() / "data/up");
  CHECK(open_dataset({scratch.root() / "data"}, {}).summary.samples == 7);
}

TEST_CASE("an empty or all-bad folder is an error that says why") {
  const Scratch scratch;
  CHECK_THROWS_WITH(scan(scratch), mentions("holds no files"));
  scratch.write("notes.txt", "hello");
  CHECK_THROWS_WITH(scan(scratch), mentions("notes.txt"));
  CHECK_THROWS_AS(open_dataset({scratch.root() / "absent"}, {}), InputError);
}

TEST_CASE("the sample is even over files, not over folders or their order") {
  const Scratch scratch;
  fill(scratch, "a-first", 1200, 32);
  fill(scratch, "z-last", 10800, 8);
  const Dataset dataset = scan(scratch);
  CHECK(dataset.summary.samples == 12000);
  CHECK(dataset.summary.exact);
  CHECK(must(dataset.summary.mean_pixels) == Approx(0.1 * 1024 + 0.9 * 64).epsilon(0.03));
  const auto from_first = std::count_if(
      dataset.sample.begin(), dataset.sample.begin() + 1000,
      [](const SampleRef& file) { return file.path.find("a-first") != std::string::npos; });
  CHECK(static_cast<double>(from_first) == Approx(100).margin(30));
  CHECK(scan(scratch).sample[17].path == dataset.sample[17].path);
}

TEST_CASE("a scan cut short is extrapolated and says so") {
  const Scratch scratch;
  SECTION("among many folders") {
    for (int folder = 0; folder < 200; ++folder) {
      fill(scratch, fmt::format("{}/{}", folder % 10, folder), 30);
    }
    const Dataset dataset = scan(scratch, {.stop_counting = after_calls(50)});
    CHECK(dataset.sample.size() < 3000);
    CHECK(static_cast<double>(dataset.summary.samples) == Approx(6000).epsilon(0.05));
    CHECK_FALSE(dataset.summary.exact);
    CHECK_THAT(sentence_of(dataset.warnings.at(0)), mentions("extrapolated"));
  }
  SECTION("inside one folder") {
    fill(scratch, "flat", 6000);
    const Dataset dataset = scan(scratch, {.stop_counting = after_calls(0)});
    CHECK(dataset.sample.size() < 3000);
    CHECK(dataset.summary.samples == 6000);
    CHECK_FALSE(dataset.summary.exact);
  }
}
