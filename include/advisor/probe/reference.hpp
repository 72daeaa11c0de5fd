#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/probe/pipeline.hpp"
#include "advisor/probe/slowdown.hpp"

namespace advisor {

// Times a fixed, generated photo. Its times relate any CPU to the one that the loaders' costs were
// fitted on, so the picture and the crop must never change.
class ReferenceTimer {
public:
  ReferenceTimer();

  void run(int times);
  // Runs once even if the time is already up. Returns how many times it ran.
  int run_until(const TimeUp& time_up, int most_times);
  [[nodiscard]] const std::vector<ReferenceRun>& runs() const { return runs_; }

private:
  Bytes jpeg_;
  Pipeline pipeline_;
  std::vector<ReferenceRun> runs_;
};

// Takes about a fifth of a second.
StageTimes time_reference();

} // namespace advisor
