#pragma once

// Which stage limits a run, from what was seen of it alone.

#include "advisor/advice/diagnosis.hpp"

namespace advisor {

inline constexpr double busy_gpu_share = 0.85;

struct Verdict {
  std::vector<Stage> possible; // one where it is decided; none for a job that was not training
  std::optional<Cause> cause;
  Finding summary;
  std::vector<Finding> would_decide;
  std::optional<double> gpu_share; // of the time in which the least busy GPU did the model's work
  const TrainerActivity* trainer = nullptr; // that the others wait for
};

inline std::optional<Stage> stage_of(const Verdict& verdict) {
  return verdict.possible.size() == 1 ? std::optional(verdict.possible.front()) : std::nullopt;
}

// It points into `run`.
Verdict verdict_of(const RunFacts& run);

// For a stage that the user named, or that the prediction singles out.
Verdict with_stage(Verdict verdict, Stage stage);

int workers_of(const HostActivity& host);
double worker_cpus_of(const HostActivity& host);

} // namespace advisor
