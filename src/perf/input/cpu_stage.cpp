#include "advisor/perf/input/cpu_stage.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// The published runs that say how rates scale start from two workers.
constexpr double fewest_scaled_threads = 2;
// With vCPUs to spare they end at eight, and the spread that they give is not extrapolated.
constexpr double most_fitted_growth = 4;

double cores_of(double vcpus, const HostCpu& cpu) {
  return std::max(vcpus / cpu.threads_per_core, std::min(vcpus, 1.0));
}

// Like `core_equivalents`, with cores that slow each other down. Second threads fill the stalls
// that this causes: whole runs on full hosts are no slower than the catalog's gain implies.
double busy_cores(double threads, const PipelineCost& cost, double vcpus, const HostCpu& cpu) {
  const double cores = cores_of(vcpus, cpu);
  const double timed = std::max<double>(cost.workers_measured, fewest_scaled_threads);
  const double first = std::min(threads, cores);
  const bool has_second_threads = vcpus > cores;
  if (cost.same_on_every_vcpu || first <= timed || (has_second_threads && threads >= vcpus)) {
    return core_equivalents(threads, vcpus, cpu);
  }
  const double slowed = first * std::pow(first / timed, -cost.scaling.core_exponent);
  return has_second_threads ? std::lerp(slowed, core_equivalents(vcpus, vcpus, cpu),
                                        (threads - first) / (vcpus - cores))
                            : slowed;
}

// One node's worker processes or threads, of which there is at least one.
class WorkerPool {
public:
  WorkerPool(const PipelineCost& cost, const Instance& instance, int workers, double speed_factor)
      : cost_(cost), cpu_(cost.same_on_every_vcpu ? any_vcpu : instance.cpu),
        vcpus_(instance.vcpus), trainers_(instance.gpus), workers_(workers),
        speed_factor_(speed_factor), work_s_(1e-3 * cost.worker_ms / (cpu_.speed * speed_factor)),
        main_s_(1e-3 * (cost.main_ms + (trainers_ > 0 ? cost.pin_ms : 0)) /
                (cpu_.speed * speed_factor)) {}

  // Even where the trainers outnumber the vCPUs, the scheduler gives the workers a turn.
  [[nodiscard]] double most_running() const {
    return std::min(workers_, std::max(vcpus_ - trainers_, vcpus_ / (trainers_ + 1)));
  }

  [[nodiscard]] double own_wait_s() const {
    const double others = std::max(workers_ / processes() - 1, 0.0);
    return (cost_.wait_ms + cost_.contention_ms * others) / 1e3 / speed_factor_;
  }

  // Little's law: workers are either running or waiting.
  [[nodiscard]] double running_with(double idle_s) const {
    const double most = most_running();
    if (idle_s == 0 || most + rate_with(most) * idle_s <= workers_) {
      return most;
    }
    // The rate of one running worker changes little with their number, so this settles quickly.
    double running = most;
    double before = unlimited;
    for (int step = 0; step < 8 && std::abs(before - running) > 1e-5 * running; ++step) {
      before = running;
      running = std::min(most, workers_ / (1 + rate_with(running) / running * idle_s));
    }
    return running;
  }

  [[nodiscard]] double rate_with(double running) const {
    const double threads = running + trainers_;
    return busy_cores(threads, cost_, vcpus_, cpu_) * running / threads / work_s_;
  }

  // Without a trainer no vCPU is set aside, so the main process competes with the workers.
  [[nodiscard]] double shared_limit() const {
    return trainers_ == 0 ? rate_with(vcpus_) * work_s_ / (work_s_ + main_s_) : unlimited;
  }

  [[nodiscard]] double serial_limit() const {
    return processes() *
           std::min(main_s_ > 0 ? 1 / main_s_ : unlimited, cost_.ceiling_per_s * speed_factor_);
  }

private:
  [[nodiscard]] double processes() const { return std::max(trainers_, 1.0); }

  static inline const HostCpu any_vcpu;
  const PipelineCost& cost_;
  const HostCpu& cpu_;
  double vcpus_;
  double trainers_;
  double workers_;
  double speed_factor_;
  double work_s_;
  double main_s_;
};

// Each training process loads its own samples.
WorkerRate rate_without_workers(const PipelineCost& cost, const Instance& instance, double wait_s,
                                double speed_factor) {
  const HostCpu cpu = cost.same_on_every_vcpu ? HostCpu{} : instance.cpu;
  const double processes = std::max(instance.gpus, 1.0);
  const double thread_share = busy_cores(processes, cost, instance.vcpus, cpu) / processes;
  const double work_s =
      ((cost.worker_ms - cost.handoff_ms) / cpu.speed / thread_share + cost.wait_ms) / 1e3 /
      speed_factor;
  return {processes / (work_s + wait_s), processes / work_s, wait_s > work_s};
}

} // namespace

double core_equivalents(double threads, double vcpus, const HostCpu& cpu) {
  const double cores = cores_of(vcpus, cpu);
  const double running = std::min(threads, vcpus);
  return std::min(running, cores) + cpu.second_thread_gain * std::max(running - cores, 0.0);
}

WorkerRate worker_rate(const PipelineCost& cost, const Instance& instance, int workers,
                       double wait_s, double speed_factor) {
  if (workers == 0) {
    return rate_without_workers(cost, instance, wait_s, speed_factor);
  }
  const WorkerPool pool(cost, instance, workers, speed_factor);
  const double limit = std::min(pool.serial_limit(), pool.shared_limit());
  const double running = pool.running_with(pool.own_wait_s() + wait_s);
  const double rate = pool.rate_with(running);
  const double unhindered =
      wait_s > 0 ? pool.rate_with(pool.running_with(pool.own_wait_s())) : rate;
  return {.samples_per_s = std::min(rate, limit),
          .without_waiting_per_s = std::min(unhindered, limit),
          .mostly_waiting =
              running < pool.most_running() && rate < limit && rate * wait_s > workers / 2.0};
}

double crowding_factor(const PipelineCost& cost, const Instance& instance, int workers,
                       double wait_s, double z) {
  const double room = std::max(instance.vcpus, fewest_scaled_threads);
  if (workers <= room) {
    return 1;
  }
  const WorkerPool pool(cost, instance, workers, 1);
  const double idle_s = pool.own_wait_s() + wait_s;
  const double rate = std::min(pool.rate_with(pool.running_with(idle_s)), pool.shared_limit());
  const double runnable = workers - rate * idle_s;
  const Spread spread = workers > cost.workers_measured ? cost.scaling.crowding_spread : Spread{};
  const double exponent =
      std::max(cost.scaling.crowding_exponent - std::log(factor_at(spread, z)), 0.0);
  const double crowded = rate * std::pow(std::max(runnable / room, 1.0), -exponent);
  // Workers that the main process holds back sleep on a full queue.
  return std::min(crowded, pool.serial_limit()) / std::min(rate, pool.serial_limit());
}

Evidence cpu_evidence(const PipelineCost& cost, const Instance& instance, int workers) {
  const auto beyond_timed = [&](double count, Spread each) {
    const double doublings = std::log2(std::max(1.0, count / cost.workers_measured));
    return Spread{doublings * each.below, doublings * each.above};
  };
  // Each rank has a main process of its own, and past the vCPUs crowding has its own range.
  const double per_rank =
      std::min(std::min<double>(workers, instance.vcpus) / std::max(instance.gpus, 1.0),
               most_fitted_growth * cost.workers_measured);
  const Spread own = combine(combine(cost.spread, beyond_timed(workers, cost.spread_per_doubling)),
                             beyond_timed(per_rank, cost.scaling.spread_per_doubling));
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
