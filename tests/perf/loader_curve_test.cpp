#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/perf/input/loader_curve.hpp"
#include "catch.hpp"
#include "paper.hpp"

using namespace advisor;

namespace {

const Instance large_host{.vcpus = 96, .cpu = {.name = "other"}, .gpus = 1};

LoaderRun run_of(int workers, double rate, double cpu_ms, double main_ms = 0) {
  return {.workers = workers,
          .samples_per_s = rate,
          .cpu_ms = cpu_ms,
          .main_ms = main_ms,
          .batch_samples = 100};
}

PipelineCost on_laptop(const std::vector<LoaderRun>& runs, double vcpus = 4) {
  return fit_loader_curve({.cpu_model = "laptop", .vcpus = vcpus, .runs = runs}, 0.25, 1);
}

double rate_on_large_host(const PipelineCost& cost, int workers) {
  return worker_rate(cost, large_host, workers, 0, 1).samples_per_s;
}

} // namespace

TEST_CASE("a laptop that runs out of cores still predicts a large host") {
  const PipelineCost cost =
      on_laptop({run_of(1, 100, 10.1, 0.1), run_of(2, 200, 10.1, 0.1), run_of(4, 396, 10.1, 0.1)});
  CHECK(rate_on_large_host(cost, 64) == Approx(6400));
  CHECK(cost.spread.below < 0.01);
}

TEST_CASE("the main process's share becomes the limit of one rank") {
  CHECK(rate_on_large_host(on_laptop({run_of(1, 100, 11, 1), run_of(2, 200, 11, 1)}), 64) ==
        Approx(1000));
}

TEST_CASE("hardware threads on the measured machine are not taken for the loader's cost") {
  const LoaderProbe probe{
      .vcpus = 4, .threads_per_core = 2, .runs = {run_of(1, 100, 10), run_of(4, 250, 16)}};
  CHECK(fit_loader_curve(probe, 0.25, 1).worker_ms == Approx(10));
  CHECK(fit_loader_curve(probe, 0.25, 2).worker_ms == Approx(20)); // on a CPU twice the reference
}

TEST_CASE("vCPUs that secretly share a core are not taken for the loader's cost") {
  const LoaderProbe probe{.vcpus = 2, .runs = {run_of(1, 100, 10), run_of(2, 160, 12.5)}};
  const PipelineCost cost = fit_loader_curve(probe, 0.25, 1);
  CHECK(cost.worker_ms == Approx(10));
  const Instance same{.vcpus = 2, .cpu = with_measured_sharing({}, probe)};
  CHECK(worker_rate(cost, same, 1, 0, 1).samples_per_s == Approx(100));
  CHECK(worker_rate(cost, same, 2, 0, 1).samples_per_s == Approx(160));
}

TEST_CASE("throttling is not fitted as a limit of the workload") {
  LoaderRun held_back = run_of(4, 200, 10);
  const std::vector runs = {run_of(1, 100, 10), run_of(2, 200, 10), held_back};
  CHECK(rate_on_large_host(on_laptop(runs, 96), 32) == Approx(200));
  held_back.throttled = true;
  CHECK(rate_on_large_host(on_laptop({runs[0], runs[1], held_back}, 96), 32) == Approx(3200));
}

TEST_CASE("a loader that waits gains from more workers than CPUs, until they contend") {
  const auto sweep = [](double contention_ms) {
    std::vector<LoaderRun> runs;
    for (const int workers : {1, 2, 4, 8}) {
      runs.push_back(run_of(workers, 1e3 * workers / (20 + contention_ms * (workers - 1)), 1));
    }
    return on_laptop(runs);
  };
  CHECK(rate_on_large_host(sweep(0), 200) == Approx(10'000));
  CHECK(rate_on_large_host(sweep(2), 91) == Approx(91 / 0.2).epsilon(1e-3));
}

TEST_CASE("the range widens beyond the workers that were timed") {
  PipelineCost cost = on_laptop({run_of(1, 100, 10), run_of(4, 400, 10)});
  cost.spread_per_doubling = {0.04, 0.01};
  const auto below = [&](int workers) {
    return cpu_evidence(cost, large_host, workers).spread.below;
  };
  CHECK(below(2) == below(4));
  CHECK(below(64) == Approx(0.16));
}

TEST_CASE("measured memory a worker limits the workers of a plan") {
  Paper paper;
  paper.sell("host", 32, 1).ram_gib = 32;
  paper.calibration.native.reference_ms[NativeStage::decode] = 1;
  paper.calibration.assumptions.system_gib = 2;
  LoaderProbe probe{.vcpus = 4,
                    .reference_ms = paper.calibration.native.reference_ms,
                    .batch_size = 100,
                    .runs = {run_of(1, 50, 20), run_of(2, 100, 20)}};
  for (LoaderRun& run : probe.runs) {
    run.worker_gib = 2;
    run.memory_gib = 1 + 2 * run.workers;
    run.batch_bytes = 1000;
  }
  paper.profile.cpu_time.reset();
  paper.profile.loader_probe = probe;
  const Candidate best = must(paper.plan().recommendation);
  CHECK(best.loader_workers == 14); // 16 are wanted, but 29 GiB are left
  CHECK(best.samples_per_s.mid == Approx(700));
}

TEST_CASE("a run on a busy machine gives way to a calm one, and else widens the range") {
  LoaderRun slowed = run_of(1, 66, 15);
  slowed.disturbance = 0.3;
  const PipelineCost cost = on_laptop({slowed, run_of(2, 200, 10)});
  CHECK(cost.worker_ms == Approx(10));
  CHECK(cost.spread.below < 0.01);

  LoaderRun held_back = run_of(1, 50, 10);
  held_back.throttled = true;
  CHECK(on_laptop({held_back}).spread.below > 0.5);
  CHECK(on_laptop({held_back}).spread.above == 0);

  Paper paper;
  paper.sell("host", 8, 1);
  paper.calibration.native.reference_ms[NativeStage::decode] = 1;
  paper.profile.cpu_time.reset();
  paper.profile.loader_probe =
      read_loader_probe(JsonView::parse(to_json(LoaderProbe{.vcpus = 4,
                                                            .reference_ms = {{0, 1, 1, 1, 1}},
                                                            .batch_size = 100,
                                                            .runs = {slowed},
                                                            .disturbance = 0.3})
                                            .dump(),
                                        "probe"));
  const PipelineCost lasting = must(paper.job().input.pipeline);
  CHECK(lasting.spread.below == Approx(0.3).epsilon(0.01));
  CHECK(lasting.spread.above == Approx(0.3).epsilon(0.01));
  CHECK(lasting.evidence.code == "timed-while-busy");
}

TEST_CASE("a loader that is known only by one rate is uncertain at more workers a rank") {
  Paper paper;
  paper.use_photos();
  paper.profile.cpu_time.reset();
  paper.profile.loader = "dali";
  paper.calibration.workers = {.spread_per_doubling = {0.2, 0.1}, .untimed_spread = {0, 0.4}};
  const auto spread = [&](double gpus, int workers) {
    return cpu_evidence(must(paper.job().input.pipeline), {.vcpus = 64, .gpus = gpus}, workers)
        .spread;
  };
  CHECK(spread(1, 16).below == 0);
  CHECK(spread(1, 16).above == Approx(0.4));
  paper.profile.corrections = {.cpu = Observed{"", 2}, .cpu_workers = 4};
  CHECK(spread(1, 16).below == Approx(0.4));
  CHECK(spread(1, 16).above == Approx(0.2));
  CHECK(spread(4, 16).below == 0);
}
