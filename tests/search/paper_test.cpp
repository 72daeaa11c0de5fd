// Bills and choices, against catalogs small enough to work out by hand.

#include "advisor/output/json.hpp"
#include "catch.hpp"
#include "paper.hpp"

#include <map>

using namespace advisor;

namespace {

Paper three_shapes() {
  Paper paper;
  paper.sell("small", 4, 1.00);  // 300/s
  paper.sell("medium", 8, 1.20); // 700/s
  paper.sell("large", 16, 1.60); // 800/s
  return paper;
}

} // namespace

TEST_CASE("the cheapest bill has neither the fewest vCPUs nor a busy GPU") {
  const Plan plan = three_shapes().plan();
  const Candidate best = must(plan.recommendation);
  CHECK(best.instance == "medium");
  CHECK(best.loader_workers == 7);
  CHECK(best.samples_per_s.mid == Approx(700));
  CHECK(best.bottleneck == Stage::cpu);
  CHECK(bill_of(best) == Approx(1.2 * 1e6 / 700 / 3600));
  REQUIRE(plan.alternatives.size() == 2);
  CHECK(bill_of(plan.alternatives[0]) == Approx(0.5556).epsilon(1e-3));
  CHECK(bill_of(plan.alternatives[1]) == Approx(0.9259).epsilon(1e-3));
  CHECK(must(plan.lowest_hourly).candidate.instance == "small");
  CHECK_THAT(sentence_of(must(plan.lowest_hourly).why_it_lost), mentions("$0.93, $0.45 more"));
}

TEST_CASE("the lowest hourly price that is named can run the job, if too slowly") {
  Paper paper = three_shapes();
  paper.catalog.gpus.push_back(paper.catalog.gpus.front());
  paper.catalog.gpus.back().id = paper.sell("tiny-gpu", 16, 0.1).gpu = "tiny-card";
  paper.catalog.gpus.back().memory_gib = 1;
  paper.calibration.assumptions.system_gib = 2;
  paper.sell("tiny-ram", 16, 0.2).ram_gib = 1;
  paper.request.target.samples_per_s = 500;
  paper.request.exhaustive = GENERATE(false, true);
  const LowestHourly lowest = must(paper.plan().lowest_hourly);
  CHECK(lowest.candidate.instance == "small");
  CHECK_THAT(sentence_of(lowest.why_it_lost), mentions("short of the 500"));
}

TEST_CASE("a job that needs little CPU gets the smallest shape") {
  Paper paper = three_shapes();
  paper.profile.cpu_time = {"", 2};
  CHECK(must(paper.plan().recommendation).instance == "small");
  CHECK(must(paper.plan().recommendation).loader_workers == 2);
  CHECK_FALSE(paper.plan().lowest_hourly);
}

TEST_CASE("each target moves the choice") {
  Paper paper = three_shapes();
  SECTION("throughput") { paper.request.target.samples_per_s = 750; }
  SECTION("deadline") { paper.request.target.deadline_hours = 0.36; }
  SECTION("time under a budget") {
    paper.request.target = {.budget_usd = 0.6, .minimize = Objective::time};
  }
  CHECK(must(paper.plan().recommendation).instance == "large");
}

TEST_CASE("a deadline buys nodes, up to the global batch at which the model trains") {
  Paper paper = three_shapes();
  paper.calibration.assumptions.startup_minutes = 3;
  paper.request.filters.max_nodes = 4;
  paper.request.target.deadline_hours = 0.19;
  const Candidate best = must(paper.plan().recommendation);
  CHECK(best.nodes == 3);
  CHECK(best.cost_lines.front().quantity == Approx(3 * (0.05 + 1e6 / 2100 / 3600)));
  paper.request.filters.max_global_batch = 200;
  CHECK(must(must(paper.plan().infeasible).nearest).nodes == 2);
}

TEST_CASE("a target is tested at the unfavourable end") {
  Paper paper;
  paper.sell("large", 64, 1);
  paper.calibration.assumptions.known_rate_spread = {std::log(1.25), 0};
  paper.request.target.samples_per_s = 700; // the 10th percentile is 640
  CHECK(must(paper.plan().infeasible).constraint == Constraint::throughput);
  paper.request.target.confidence = 0.5;
  CHECK(must(paper.plan().recommendation).samples_per_s.low == Approx(640));
}

TEST_CASE("a dear disk loses to a dearer machine with its own") {
  Paper paper;
  paper.sell("with-volume", 16, 1.00);
  paper.sell("with-nvme", 16, 1.50).local_nvme_gib = 2000;
  paper.use_files(1'024'000, mib); // 1,000 GiB, so a volume of 1,100
  paper.offer_storage({.name = "volume"}, {.usd_gib_month = 2.0 * 730 / 1100});
  paper.offer_storage({.name = "nvme", .kind = StorageKind::local, .bundled = true});
  paper.request.filters.storage = {"volume", "nvme"};
  const Plan plan = paper.plan();
  const double hours = 1'024'000 / 800.0 / 3600;
  CHECK(must(plan.recommendation).instance == "with-nvme");
  CHECK(lines_of(must(plan.recommendation)).size() == 1);
  CHECK(bill_of(must(plan.recommendation)) == Approx(1.5 * hours));
  CHECK(lines_of(plan.alternatives.at(0))["storage-capacity"] == Approx(2 * hours));
}

TEST_CASE("capacity, IOPS, throughput and requests are separate lines that add up") {
  Paper paper;
  paper.cloud().boot_disk = "volume";
  const Instance& host = paper.sell("host", 16, 2);
  paper.bucket().prices = {
      {.regions = {"home"}, .usd_gib_month = 0.02, .usd_per_1k_reads = 0.0004}};
  const StorageTier& tier = paper.offer_storage(
      {.name = "volume", .base_iops = 3000, .base_mib_s = 125},
      {.usd_gib_month = 0.08, .usd_iops_month = 0.005, .usd_mib_s_month = 0.04});
  Rental config{&paper.cloud(),         &host, &host.offers.front(), Market::on_demand, 2, 8,
                {&tier, 500, 5000, 325}};
  config.source = data_source(paper.catalog, paper.cloud(), "home", "", "");
  const Tariff tariff = must(tariff_of(config, {100, 100}));
  const Usage usage{.hours = 73, .dataset_gib = 400, .staging_reads = 2e6};
  const auto lines = lines_of({.cost_lines = bill_lines(config, tariff, usage)});
  const std::map<std::string, double> expected = {
      {"compute", 292},           {"boot-disk", 1.6},      {"object-store", 0.8},
      {"staging-requests", 0.8},  {"storage-capacity", 8}, {"storage-iops", 2},
      {"storage-throughput", 1.6}};
  REQUIRE(lines.size() == expected.size());
  for (const auto& [item, usd] : expected) {
    CHECK(lines.at(item) == Approx(usd));
  }
  CHECK(bill_usd(config, tariff, usage) == Approx(306.8));
}

TEST_CASE("staging pays over many epochs, and streaming over one") {
  Paper paper;
  paper.sell("host", 16, 3.6).local_nvme_gib = 2000;
  paper.use_files(1'000'000, mib);
  paper.bucket().max_mib_s = 500;
  paper.offer_storage({.name = "nvme", .kind = StorageKind::local, .bundled = true});
  CHECK(must(must(paper.plan().recommendation).storage).tier == "bucket");
  CHECK(bill_of(must(paper.plan().recommendation)) == Approx(2.0));
  paper.profile.epochs = 10;
  CHECK(must(must(paper.plan().recommendation).storage).tier == "nvme");
  CHECK(bill_of(must(paper.plan().recommendation)) == Approx(2.0 + 12.5));
}

TEST_CASE("workers are cut to what the RAM holds") {
  Paper paper;
  paper.sell("host", 32, 1).ram_gib = 13;
  paper.calibration.loaders.front().worker_gib = 2;
  const Candidate best = must(paper.plan().recommendation);
  CHECK(best.loader_workers == 6);
  CHECK(best.samples_per_s.mid == Approx(600));
}

TEST_CASE("a missing price is never free, and dear spot loses to on-demand") {
  Paper paper;
  paper.sell("priced", 16, 0.45).offers.front().spot_usd_h = 0.50;
  paper.sell("unpriced", 16, 1).offers.front().on_demand_usd_h.reset();
  paper.sell("retired", 16, 0.01).unavailable = "retired";
  paper.sell("slice", 16, 0.01).gpus = 0.5;
  paper.request.filters.markets = {Market::on_demand, Market::spot};
  const Plan plan = paper.plan();
  CHECK(must(plan.recommendation).instance == "priced");
  CHECK(must(plan.recommendation).market == Market::on_demand);
  CHECK(plan.alternatives.empty());
}

TEST_CASE("failure names the constraint that removed the last candidate, and the nearest plan") {
  Paper paper = three_shapes();
  const auto fails_on = [&](Constraint constraint, const char* nearest, const char* text) {
    const Plan plan = paper.plan();
    CHECK_FALSE(plan.recommendation);
    CHECK(must(plan.infeasible).constraint == constraint);
    CHECK(must(must(plan.infeasible).nearest).instance == nearest);
    CHECK_THAT(sentence_of(must(plan.infeasible).reason), mentions(text));
  };
  SECTION("deadline") {
    paper.request.target = {.deadline_hours = 0.1, .budget_usd = 100};
    fails_on(Constraint::deadline, "large", "needs 21 min");
  }
  SECTION("budget, once the deadline is met") {
    paper.request.target = {.deadline_hours = 0.36, .budget_usd = 0.5};
    fails_on(Constraint::budget, "large", "costs $0.56");
  }
  SECTION("region") {
    paper.sell("abroad", 8, 9).offers.front().region = "away";
    paper.request.filters.instances = {"abroad"};
    fails_on(Constraint::region, "abroad", "only in away");
  }
  SECTION("market") {
    paper.request.filters.markets = {Market::spot};
    fails_on(Constraint::market, "medium", "--market any");
  }
  SECTION("GPU memory") {
    paper.profile.recipe.batch_size = 300;
    fails_on(Constraint::gpu_memory, "medium",
             "--batch-size 252 --measured-with batch-size=300 would fit");
  }
  SECTION("disk space") {
    paper.use_files(1'000'000, mib);
    paper.offer_storage({.name = "tiny", .max_gib = 100});
    paper.request.filters.storage = {"tiny"};
    fails_on(Constraint::disk_space, "medium", "tiny holds 100");
  }
}

TEST_CASE("a deadline buys a faster volume than the cheapest") {
  Paper paper;
  paper.sell("host", 16, 1);
  paper.use_files(1'000'000, mib);
  paper.offer_storage({.name = "volume", .base_mib_s = 400, .sells_mib_s = true},
                      {.usd_mib_s_month = 10});
  paper.request.filters.storage = {"volume"};
  CHECK(must(must(paper.plan().recommendation).storage).mib_s == 400);
  paper.request.target.deadline_hours = 0.75;
  const Candidate faster = must(paper.plan().recommendation);
  CHECK(must(faster.storage).mib_s == 800);
  MachineRequest request = paper.first_machine();
  request.storage = &paper.cloud().storage.back();
  request.storage_mib_s = 800;
  CHECK(to_json(predict_machine(paper.job(), request)).dump() == to_json(faster).dump());
}

TEST_CASE("a tie between CPUs and GPUs costs some of the rate, and a clear lead none") {
  Paper paper;
  paper.sell("host", 32, 1);
  paper.calibration.tie_loss = 0.1;
  const auto rate_with = [&](int workers) {
    MachineRequest request = paper.first_machine();
    request.workers = workers;
    return predict_machine(paper.job(), request).samples_per_s.mid;
  };
  CHECK(rate_with(4) == Approx(400));
  CHECK(rate_with(8) == Approx(720));
  CHECK(rate_with(16) == Approx(800));
  CHECK(must(paper.plan().recommendation).loader_workers == 16);
}
