#pragma once

// A measurement on GPUs, with what it was a measurement of. To use one, predict its own
// circumstances, and carry the ratio over.

#include "advisor/workload/gpu_probe.hpp"
#include "advisor/workload/trace.hpp"

#include <variant>

namespace advisor {

struct Circumstances {
  std::uint64_t model = 0; // its digest; zero where none was named
  int input_size = 0;
  Recipe recipe; // with its batch size
};

// Of one GPU with no input stall, in the job's unit.
struct GpuRate {
  double samples_per_s = 0;
};

// How many times faster than predicted several nodes exchanged their gradients.
struct ExchangeSpeed {
  double factor = 1;
};

struct PeakMemory {
  double gib = 0;            // zero where the run is known only to have fitted
  bool tensors_only = false; // as PyTorch counts, and not as nvidia-smi does
};

struct Observation {
  std::string machine; // the GPU, or the type of the nodes; a trace and a probe name their own
  std::variant<GpuRate, TraceSummary, GpuProbe, ExchangeSpeed, PeakMemory> seen;
  std::optional<Circumstances> circumstances; // unset means the job's own
  bool was_saved = false;
};
using Observations = std::vector<Observation>;

template <class Seen> bool shows(const Observation& observation) {
  return std::holds_alternative<Seen>(observation.seen);
}

// The first of that kind, or null.
template <class Seen, class List> auto* first_seen(List& observations) {
  const auto found = std::ranges::find_if(observations, shows<Seen>);
  return std::get_if<Seen>(found != observations.end() ? &found->seen : nullptr);
}

// In place of any earlier one of its kind and machine; a rate only if its recipe is the same too.
void replace_observation(Observations& observations, Observation observation);

// The job's circumstances, but for what the measurement itself shows of its own.
Circumstances as_shown(const Observation& observation, Circumstances job);

// Whether the two differ in nothing but batch sizes, precision and layout.
bool is_same_training(const Recipe& one, Recipe other);

// They lie under several of a profile's keys. Those of the first release record only a part of
// their circumstances, and `job` has the rest.
Observations read_observations(const JsonView& profile, const Circumstances& job);
Json observation_json(const Observation& observation);

} // namespace advisor
