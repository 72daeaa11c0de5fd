#pragma once

#include "advisor/catalog/configuration.hpp"
#include "advisor/perf/step/device.hpp"
#include "advisor/evaluate/job.hpp"

#include <array>
#include <optional>
#include <string_view>

namespace advisor {

enum class Stage : std::uint8_t { fetch, cpu, transfer, gpu, sync };
constexpr auto spellings(Stage /*tag*/) {
  return std::to_array<std::string_view>({"fetch", "cpu", "transfer", "gpu", "sync"});
}

// How many times faster the CPUs or the GPUs must be for the other never to wait.
inline constexpr double clear_lead = 2;

// Queues between the workers and the GPUs run dry now and then, unless one side is clearly faster.
// Below a loss of 0.2 this never falls as either rate rises, which the search's bounds rely on.
double overlapped_per_s(double cpu_per_s, double device_per_s, double tie_loss);

// Each stage's own limit, in samples a second over all nodes.
struct StageRates {
  double fetch = unlimited;
  double cpu = unlimited;
  double transfer = unlimited;
  double gpu = unlimited;
  double sync = unlimited;
};

struct JobHours {
  double conversion = 0; // before the machines are rented
  double startup = 0;
  double staging = 0;
  double training = 0;   // at the steady rate
  double cold_start = 0; // what filling the page cache adds
  double validation = 0;
  double checkpoints = 0;
  double interruptions = 0; // work done again, restarts and restaging
};

// One configuration in one scenario.
struct Prediction {
  StageRates stages; // in the last epoch
  Stage bottleneck = Stage::gpu;
  double samples_per_s = 0;
  double first_epoch_samples_per_s = 0;
  double cache_hit_rate = 0;
  double gpu_utilization = 0;
  JobHours hours; // zero, like the usage, where the job's length is not known
  Usage usage;
  double checkpoint_hours = 0; // that one takes
};

inline double elapsed_hours(const Prediction& prediction) {
  return prediction.hours.conversion + prediction.usage.hours;
}

// `z` picks the scenario: every uncertain rate is that many standard deviations better than its
// middle estimate. `device` is the estimate of the same instance, nodes and placement.
Prediction predict(const Job& job, const Configuration& config,
                   const std::optional<DeviceEstimate>& device, double z);

// For a configuration without storage: no storage and no smaller number of workers is
// faster or uses less.
Prediction predict_bound(const Job& job, const Configuration& config,
                         const std::optional<DeviceEstimate>& device, double z);

// Of a configuration that has storage.
Basis fetch_basis(const Job& job, const Configuration& config);

// Per node, a RAM disk included and the page cache not: while it trains, and at its peak, which can
// be while the weights are loaded.
double training_memory_gib(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device);
double host_memory_gib(const Job& job, const Configuration& config,
                       const std::optional<DeviceEstimate>& device);

} // namespace advisor
