#pragma once

#include "advisor/evaluate/job.hpp"

#include <map>
#include <memory>

namespace advisor {

// The recipes that the searches of one job have met, and their steps on each GPU. Lowering and the
// roofline are slow beside all else, and hundreds of machines share a GPU and a count of them.
class Steps {
public:
  // The job must have its GPUs' work, and outlive this.
  explicit Steps(const Job& job);
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  Steps(Steps&&) = delete;
  Steps& operator=(Steps&&) = delete;
  ~Steps();

  const Training& training(const Recipe& recipe);

  // For one of those, on this many machines. Several threads may ask at once.
  DeviceEstimate on(const Training& training, const Gpu& gpu, const Instance& instance, int nodes);

private:
  struct Estimates;

  const GpuWork& work_;
  const Calibration& calibration_;
  int kept_checkpoints_;
  std::map<Recipe, Training> trainings_;
  std::unique_ptr<Estimates> estimates_;
};

} // namespace advisor
