// Spot, ties, the frontier and sweeps, against catalogs small enough to work out by hand.

#include "advisor/advice/sweep.hpp"
#include "catch.hpp"
#include "paper.hpp"

#include <cmath>
#include <random>

using namespace advisor;

namespace {

// Ten hours of work at 800 samples/s, on a machine that is 40% of the price on spot.
Paper spot_market() {
  Paper paper;
  paper.sell("host", 16, 1).offers.front().spot_usd_h = 0.4;
  paper.profile.samples = 28'800'000;
  paper.profile.checkpoint_every_s = 3600;
  paper.calibration.assumptions.startup_minutes = 15;
  paper.request.filters.markets = {Market::on_demand, Market::spot};
  return paper;
}

Candidate on_spot(Paper& paper, int nodes = 1) {
  MachineRequest request = paper.first_machine();
  request.market = Market::spot;
  request.nodes = nodes;
  return predict_machine(paper.job(), request);
}

} // namespace

TEST_CASE("spot loses where machines last less than the time between checkpoints") {
  Paper paper = spot_market();
  paper.profile.spot_life_s = 1800;
  CHECK(must(paper.plan().recommendation).market == Market::on_demand);
  const double break_even_hours = must(must(on_spot(paper).spot).break_even_life_hours);
  paper.profile.spot_life_s = 3600 * break_even_hours;
  CHECK(must(on_spot(paper).cost_usd).mid == Approx(10.25).epsilon(0.005));
  paper.profile.spot_life_s = 1.05 * 3600 * break_even_hours;
  CHECK(must(paper.plan().recommendation).market == Market::spot);
}

TEST_CASE("a spot life that nothing uses is pointed out") {
  Paper paper = spot_market();
  paper.profile.spot_life_s = 1800;
  CHECK(paper.plan().warnings.empty());
  paper.request.filters.markets = {Market::on_demand};
  CHECK_THAT(sentence_of(paper.plan().warnings.at(0)), mentions("--spot-life has no effect"));
}

TEST_CASE("the hours on spot are those of a simulated job, and losses grow with the nodes") {
  Paper paper = spot_market();
  paper.profile.spot_life_s = 3 * 3600;
  std::mt19937 random(5);
  for (const int nodes : {1, 2}) {
    constexpr int jobs = 4000;
    double hours = 0;
    for (int job = 0; job < jobs; ++job) {
      for (int saved = 0; saved < 10 / nodes;) {
        const double life = std::exponential_distribution(nodes / 3.0)(random);
        const int finished =
            std::min(10 / nodes - saved, static_cast<int>(std::max(0.0, life - 0.25)));
        saved += finished;
        hours += saved == 10 / nodes ? 0.25 + finished : life;
      }
    }
    CHECK(must(on_spot(paper, nodes).hours).mid == Approx(hours / jobs).epsilon(0.01));
  }
}

TEST_CASE("each interruption stages the data again, unless it is on shared storage") {
  Paper paper = spot_market();
  paper.profile.spot_life_s = 5 * 3600;
  paper.use_files(28'800'000, 1000);
  paper.bucket().prices.front().usd_per_1k_reads = 0.001;
  const auto requests_usd = [&](const StorageTier* tier) {
    MachineRequest request = paper.first_machine();
    request.market = Market::spot;
    request.storage = tier;
    const Candidate candidate = predict_machine(paper.job(), request);
    const auto line = std::ranges::find(candidate.cost_lines, "staging-requests", &CostLine::item);
    return std::pair(line->usd, must(candidate.spot).interruptions);
  };
  const auto [in_ram_usd, interruptions] = requests_usd(&ram_tier());
  CHECK(interruptions > 2);
  CHECK(in_ram_usd == Approx(28.8 * (1 + interruptions)));
  CHECK(requests_usd(&paper.offer_storage({.name = "nfs", .kind = StorageKind::file})).first ==
        Approx(28.8));
}

TEST_CASE("an error that two candidates share makes no tie, and one that they do not does") {
  Paper paper;
  paper.sell("first", 16, 1.0);
  paper.sell("dearer", 16, 1.1);
  paper.sell("twin", 16, 1.01);
  paper.profile.observations.clear();
  paper.profile.loader = "synthetic";
  paper.calibration.gpu.estimated_spread = paper.calibration.gpu.scaled_spread = {0.3, 0.3};
  REQUIRE(paper.plan().alternatives.size() == 1);
  CHECK(paper.plan().alternatives[0].instance == "dearer");
  CHECK_FALSE(paper.plan().tie);

  paper.catalog.gpus.push_back(paper.catalog.gpus.front());
  paper.catalog.gpus.back().id = paper.cloud().instances[1].gpu = "other-card";
  CHECK(must(paper.plan().tie).alternatives == std::vector{0});
  CHECK_THAT(sentence_of(must(paper.plan().tie).settled_by), mentions("on card and on other-card"));
}

TEST_CASE("the frontier holds what nothing beats on both bill and time, whatever the target") {
  Paper paper;
  paper.sell("small", 4, 1.00); // slower and dearer
  paper.sell("medium", 8, 1.20);
  paper.sell("large", 16, 1.60);
  paper.request.target.deadline_hours = 0.01;
  const std::vector<Candidate> frontier = paper.plan().frontier;
  REQUIRE(frontier.size() == 2);
  CHECK(frontier[0].instance == "medium");
  CHECK(frontier[1].instance == "large");
  // Its GPU could do 800 samples/s, and is fed 700.
  CHECK(must(frontier[0].idle_gpu_usd) == Approx(must(frontier[0].cost_usd).mid / 8).epsilon(0.01));
}

TEST_CASE("a sweep shows where more stops paying") {
  Paper paper;
  paper.sell("large", 16, 1.60);
  paper.sell("small", 4, 1.00);
  paper.sell("medium", 8, 1.20);
  const auto best = [&](Swept over) {
    const Sweep sweep = sweep_machine(paper.job(), paper.first_machine(), over);
    return sweep.rows.at(must(sweep.best));
  };
  CHECK(best(Swept::vcpus).instance == "medium");
  CHECK(best(Swept::workers).loader_workers == 8);
  CHECK(best(Swept::nodes).nodes == 16);
  paper.profile.recipe.batch_size = 200; // the model trains at a global batch of up to 1,600
  CHECK(best(Swept::nodes).nodes == 8);
  CHECK_THROWS_AS(best(Swept::storage), InputError);
}
