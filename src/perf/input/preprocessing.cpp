#include "advisor/perf/input/preprocessing.hpp"

#include <algorithm>
#include <cmath>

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

// Assumed: the share of NVIDIA's rate for one long stream that is left once each clip needs a seek
// and a decoder of its own.
constexpr double clip_efficiency = 0.6;

// Samples a second; zero where the host must decode them.
double engine_rate(const Offload& offload, const Gpu& gpu, double decoded_share) {
  if (decoded_share == 0) {
    return 0;
  }
  if (offload.video_codec.empty()) {
    return gpu.jpeg_engines * offload.fitted.engine_megapixels_per_s * 1e6 /
           (decoded_share * offload.mean_pixels);
  }
  const auto engines = std::ranges::find(gpu.video, offload.video_codec, &VideoEngines::codec);
  return engines == gpu.video.end()
             ? 0
             : clip_efficiency * engines->pixels_per_s / offload.decoded_pixels;
}

GpuPreprocessing preprocessing_on(const Offload& offload, const Gpu& gpu, Placement placement) {
  const PlacementCalibration& fitted = offload.fitted;
  const double decoded = placement == Placement::gpu_decode ? offload.jpeg_share : 0;
  if (offload.probed_gpu == &gpu) {
    const GpuDecode* probed = &offload.decode;
    const auto& sharing = offload.sharing;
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
            .spread = offload.probed_spread,
            .engines_spread = offload.probed_spread};
  }
  const double engines_per_s = engine_rate(offload, gpu, decoded);
  const bool engines = engines_per_s > 0;
  const double bytes =
      (engines || !offload.video_codec.empty()
           ? 0
           : decoded * decode_bytes_per_pixel * offload.mean_pixels) +
      offload.augment_factor * (augment_bytes_per_pixel * offload.mean_pixels +
                                augment_bytes_per_output_pixel * offload.output_pixels);
  return {.seconds = bytes / (gpu.memory_gb_s * 1e9 * fitted.bandwidth_share),
          .engines_per_s = engines ? engines_per_s : unlimited,
          .host_decodes_entropy = !engines,
          .spread = fitted.bandwidth_share_spread,
          .engines_spread = fitted.engine_spread};
}

// Slows a rate of all GPUs, and its range, by their preprocessing.
void add_preprocessing(const GpuPreprocessing& work, double gpus, double& per_s, Spread& spread) {
  const double shared_per_s = 1 / (1 / per_s + work.seconds / gpus);
  const double training = shared_per_s / per_s; // its share of the time
  const auto end = [&](double Spread::* side, double sign) {
    const double error = std::hypot(training * spread.*side, (1 - training) * work.spread.*side);
    return std::min(shared_per_s * std::exp(sign * error),
                    gpus * work.engines_per_s * std::exp(sign * work.engines_spread.*side));
  };
  per_s = std::min(shared_per_s, gpus * work.engines_per_s);
  spread = {std::log(per_s / end(&Spread::below, -1)), std::log(end(&Spread::above, 1) / per_s)};
}

} // namespace

std::optional<DeviceEstimate> placed(const Input& input, std::optional<DeviceEstimate> device,
                                     Placement placement, double gpus) {
  if (!device || !input.offload || !is_on_gpu(placement)) {
    return device;
  }
  GpuPreprocessing& work = device->preprocessing;
  work = preprocessing_on(*input.offload, *device->gpu, placement);
  work.memory_gib = preprocessing_gib(input, placement, device->batching.micro);
  add_preprocessing(work, gpus, device->compute_per_s, device->compute_spread);
  add_preprocessing(work, gpus, device->combined_per_s, device->spread);
  device->busy_s_per_sample += work.seconds / gpus;
  if (device->memory_gib) { // the allocator gives up its cache before it fails
    device->memory_gib =
        std::min(*device->memory_gib + work.memory_gib,
                 std::max(device->gpu->memory_gib, device->needed_gib + work.memory_gib));
  }
  return device;
}

const PipelineCost* host_pipeline(const Input& input, Placement placement,
                                  const std::optional<DeviceEstimate>& device) {
  if (!input.offload || !is_on_gpu(placement)) {
    return input.pipeline ? &*input.pipeline : nullptr;
  }
  if (placement == Placement::gpu_augment) {
    return &input.offload->decoding;
  }
  return !device || device->preprocessing.host_decodes_entropy ? &input.offload->entropy
                                                               : &input.offload->reading;
}

double preprocessing_gib(const Input& input, Placement placement, int batch) {
  if (!input.offload || !is_on_gpu(placement)) {
    return 0;
  }
  const Offload& offload = *input.offload;

  // Buffers grow to the worst batch and stay there, so the largest image counts, however rare.
  const double queued = 3 * (batch * offload.mean_pixels + offload.max_pixels) +
                        3.0 * sizeof(float) * batch * offload.output_pixels;
  const double workspace = placement == Placement::gpu_decode
                               ? decoder_threads * workspace_bytes_per_pixel * offload.max_pixels
                               : 0;
  return (queue_depth * queued + workspace) / gib;
}

} // namespace advisor
