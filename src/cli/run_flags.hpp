#pragma once

// What the user saw of a real run, for `calibrate` and `diagnose`.

#include "advisor/base/units.hpp"
#include "advisor/evaluate/prediction.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"

namespace advisor::cli {

struct RunFlags {
  Text observed;
  Text gpu_util;
  Text stage;
};

std::vector<Flag> describe(RunFlags& flags);

struct StatedRun {
  std::optional<TypedRate> rate;
  std::optional<double> gpu_utilization;
  std::optional<Stage> limit;
};

StatedRun parse_run(const RunFlags& flags);

// In the job's unit, for a run on that many GPUs. Throws an InputError for steps of unknown size.
double observed_per_s(const TypedRate& rate, const Profile& profile, std::optional<double> gpus);

} // namespace advisor::cli
