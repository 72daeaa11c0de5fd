#pragma once

// The input pipeline once part of it runs on the GPU, the way DALI splits it.

#include "advisor/perf/input/pipeline_cost.hpp"

#include <optional>

namespace advisor {

struct Offload {
  // What is left on the host.
  PipelineCost decoding;     // gpu-augment
  PipelineCost entropy;      // gpu-decode on the SMs, or of a video that the GPU cannot decode
  PipelineCost reading;      // gpu-decode on JPEG or video engines
  double jpeg_share = 1;     // the rest is decoded on the host wherever it is placed
  std::string video_codec;   // empty for still images
  double decoded_pixels = 0; // of a clip, with the frames that are not kept
  double mean_pixels = 0;    // this and the next two are of all that a sample keeps
  double max_pixels = 0;
  double output_pixels = 0;
  double augment_factor = 1; // the user's own augmentation, over crop and flip
  bool is_own_loader = false;
  PlacementCalibration fitted;
  const Gpu* probed_gpu = nullptr; // on which these were timed, at the job's input size
  GpuDecode decode;
  std::optional<GpuSharing> sharing;
  Spread probed_spread;
};

// Empty unless the data are video, or images of a known size. `own` is the job's pipeline on the
// CPU.
std::optional<Offload> offload_of(const InputFacts& facts, const PipelineCost& own,
                                  const Catalog& catalog, const Calibration& calibration);

} // namespace advisor
