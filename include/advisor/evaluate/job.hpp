#pragma once

#include "advisor/catalog/quota.hpp"
#include "advisor/evaluate/schedule.hpp"
#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/input.hpp"
#include "advisor/perf/step/device.hpp"
#include "advisor/workload/profile.hpp"

#include <optional>

namespace advisor {

// A profile with its defaults filled in and its names resolved, in the parts that the models take.
// The catalog and the calibration must outlive it.
struct Job {
  const Catalog* catalog = nullptr;
  const Calibration* calibration = nullptr;
  Profile profile; // its model is at the job's input size
  Input input;
  Schedule schedule;
  std::optional<GpuWork> work; // empty if it has neither a model nor anything to stand in for one
  Training training;           // under the profile's own recipe
  std::vector<QuotaLimit> quotas; // the user's, to show beside what each candidate needs
};

// Throws an InputError if the profile lacks what a prediction needs.
Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration);

// Throws an InputError if there is none.
const GpuWork& work_of(const std::optional<GpuWork>& work);

// With preprocessing on CPUs. Empty on a machine without a GPU.
std::optional<DeviceEstimate> estimate_device(const std::optional<GpuWork>& work,
                                              const Configuration& config, const Catalog& catalog,
                                              const Calibration& calibration);

} // namespace advisor
