#include "fixes.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/perf/input/cpu_stage.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double wanted_lead = 1.5; // of the workers over the GPU, so that it seldom waits
constexpr double crowding = 0.85;   // at worst, more workers slow each other by this much
constexpr double least_useful_gain = 1.05;

Fix unsized_fix(std::string change, Finding summary) {
  return {.change = std::move(change), .summary = std::move(summary), .free = true};
}

Fix with_speedup(Fix fix, Range speedup) {
  fix.speedup = speedup;
  fix.saving_share = saving_at(speedup);
  return fix;
}

// For a change that may gain nothing.
Fix gaining_at_most(const Fix& fix, double most) {
  return most >= least_useful_gain ? with_speedup(fix, {1, std::sqrt(most), most}) : fix;
}

class HostFixes {
public:
  HostFixes(const HostActivity& host, const Verdict& verdict, double second_thread_gain,
            double tie_loss)
      : host_(host), trainer_(*verdict.trainer), ranks_(static_cast<int>(host.trainers.size())),
        headroom_(headroom_of(verdict)), knows_gpu_(verdict.gpu_share.has_value()),
        tie_loss_(tie_loss), cpu_{.threads_per_core = host.cpu.allowed > host.cpu.cores ? 2 : 1,
                                  .second_thread_gain = second_thread_gain} {}

  [[nodiscard]] std::vector<Fix> for_cause(Cause cause) const {
    const CpuActivity& cpu = host_.cpu;
    const double usable = usable_cpus(cpu);
    switch (cause) {
    case Cause::workers:
      return more_workers(usable);
    case Cause::no_workers:
      return {first_workers()};
    case Cause::quota:
      return {more_cpus("cpu-quota", cpu.allowed, cpu.used_by_others,
                        {"raise-quota", {{"quota", cpu.quota}, {"cpus", cpu.allowed}}})};
    case Cause::affinity:
      return {more_cpus("cpu-affinity", cpu.quota.value_or(cpu.online), cpu.online - cpu.allowed,
                        {"widen-affinity", {{"online", cpu.online}}})};
    case Cause::other_programs:
      return {more_cpus("other-programs", usable, 0,
                        {"stop-other-programs", {{"cpus", cpu.used_by_others}}})};
    case Cause::cores:
      return {unsized_fix("cheaper-preprocessing", Finding{"preprocess-less"})};
    case Cause::storage:
    case Cause::network:
      return faster_reads(cause);
    case Cause::swap:
      return {unsized_fix("less-memory", Finding{"use-less-memory"})};
    case Cause::main_thread:
      return {gaining_at_most(unsized_fix("lighter-step", Finding{"lighten-main-thread"}),
                              headroom_.high)};
    case Cause::pinning:
      return {gaining_at_most(unsized_fix("smaller-batches", Finding{"pin-fewer-bytes"}),
                              headroom_.high)};
    case Cause::model:
      break;
    }
    return {};
  }

  [[nodiscard]] Fix first_workers() const {
    constexpr int usually_enough = 8;
    const int each =
        std::clamp(static_cast<int>(usable_cpus(host_.cpu)) / ranks_ - 1, 1, usually_enough);
    return gaining_at_most(workers_fix(each, Finding{"so-that-loading-overlaps"}), headroom_.high);
  }

private:
  [[nodiscard]] Fix workers_fix(int each, const Finding& reason) const {
    Fix fix = unsized_fix("workers", {"raise-workers",
                                      {{"from", trainer_.workers},
                                       {"to", each},
                                       {"ranks", ranks_ > 1 ? ranks_ : 0},
                                       {"reason", reason}}});
    fix.loader_workers = each * ranks_;
    return fix;
  }

  // Of each rank.
  [[nodiscard]] int workers_that_fit_memory() const {
    const MemoryActivity& memory = host_.memory;
    const double each_gib =
        (memory.used_gib - memory.trainers_gib) / std::max(workers_of(host_), 1);
    const double spare_gib = 0.9 * memory.limit_gib - memory.used_gib;
    return trainer_.workers +
           static_cast<int>(std::clamp(spare_gib / std::max(each_gib, 1e-3) / ranks_, 0.0, 1e4));
  }

  // What a worker would use if it never had to queue.
  [[nodiscard]] double cpus_a_worker() const {
    const TimeShares& time = trainer_.worker_time;
    return std::max(trainer_.worker_cpus / std::max(trainer_.workers, 1) /
                        std::max(1 - time.queued, 0.01),
                    0.1);
  }

  [[nodiscard]] int workers_for(double cpus) const {
    const double trainers_cpus = std::max(host_.cpu.used - worker_cpus_of(host_), 0.0);
    const double room = std::round((cpus - trainers_cpus) / ranks_ / cpus_a_worker());
    const double wanted =
        std::ceil(wanted_lead * headroom_.mid * trainer_.worker_cpus / cpus_a_worker());
    return std::clamp(static_cast<int>(std::min(room, wanted)), trainer_.workers,
                      workers_that_fit_memory());
  }

  // All that the job does takes CPU time in proportion to its rate. `taken` of the CPUs may turn
  // out to be busy with other programs.
  [[nodiscard]] Range speedup_with(int workers, double cpus, double taken) const {
    const double used = std::max(host_.cpu.used, 0.01);
    const double by_workers = workers * cpus_a_worker() / std::max(trainer_.worker_cpus, 0.01);
    const double threads = std::max<double>(host_.cpu.allowed, cpus);
    const auto supply_on = [&](double available) {
      return core_equivalents(std::min(used * by_workers, std::max(available, used)), threads,
                              cpu_) /
             core_equivalents(used, threads, cpu_);
    };
    const double low = std::max(
        overlapped_per_s(crowding * supply_on(cpus - taken), headroom_.low, tie_loss_), 1.0);
    const double high = std::max(std::min({by_workers, cpus / used, headroom_.high}), low);
    return {low, std::clamp(overlapped_per_s(supply_on(cpus), headroom_.mid, tie_loss_), low, high),
            high};
  }

  [[nodiscard]] std::vector<Fix> more_workers(double cpus) const {
    const int each = std::max(workers_for(cpus), trainer_.workers + 1);
    if (each > workers_that_fit_memory()) {
      return {unsized_fix("less-memory", Finding{"no-room-for-workers"})};
    }
    return {with_speedup(workers_fix(each, Finding{"since-cpus-are-spare"}),
                         speedup_with(each, cpus, host_.cpu.used_by_others))};
  }

  [[nodiscard]] Fix more_cpus(std::string change, double cpus, double taken,
                              const Finding& action) const {
    cpus = std::min<double>(cpus, host_.cpu.online);
    const int each = trainer_.workers > 0 ? workers_for(cpus) : 0;
    Fix fix = unsized_fix(std::move(change), {"get-more-cpus",
                                              {{"action", action},
                                               {"workers", each > trainer_.workers ? each : 0},
                                               {"ranks", ranks_ > 1}}});
    if (each == 0) {
      return gaining_at_most(fix, std::min(cpus / std::max(host_.cpu.used, 0.01), headroom_.high));
    }
    fix.loader_workers = each * ranks_;
    return with_speedup(fix, speedup_with(each, cpus, taken));
  }

  // From outside, slow answers look like a narrow pipe. Only the first gains from more readers.
  [[nodiscard]] std::vector<Fix> faster_reads(Cause cause) const {
    const TimeShares& time = trainer_.workers > 0 ? trainer_.worker_time : trainer_.time;
    const double most =
        std::min({headroom_.high, usable_cpus(host_.cpu) / std::max(host_.cpu.used, 0.01),
                  1 / std::max(time.running, 0.01)});
    std::vector<Fix> fixes;
    if (const int each = std::min(std::max(2 * trainer_.workers, 2), workers_that_fit_memory());
        each > trainer_.workers) {
      fixes.push_back(gaining_at_most(workers_fix(each, Finding{"so-that-reads-overlap"}),
                                      std::min(most, 1.0 * each / std::max(trainer_.workers, 1))));
    }
    const DiskActivity& disk = host_.disk;
    const MemoryActivity& memory = host_.memory;
    const bool is_read_again =
        disk.fetched_mib_s > 0 && memory.refetched_mib_s > disk.fetched_mib_s.value_or(0) / 2;
    fixes.push_back(gaining_at_most(
        unsized_fix("nearer-data", {"bring-data-nearer",
                                    {{"remote", cause == Cause::network || disk.remote},
                                     {"cache", is_read_again ? memory.page_cache_gib * gib : 0}}}),
        knows_gpu_ ? most : 1));
    return fixes;
  }

  const HostActivity& host_;
  const TrainerActivity& trainer_;
  int ranks_;
  Range headroom_;
  bool knows_gpu_; // else nothing bounds the gain of a job that hardly uses its CPUs
  double tie_loss_;
  HostCpu cpu_;
};

} // namespace

Range headroom_of(const Verdict& verdict) {
  const TrainerActivity* trainer = verdict.trainer;
  // Its own thread sets a limit too, unless the work in question is on that thread.
  const double own_share =
      trainer != nullptr && trainer->workers > 0 && verdict.cause != Cause::main_thread
          ? trainer->time.running
          : 0;
  constexpr double least_share = 0.01;
  if (!verdict.gpu_share) {
    const double high = own_share > 0 ? 1 / std::max(own_share, least_share) : 1;
    return {1, high, high};
  }
  const double mid = 1 / std::max({*verdict.gpu_share, own_share, least_share});
  // A GPU that nothing holds up still shows gaps between its kernels.
  return {std::max(busy_gpu_share * mid, 1.0), mid, 1 / std::max(*verdict.gpu_share, least_share)};
}

Saving saving_at(Range speedup, double price_ratio) {
  return {1 - price_ratio / speedup.low, 1 - price_ratio / speedup.mid,
          1 - price_ratio / speedup.high};
}

std::vector<Fix> free_fixes(const RunFacts& run, const Verdict& verdict, const Catalog& catalog,
                            const Calibration& calibration) {
  const bool input_could_limit = std::ranges::any_of(
      verdict.possible, [](Stage stage) { return stage == Stage::cpu || stage == Stage::fetch; });
  if (!run.seen.host || verdict.trainer == nullptr) {
    if (!input_could_limit || !verdict.gpu_share) {
      return {};
    }
    return {gaining_at_most(unsized_fix("workers", Finding{"try-more-workers"}),
                            headroom_of(verdict).high)};
  }
  const TrainerActivity& trainer = *verdict.trainer;
  const HostFixes host(*run.seen.host, verdict, slow_host_cpu(catalog).second_thread_gain,
                       calibration.tie_loss);
  std::vector<Fix> fixes;
  if (verdict.cause) {
    fixes = host.for_cause(*verdict.cause);
  } else if (input_could_limit && trainer.workers == 0) {
    fixes = {host.first_workers()};
  }
  const bool restarts_matter = trainer.without_workers_share >= least_saving_share ||
                               (input_could_limit && trainer.worker_starts >= 2 * trainer.workers);
  if (trainer.workers > 0 && trainer.worker_starts >= trainer.workers && restarts_matter) {
    fixes.push_back(unsized_fix("persistent-workers", {"keep-workers",
                                                       {{"starts", trainer.worker_starts},
                                                        {"seconds", run.seen.host->seconds},
                                                        {"gap", trainer.without_workers_share}}}));
  }
  return fixes;
}

} // namespace advisor
