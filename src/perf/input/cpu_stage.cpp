#include "advisor/perf/input/cpu_stage.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

double core_equivalents(double threads, double vcpus, const HostCpu& cpu) {
  const double cores = std::max(vcpus / cpu.threads_per_core, std::min(vcpus, 1.0));
  const double running = std::min(threads, vcpus);
  return std::min(running, cores) + cpu.second_thread_gain * std::max(running - cores, 0.0);
}

WorkerRate worker_rate(const PipelineCost& cost, const Instance& instance, int workers,
                       double wait_s, double speed_factor) {
  const HostCpu cpu = cost.same_on_every_vcpu ? HostCpu{} : instance.cpu;
  const double seconds_per_ms = 1e-3 / (cpu.speed * speed_factor);
  const double trainers = instance.gpus;
  const double processes = std::max(trainers, 1.0);
  if (workers == 0) { // each training process loads its own samples
    const double thread_share = core_equivalents(processes, instance.vcpus, cpu) / processes;
    const double work_s = (cost.worker_ms - cost.handoff_ms) * seconds_per_ms / thread_share +
                          cost.wait_ms / 1e3 / speed_factor;
    return {processes / (work_s + wait_s), processes / work_s, wait_s > work_s};
  }

  const double work_s = cost.worker_ms * seconds_per_ms;
  const double main_s = cost.main_ms * seconds_per_ms;
  // Even where the trainers outnumber the vCPUs, the scheduler gives the workers a turn.
  const double free_vcpus = std::max(instance.vcpus - trainers, instance.vcpus / (trainers + 1));
  const auto rate_with = [&](double running) {
    const double threads = running + trainers;
    return core_equivalents(threads, instance.vcpus, cpu) * running / threads / work_s;
  };
  double serial_limit =
      processes * std::min(main_s > 0 ? 1 / main_s : unlimited, cost.ceiling_per_s * speed_factor);
  if (trainers == 0) { // no vCPU is set aside, so the main process competes with the workers
    serial_limit = std::min(serial_limit, rate_with(instance.vcpus) * work_s / (work_s + main_s));
  }

  // Little's law: workers are either running or waiting.
  const double most_running = std::min<double>(workers, free_vcpus);
  const auto running_with = [&](double idle_s) {
    const auto needs_more_workers = [&](double n) { return n + rate_with(n) * idle_s > workers; };
    if (!needs_more_workers(most_running)) {
      return most_running;
    }
    // The rate of one running worker changes little with their number, so this settles quickly.
    double running = most_running;
    for (int step = 0; step < 8; ++step) {
      running = std::min(most_running, workers / (1 + rate_with(running) / running * idle_s));
    }
    return running;
  };
  const double own_wait_s =
      (cost.wait_ms + cost.contention_ms * std::max(workers / processes - 1, 0.0)) / 1e3 /
      speed_factor;
  const double running = running_with(own_wait_s + wait_s);
  const double rate = rate_with(running);
  return {.samples_per_s = std::min(rate, serial_limit),
          .without_waiting_per_s = std::min(rate_with(running_with(own_wait_s)), serial_limit),
          .mostly_waiting =
              running < most_running && rate < serial_limit && rate * wait_s > workers / 2.0};
}

Evidence cpu_evidence(const PipelineCost& cost, const Instance& instance, int workers) {
  const double doublings = std::log2(std::max(1.0, 1.0 * workers / cost.workers_measured));
  const Spread own = combine(cost.spread, {doublings * cost.spread_per_doubling.below,
                                           doublings * cost.spread_per_doubling.above});
  const auto widened = [&](double error) { return combine(own, {error, error}); };
  if (!instance.cpu.name.empty() && instance.cpu.name == cost.measured_on) {
    return {cost.basis_there, own};
  }
  if (instance.cpu.name.empty() || cost.same_on_every_vcpu) {
    return {Basis::assumed, widened(cost.unknown_cpu_error)};
  }
  return {cost.basis, widened(cost.other_cpu_error)};
}

} // namespace advisor
