#pragma once

// Makes one training sample of a file, as a loader would, and times it.

#include "advisor/base/clock.hpp"
#include "advisor/workload/media.hpp"
#include "source.hpp"

#include <optional>

namespace advisor::media {

struct Clip {
  int frames = 0;
  int frame_stride = 0;
  double seconds = 0; // zero for all of a recording, or for what the stride spans
  int sample_rate = 0;
  int short_side = 0; // of a converted video
  double place = 0;   // from 0 to 1, among the times at which it could start
  double from_s = 0;  // these two bound it
  double until_s = 0;
};

// The start of a file, in the form that is cheapest to load.
struct Converted {
  Source source;
  double seconds = 0;
  double cpu_ms = 0;
};

// Adds the CPU time since the last lap to a stage.
class Laps {
public:
  void lap(double& ms) {
    const double now = thread_cpu_seconds();
    ms += 1e3 * (now - last_s_);
    last_s_ = now;
  }

private:
  double last_s_ = thread_cpu_seconds();
};

// All of these throw a Fault.
MediaWork time_audio(Source& source, const Clip& clip);
MediaWork time_video(Source& source, const Clip& clip);
std::optional<Converted> convert_audio(Source& source, const Clip& clip);
std::optional<Converted> convert_video(Source& source, const Clip& clip);

} // namespace advisor::media
