#include "advisor/perf/input/stage_costs.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// The native pipeline's times as the reference CPU would have them, at the job's output size.
StageTimes native_times(const SampleFeatures& sample, const std::optional<CpuProbe>& probe,
                        const NativeCalibration& native) {
  StageTimes times;
  for (const NativeStage stage : native_stages) {
    times[stage] = cost_ms(native.stages[stage], sample);
    if (probe && stage != NativeStage::read) {
      SampleFeatures as_probed = sample;
      as_probed.output_pixels = std::pow(probe->output_size, 2);
      // Stage by stage, so that another compiler or libjpeg cancels out along with the CPU.
      times[stage] *= probe->stage_ms[stage] / cost_ms(native.stages[stage], as_probed) *
                      native.reference_ms[stage] / probe->reference_ms[stage];
    }
  }
  return times;
}

SampleFeatures clip_features(const MediaProbe& probe, double output_pixels,
                             const LoaderDescription& loader, const NativeCalibration& native) {
  const MediaWork& work = probe.work;
  const double speed =
      native.reference_ms[NativeStage::decode] / probe.reference_ms[NativeStage::decode];
  SampleFeatures clip{.bytes = work.read_bytes,
                      .source_pixels = work.pixels_kept,
                      .output_pixels = work.frames_kept * output_pixels,
                      .seconds = work.seconds,
                      .source_values = work.source_values,
                      .resampled_values = work.resampled_values};
  clip.native_ms[NativeStage::read] = speed * (loader.uses_sndfile ? 0 : work.open_ms);
  clip.native_ms[NativeStage::decode] =
      speed * (loader.uses_sndfile ? work.sndfile_ms : work.decode_ms);
  clip.native_ms[NativeStage::resize] = speed * work.convert_ms;
  clip.native_ms[NativeStage::normalize] = speed * work.spectrogram_ms;
  return clip;
}

} // namespace

SampleFeatures features_for(const InputFacts& facts, const DatasetSummary& dataset,
                            const LoaderDescription& loader, const NativeCalibration& native) {
  const double output_pixels = std::pow(facts.input_size, 2);
  if (facts.media_probe) {
    return clip_features(*facts.media_probe, output_pixels, loader, native);
  }
  SampleFeatures sample{.bytes = image_bytes_per_sample(dataset),
                        .source_pixels = dataset.mean_pixels.value_or(0),
                        .output_pixels = output_pixels};
  sample.native_ms = native_times(sample, facts.cpu_probe, native);
  return sample;
}

double sample_ms(const StageCost& stage, const SampleFeatures& one, const DatasetSummary& dataset) {
  const bool decodes = stage.name == "read" || stage.name == "decode";
  if (decodes && dataset.format == "arrays") {
    return 0;
  }
  // A mask is resized without filtering, is not normalized, and has one channel of 64 bits.
  const double mask_share = decodes                                               ? 1
                            : stage.name == "resize" || stage.name == "normalize" ? 0.25
                                                                                  : 2.0 / 3;
  return cost_ms(stage, one) *
         (dataset.decodes_per_sample - (1 - mask_share) * dataset.masks_per_sample);
}

double tensor_bytes_of(const InputFacts& facts, double bytes_per_value) {
  const double size = facts.input_size;
  const double parts =
      facts.dataset ? facts.dataset->decodes_per_sample - facts.dataset->masks_per_sample / 3 : 1;
  const double image_bytes = 3 * bytes_per_value * size * size;
  if (!facts.media_probe) {
    return (facts.is_text ? sizeof(std::int64_t) * size : parts * image_bytes) /
           facts.units_per_sample;
  }
  constexpr double spectrogram_bytes_a_second = 80.0 * 100 * sizeof(float);
  const MediaWork& work = facts.media_probe->work;
  return parts *
         (work.frames_kept > 0 ? work.frames_kept * image_bytes
                               : work.seconds * spectrogram_bytes_a_second) /
         facts.units_per_sample;
}

} // namespace advisor
