#include "verdict.hpp"

#include <algorithm>

namespace advisor {
namespace {

// A worker that is ahead of its trainer sleeps until a batch is taken. One that is active for this
// much of its time is never ahead. Batches are handed over in order, so it is seldom all of it.
constexpr double never_ahead = 0.8;
constexpr double seldom_ahead = 0.6; // enough, where the trainer and the GPU both visibly wait
constexpr double nearly_full = 0.85; // of the CPUs
constexpr double often = 0.25;       // queued, throttled or waiting for storage
constexpr double clearly_more = 0.05;

bool is_gpu_idle(const Verdict& verdict) { return verdict.gpu_share.value_or(1) < busy_gpu_share; }

Verdict decided(Verdict verdict, Stage stage, Cause cause, Finding summary) {
  verdict.possible = {stage};
  verdict.cause = cause;
  verdict.summary = std::move(summary);
  return verdict;
}

Verdict undecided(Verdict verdict, std::vector<Stage> possible, Finding why,
                  std::vector<Finding> would_decide) {
  verdict.possible = std::move(possible);
  verdict.summary = {"undecided", {{"why", why}}};
  verdict.would_decide = std::move(would_decide);
  return verdict;
}

bool waits_for_storage(const TimeShares& time) {
  return time.storage >= often && time.storage >= cpu_demand(time);
}

// Empty where a thread that was ready to run had a CPU, and more threads would have too.
std::optional<Verdict> short_of_cpus(const Verdict& verdict, const CpuActivity& cpu,
                                     const TimeShares& time) {
  if (cpu.quota && *cpu.quota < cpu.allowed &&
      (cpu.throttled_share >= often || cpu.used >= nearly_full * *cpu.quota)) {
    return decided(verdict, Stage::cpu, Cause::quota, {"limited-by-quota", {{"quota", cpu.quota}}});
  }
  const bool is_queued = time.queued >= often * cpu_demand(time);
  if (is_queued && cpu.used < nearly_full * cpu.allowed &&
      cpu.used_by_others >= often * cpu.allowed) {
    return decided(verdict, Stage::cpu, Cause::other_programs,
                   Finding{"limited-by-other-programs"});
  }
  if (!is_queued && cpu.used < nearly_full * cpu.allowed) {
    return std::nullopt;
  }
  if (cpu.used + cpu.used_by_others < seldom_ahead * cpu.allowed) { // they queued in bursts
    return std::nullopt;
  }
  return cpu.allowed < cpu.online
             ? decided(verdict, Stage::cpu, Cause::affinity,
                       {"limited-by-affinity", {{"allowed", cpu.allowed}, {"online", cpu.online}}})
             : decided(verdict, Stage::cpu, Cause::cores,
                       {"limited-by-cores", {{"cpus", cpu.allowed}}});
}

Verdict held_by_storage(const Verdict& verdict, const HostActivity& host) {
  constexpr double least_swapping_mib_s = 0.25;
  const MemoryActivity& memory = host.memory;
  const DiskActivity& disk = host.disk;
  if (memory.swapped_gib > 0 && memory.major_faults_per_s > 1 &&
      memory.swap_in_mib_s >
          std::max(least_swapping_mib_s, often * disk.fetched_mib_s.value_or(0))) {
    return decided(verdict, Stage::fetch, Cause::swap, Finding{"limited-by-swap"});
  }
  if (disk.written_mib_s >
      std::max({disk.read_mib_s.value_or(0), disk.fetched_mib_s.value_or(0), 0.1})) {
    return undecided(verdict, {}, {"it-was-writing", {{"mib_s", disk.written_mib_s}}},
                     {Finding{"watch-while-training"}});
  }
  return decided(verdict, Stage::fetch, Cause::storage, Finding{"limited-by-storage"});
}

Verdict held_by_workers(const Verdict& verdict, const HostActivity& host,
                        const TrainerActivity& trainer) {
  if (waits_for_storage(trainer.worker_time)) {
    return held_by_storage(verdict, host);
  }
  return short_of_cpus(verdict, host.cpu, trainer.worker_time)
      .value_or(decided(verdict, Stage::cpu, Cause::workers, Finding{"limited-by-workers"}));
}

// One process loads and trains, and from outside the two look alike.
Verdict without_workers(const Verdict& verdict, const HostActivity& host,
                        const TrainerActivity& trainer) {
  constexpr double least_data_mib_s = 1;
  if (!is_gpu_idle(verdict)) {
    return undecided(verdict, {Stage::cpu, Stage::gpu}, Finding{"one-process-does-all"},
                     {host.uses_gpu == false ? Finding{"try-workers"} : Finding{"give-gpu-util"}});
  }
  if (const auto short_of = short_of_cpus(verdict, host.cpu, trainer.time)) {
    return *short_of;
  }
  if (host.disk.read_mib_s >= least_data_mib_s && cpu_demand(trainer.time) >= seldom_ahead) {
    return decided(verdict, Stage::cpu, Cause::no_workers, Finding{"limited-without-workers"});
  }
  return undecided(verdict, {Stage::cpu, Stage::gpu}, Finding{"one-process-does-all"},
                   {Finding{"try-workers"}, Finding{"give-a-trace"}});
}

// Its workers are ahead, and it never rests.
Verdict held_by_trainer(const Verdict& verdict, const HostActivity& host,
                        const TrainerActivity& trainer) {
  if (!is_gpu_idle(verdict)) {
    return decided(verdict, Stage::gpu, Cause::model,
                   {"limited-by-step", {{"on_cpu", host.uses_gpu == false}}});
  }
  const bool is_queued = trainer.time.queued >= often * cpu_demand(trainer.time);
  return (is_queued ? short_of_cpus(verdict, host.cpu, trainer.time) : std::nullopt)
      .value_or(
          decided(verdict, Stage::gpu, Cause::main_thread, Finding{"limited-by-main-thread"}));
}

// Nothing is active for long. What a sleeping thread waits for cannot be seen.
Verdict mostly_asleep(const Verdict& verdict, const HostActivity& host,
                      const TrainerActivity& trainer) {
  const bool could_wait_for_gpu = !verdict.gpu_share && host.uses_gpu != false;
  if (trainer.workers_use_network && !could_wait_for_gpu &&
      active_share(trainer.time) < seldom_ahead) {
    return decided(verdict, Stage::fetch, Cause::network, Finding{"limited-by-network"});
  }
  if (constexpr double least_cpus = 0.01; host.cpu.used < least_cpus && !could_wait_for_gpu) {
    return undecided(verdict, {}, Finding{"it-did-nothing"}, {Finding{"watch-while-training"}});
  }
  std::vector<Stage> possible = {Stage::fetch, Stage::cpu, Stage::gpu};
  if (host.trainers.size() > 1) {
    possible.push_back(Stage::sync);
  }
  return undecided(verdict, possible, Finding{"all-were-asleep"},
                   {could_wait_for_gpu ? Finding{"give-gpu-util"} : Finding{"give-a-trace"}});
}

Verdict with_busy_gpus(const Verdict& verdict, const RunFacts& run) {
  if (run.nodes > 1) {
    return undecided(verdict, {Stage::gpu, Stage::sync}, Finding{"waiting-counts-as-busy"},
                     {Finding{"try-one-node"}});
  }
  return decided(verdict, Stage::gpu, Cause::model, Finding{"limited-by-gpu"});
}

Verdict from_host(Verdict verdict, const RunFacts& run, const HostActivity& host) {
  // Ranks wait for each other at every step, so the one with the slowest input sets the pace.
  const TrainerActivity& trainer =
      *std::ranges::max_element(host.trainers, {}, [](const TrainerActivity& each) {
        return std::max(active_share(each.worker_time), each.time.storage);
      });
  verdict.trainer = &trainer;
  if (host.stopped) {
    return undecided(verdict, {}, Finding{"it-is-stopped"}, {Finding{"watch-while-training"}});
  }
  const double workers_active = trainer.workers > 0 ? active_share(trainer.worker_time) : 0;
  const bool trainer_rests = active_share(trainer.time) < never_ahead;
  if (verdict.gpu_share >= busy_gpu_share) {
    // A GPU that waits for a starved rank's gradients counts as busy.
    if ((host.trainers.size() == 1 && run.nodes == 1) || workers_active < never_ahead ||
        !trainer_rests) {
      return with_busy_gpus(verdict, run);
    }
    verdict.gpu_share.reset();
  }
  // Busy workers do not hold up a trainer that is busier, or that mostly does without them.
  const bool is_trainer_slower =
      !trainer_rests && (trainer.without_workers_share > 0.5 ||
                         active_share(trainer.time) > workers_active + clearly_more);
  if (!is_trainer_slower &&
      workers_active >= (is_gpu_idle(verdict) && trainer_rests ? seldom_ahead : never_ahead)) {
    return held_by_workers(verdict, host, trainer);
  }
  if (waits_for_storage(trainer.time) ||
      (trainer_rests && waits_for_storage(trainer.thread_time))) {
    return held_by_storage(verdict, host);
  }
  if (trainer.pinning_share >= never_ahead) {
    return decided(verdict, Stage::transfer, Cause::pinning, Finding{"limited-by-pinning"});
  }
  if (trainer.workers == 0 && (!trainer_rests || cpu_demand(trainer.thread_time) >= seldom_ahead)) {
    return without_workers(verdict, host, trainer);
  }
  return trainer_rests ? mostly_asleep(verdict, host, trainer)
                       : held_by_trainer(verdict, host, trainer);
}

Verdict from_gpus_alone(const Verdict& verdict, const RunFacts& run) {
  const std::vector<Finding> ways = {Finding{"give-pid"}, Finding{"give-the-job"}};
  if (!verdict.gpu_share) {
    return undecided(verdict, {Stage::fetch, Stage::cpu, Stage::transfer, Stage::gpu, Stage::sync},
                     Finding{"only-a-rate"}, {Finding{"give-gpu-util"}, Finding{"give-pid"}});
  }
  if (!is_gpu_idle(verdict)) {
    return with_busy_gpus(verdict, run);
  }
  if (*verdict.gpu_share == 0) {
    return undecided(verdict, {}, Finding{"it-did-nothing"}, {Finding{"watch-while-training"}});
  }
  // A thread that cannot launch kernels fast enough slows the GPU evenly, and never stops it.
  const bool stalls = std::ranges::any_of(run.seen.gpus, [&](const GpuActivity& gpu) {
    return gpu.stalled_share >= (1 - gpu.utilization) / 2 && gpu.utilization < busy_gpu_share;
  });
  return undecided(verdict,
                   stalls ? std::vector{Stage::fetch, Stage::cpu}
                          : std::vector{Stage::fetch, Stage::cpu, Stage::gpu},
                   {"gpu-is-starved", {{"share", 1 - *verdict.gpu_share}, {"stalls", stalls}}},
                   ways);
}

} // namespace

Verdict verdict_of(const RunFacts& run) {
  Verdict verdict{.gpu_share = run.gpu_utilization};
  if (!verdict.gpu_share && !run.seen.gpus.empty()) {
    verdict.gpu_share = std::ranges::min(run.seen.gpus, {}, &GpuActivity::utilization).utilization;
  }
  verdict = run.seen.host ? from_host(verdict, run, *run.seen.host) : from_gpus_alone(verdict, run);
  return run.limit && run.limit != stage_of(verdict) ? with_stage(verdict, *run.limit) : verdict;
}

Verdict with_stage(Verdict verdict, Stage stage) {
  verdict.possible = {stage};
  verdict.cause.reset();
  verdict.would_decide.clear();
  verdict.summary = {"limited-by-stage",
                     {{"fetch", stage == Stage::fetch},
                      {"cpu", stage == Stage::cpu},
                      {"transfer", stage == Stage::transfer},
                      {"sync", stage == Stage::sync}}};
  return verdict;
}

int workers_of(const HostActivity& host) {
  int workers = 0;
  for (const TrainerActivity& trainer : host.trainers) {
    workers += trainer.workers;
  }
  return workers;
}

double worker_cpus_of(const HostActivity& host) {
  double cpus = 0;
  for (const TrainerActivity& trainer : host.trainers) {
    cpus += trainer.worker_cpus;
  }
  return cpus;
}

} // namespace advisor
