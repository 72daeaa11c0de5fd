// Limits that a test cannot set up safely on a shared machine, from made-up figures.

#include "../../src/advice/diagnosis/verdict.hpp"
#include "catch.hpp"

using namespace advisor;

namespace {

RunFacts watched_run(TimeShares trainer, TimeShares workers, double cpus_used) {
  return {.seen = {.host =
                       HostActivity{
                           .seconds = 30,
                           .uses_gpu = true,
                           .trainers = {{.time = trainer, .workers = 4, .worker_time = workers}},
                           .cpu = {.online = 4, .allowed = 4, .cores = 2, .used = cpus_used}}},
          .gpu_utilization = 0.4};
}

HostActivity& host_of(RunFacts& run) {
  return run.seen.host ? *run.seen.host : throw std::logic_error("no host");
}

} // namespace

TEST_CASE("workers that fill the machine are short of cores") {
  CHECK(verdict_of(watched_run({.running = 0.3}, {.running = 0.9, .queued = 0.1}, 3.9)).cause ==
        Cause::cores);
}

TEST_CASE("workers that only just keep up are not the limit of a trainer that never waits") {
  RunFacts run = watched_run({.running = 0.99}, {.running = 0.85}, 3);
  run.gpu_utilization.reset();
  CHECK(verdict_of(run).cause == Cause::model);
}

TEST_CASE("waits for the disk are put down to swap only where the job's own pages come back") {
  RunFacts run = watched_run({.running = 0.1}, {.running = 0.1, .storage = 0.8}, 0.5);
  host_of(run).disk.fetched_mib_s = 40;
  host_of(run).memory = {.major_faults_per_s = 900, .swap_in_mib_s = 35};
  CHECK(verdict_of(run).cause == Cause::storage);
  host_of(run).memory.swapped_gib = 6;
  CHECK(verdict_of(run).cause == Cause::swap);
}

TEST_CASE("a job that is saving a checkpoint is not limited by its reads") {
  RunFacts run = watched_run({.running = 0.1, .storage = 0.9}, {}, 0.1);
  host_of(run).disk = {.read_mib_s = 1, .fetched_mib_s = 0, .written_mib_s = 120};
  const Verdict verdict = verdict_of(run);
  CHECK(verdict.possible.empty());
  CHECK_THAT(sentence_of(verdict.summary), mentions("checkpoint"));
}

TEST_CASE("a thread that pins batches without rest is the limit") {
  RunFacts run = watched_run({.running = 0.3}, {.running = 0.4}, 2.9);
  host_of(run).trainers[0].pinning_share = 0.97;
  CHECK(stage_of(verdict_of(run)) == Stage::transfer);
}

TEST_CASE("sleeping workers with connections prove nothing while the GPU is unseen") {
  RunFacts run = watched_run({.running = 0.1}, {.running = 0.1}, 0.5);
  host_of(run).trainers[0].workers_use_network = true;
  CHECK(verdict_of(run).cause == Cause::network);
  run.gpu_utilization.reset();
  CHECK_FALSE(stage_of(verdict_of(run)));
  run.gpu_utilization = 0.98;
  CHECK(verdict_of(run).cause == Cause::model);
}
