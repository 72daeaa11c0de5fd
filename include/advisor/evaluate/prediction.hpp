#pragma once

#include "advisor/base/record.hpp"
#include "advisor/evaluate/schedule.hpp"
#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/preprocessing.hpp"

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
  ADVISOR_RECORD(JobHours, SavedAs);
  ADVISOR_FIELD(double, conversion); // before the machines are rented
  ADVISOR_FIELD(double, startup);
  ADVISOR_FIELD(double, staging);
  ADVISOR_FIELD(double, training);   // at the steady rate
  ADVISOR_FIELD(double, cold_start); // filling the page cache, and starting workers each epoch
  ADVISOR_FIELD(double, validation);
  ADVISOR_FIELD(double, checkpoints);
  ADVISOR_FIELD(double, interruptions);          // work done again, restarts and restaging
  ADVISOR_FIELD(double, waiting, .added = true); // for the machines, which are not billed yet

  bool operator==(const JobHours&) const = default;
};

// One configuration in one scenario.
struct Prediction {
  StageRates stages; // in the last epoch
  Stage bottleneck = Stage::gpu;
  double samples_per_s = 0;
  double first_epoch_samples_per_s = 0;
  double cache_hit_rate = 0;
  double crowding_loss = 0; // of the workers' rate, to more of them than vCPUs
  double gpu_utilization = 0;
  JobHours hours; // zero, like the usage, where the job's length is not known
  Usage usage;
  double checkpoint_hours = 0; // that one takes
};

inline double elapsed_hours(const Prediction& prediction) {
  return prediction.hours.conversion + prediction.hours.waiting + prediction.usage.hours;
}

// `z` picks the scenario: every uncertain rate is that many standard deviations better than its
// middle estimate. `device` is the estimate of the same instance, nodes and placement.
Prediction predict(const Input& input, const Schedule& schedule, const Calibration& calibration,
                   const Configuration& config, const std::optional<DeviceEstimate>& device,
                   double z);

// For a configuration without storage: no storage and no smaller number of workers is
// faster or uses less.
Prediction predict_bound(const Input& input, const Schedule& schedule,
                         const Calibration& calibration, const Configuration& config,
                         const std::optional<DeviceEstimate>& device, double z);

// Of a configuration that has storage.
Basis fetch_basis(const Input& input, const Configuration& config);

} // namespace advisor
