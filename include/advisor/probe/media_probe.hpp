#pragma once

#include "advisor/dataset/dataset.hpp"

namespace advisor {

struct MediaProbeOptions {
  ClipSettings clip;
  int output_size = 0;
  double time_limit_s = 0;
  Progress progress = [](std::string_view) {};
};

// Times clips of a dataset of audio or video, before and after converting it. Files that do not
// decode leave the dataset; throws an InputError if none does.
MediaProbe probe_media(Dataset& dataset, const MediaProbeOptions& options);

} // namespace advisor
