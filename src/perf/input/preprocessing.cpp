#include "advisor/perf/input/preprocessing.hpp"

#include "advisor/catalog/lookup.hpp"

#include <algorithm>

namespace advisor {
namespace {

// Memory traffic. Decoding reads coefficients, writes and reads planes, and writes RGB. Augmenting
// reads that, writes and reads the resized bytes, and writes floats.
constexpr double decode_bytes_per_pixel = 9;
constexpr double augment_bytes_per_pixel = 3;
constexpr double augment_bytes_per_output_pixel = 18;

// DALI's defaults: batches in flight, and decoder threads that each keep room for the largest
// image.
constexpr double queue_depth = 2;
constexpr double decoder_threads = 4;
constexpr double workspace_bytes_per_pixel = 6;

bool was_probed_on(const Job& job, const GpuProbe& probe, const Gpu& gpu) {
  return probe.input_size == input_size_of(job.profile) &&
         match_device(*job.catalog, probe.gpu, probe.gpu_memory_gib) == &gpu;
}

} // namespace

GpuPreprocessing preprocessing_on(const Job& job, const Offload& offload, const Gpu& gpu,
                                  Placement placement) {

  const PlacementCalibration& fitted = job.calibration->placements;
  const double decoded = placement == Placement::gpu_decode ? offload.jpeg_share : 0;
  if (const auto& probe = job.profile.gpu_probe;
      probe && probe->decode && was_probed_on(job, *probe, gpu)) {
    const GpuDecode* probed = &*probe->decode;
    const auto& sharing = probe->sharing;
    // Unless overlap was measured, its kernels and the model's take turns.
    const double decode_ms =
        sharing ? std::max(sharing->ms_per_sample - probed->augment_ms, 0.0) : probed->kernel_ms;
    const double augment_ms = sharing && decoded > 0
                                  ? std::min(sharing->ms_per_sample, probed->augment_ms)
                                  : probed->augment_ms;
    const bool engines = decoded > 0 && probed->backend == "hardware";
    return {.seconds = (decoded * decode_ms + offload.augment_factor * augment_ms) / 1e3,
            .engines_per_s = engines ? probed->samples_per_s / decoded : unlimited,
            .host_decodes_entropy = probed->backend == "default",
            .measured = true,
            .spread = job.calibration->assumptions.known_rate_spread,
            .engines_spread = job.calibration->assumptions.known_rate_spread};
  }
  const bool engines = decoded > 0 && gpu.jpeg_engines > 0;
  const double bytes =
      (engines ? 0 : decoded * decode_bytes_per_pixel * offload.mean_pixels) +
      offload.augment_factor * (augment_bytes_per_pixel * offload.mean_pixels +
                                augment_bytes_per_output_pixel * offload.output_pixels);
  return {.seconds = bytes / (gpu.memory_gb_s * 1e9 * fitted.bandwidth_share),
          .engines_per_s = engines ? gpu.jpeg_engines * fitted.engine_megapixels_per_s * 1e6 /
                                         (decoded * offload.mean_pixels)
                                   : unlimited,
          .host_decodes_entropy = !engines,
          .spread = fitted.bandwidth_share_spread,
          .engines_spread = fitted.engine_spread};
}

double preprocessing_gib(const Offload& offload, Placement placement, int batch) {

  // Buffers grow to the worst batch and stay there, so the largest image counts, however rare.
  const double queued = 3 * (batch * offload.mean_pixels + offload.max_pixels) +
                        3.0 * sizeof(float) * batch * offload.output_pixels;
  const double workspace = placement == Placement::gpu_decode
                               ? decoder_threads * workspace_bytes_per_pixel * offload.max_pixels
                               : 0;
  return (queue_depth * queued + workspace) / gib;
}

} // namespace advisor
