#include "advisor/perf/input/cpu_stage.hpp"
#include "fixes.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// In cores of the reference CPU, while `threads` are busy of which `workers` load data.
double loading_power(const Instance& instance, double threads, double workers) {
  return instance.cpu.speed * core_equivalents(threads, instance.vcpus, instance.cpu) * workers /
         threads;
}

// Carries what the workers used on today's machine over to another with the same GPUs.
class HostScaling {
public:
  HostScaling(const HostActivity& host, const Instance& today, const Verdict& verdict,
              const Catalog& catalog, const Calibration& calibration)
      : host_(host), today_(today), catalog_(catalog), calibration_(calibration),
        ranks_(static_cast<double>(host.trainers.size())),
        headroom_(stage_of(verdict) == Stage::gpu ? Range{1, 1, 1} : headroom_of(verdict)),
        power_used_(loading_power(today, std::clamp(host.cpu.used, 0.01, today.vcpus),
                                  std::clamp(worker_cpus_of(host), 0.01, today.vcpus))),
        // Workers that were ahead could have done more.
        supply_today_(1 / std::max(active_share(verdict.trainer->worker_time), 0.01)) {}

  // Enough to stay clearly ahead, as far as the vCPUs go that the training processes leave.
  [[nodiscard]] int workers_on(const Instance& other) const {
    const double each = loading_power(other, other.vcpus, 1);
    const double wanted = std::ceil(clear_lead * headroom_.mid * power_used_ / each / ranks_);
    return static_cast<int>(ranks_ * std::min(wanted, std::floor(other.vcpus / ranks_) - 1));
  }

  [[nodiscard]] bool has_room(const Instance& other, int workers) const {
    const MemoryActivity& memory = host_.memory;
    const double worker_gib =
        std::max(memory.used_gib - memory.trainers_gib, 0.0) / workers_of(host_);
    return memory.trainers_gib + workers * worker_gib + calibration_.assumptions.system_gib <=
           other.ram_gib;
  }

  [[nodiscard]] Range speedup_on(const Instance& other, int workers) const {
    const double supply = loading_power(other, workers + ranks_, workers) / power_used_;
    const double cpu_error = other.cpu.name.empty() || today_.cpu.name.empty()
                                 ? catalog_.unknown_cpu_error
                             : other.cpu.name != today_.cpu.name ? catalog_.cpu_scaling_error
                                                                 : 0;
    const double doublings = std::log2(std::max(1.0, 1.0 * workers / workers_of(host_)));
    const Spread each = calibration_.assumptions.spread_per_doubling_of_workers;
    const Spread spread =
        combine({cpu_error, cpu_error}, {doublings * each.below, doublings * each.above});
    const auto at = [&](double z, double headroom) {
      const double loss = calibration_.tie_loss;
      return std::min(overlapped_per_s(supply * factor_at(spread, z), headroom, loss) /
                          std::min(overlapped_per_s(supply_today_, headroom, loss), 1.0),
                      headroom);
    };
    const double mid = at(0, headroom_.mid);
    return {std::min(at(-z_90, headroom_.low), mid), mid, std::max(at(z_90, headroom_.high), mid)};
  }

private:
  const HostActivity& host_;
  const Instance& today_;
  const Catalog& catalog_;
  const Calibration& calibration_;
  double ranks_;
  Range headroom_;
  double power_used_;
  double supply_today_;
};

} // namespace

std::vector<Fix> other_hosts(const RunFacts& run, const Verdict& verdict, const Catalog& catalog,
                             const Calibration& calibration) {
  const auto stage = stage_of(verdict);
  if (!run.seen.host || !run.machine || run.machine->cloud == nullptr || !verdict.gpu_share ||
      workers_of(*run.seen.host) == 0 || (stage != Stage::cpu && stage != Stage::gpu)) {
    return {};
  }
  const HostActivity& host = *run.seen.host;
  const MachineRequest& machine = *run.machine;
  const Instance& today = *machine.instance;
  const auto today_usd_h = usd_per_hour(machine.offer, machine.market);
  // The GPUs that the job leaves alone may be other ranks', unless they were seen to be idle.
  const double gpus =
      run.seen.unused_gpus > 0 ? static_cast<double>(run.seen.gpus.size()) : today.gpus;
  if (!today_usd_h || static_cast<double>(host.trainers.size()) != gpus) {
    return {};
  }
  const HostScaling scaling(host, today, verdict, catalog, calibration);
  std::vector<Fix> fixes;
  for (const Instance& other : machine.cloud->instances) {
    const auto usd_h = usd_per_hour(find_offer(other, machine.offer->region), machine.market);
    if (!usd_h || other.gpu != today.gpu || other.gpus != gpus || other.arm != today.arm ||
        other.name == today.name || !why_excluded(catalog, other).empty() ||
        (run.nodes > 1 && other.network_gbps < today.network_gbps)) {
      continue;
    }
    const int workers = scaling.workers_on(other);
    if (workers < 1 || !scaling.has_room(other, workers)) {
      continue;
    }
    const Range speedup = scaling.speedup_on(other, workers);
    fixes.push_back({.change = "machine",
                     .summary = {"rent-other-host",
                                 {{"instance", other.name},
                                  {"vcpus", other.vcpus},
                                  {"workers", workers},
                                  {"usd_h", usd_h},
                                  {"today_usd_h", today_usd_h},
                                  {"less_ram", other.ram_gib < today.ram_gib ? other.ram_gib : 0}}},
                     .loader_workers = workers,
                     .instance = other.name,
                     .speedup = speedup,
                     .saving_share = saving_at(speedup, *usd_h / *today_usd_h)});
  }
  return fixes;
}

} // namespace advisor
