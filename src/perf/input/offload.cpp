#include "advisor/perf/input/offload.hpp"

#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/input/stage_costs.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A decoded RGB image; and its 16-bit coefficients, with the usual halved chroma.
constexpr double bytes_per_pixel = 3;

// What the video engines would see of a smaller frame: each has a cost of its own. Assumed.
constexpr double least_frame_pixels = 640 * 360;

// Entropy decoding is the part of decoding that grows with the file's bytes.
double entropy_share(const SampleFeatures& sample, const NativeCalibration& native) {
  const StageCost& decode = native.stages[NativeStage::decode];
  const double whole_ms = cost_ms(decode, sample);
  return whole_ms > 0 ? decode.ms_per_mib * sample.bytes / mib / whole_ms : 0;
}

// The loader whose stages are shared out between the host and the GPU. Null if there is none.
const LoaderDescription* loader_to_split(const InputFacts& facts, const DatasetSummary& dataset,
                                         const std::vector<LoaderDescription>& loaders) {
  const bool is_video = facts.media_probe && kind_of_samples(dataset) == SampleKind::video;
  const auto found =
      std::ranges::find(loaders, is_video ? "video" : "dali", &LoaderDescription::name);
  return found != loaders.end() && (is_video || dataset.mean_pixels) ? &*found : nullptr;
}

Offload work_to_offload(const InputFacts& facts, const DatasetSummary& dataset,
                        const SampleFeatures& sample, const Catalog& catalog,
                        const Calibration& calibration) {
  const double parts = dataset.decodes_per_sample;
  Offload offload{.mean_pixels = parts * sample.source_pixels,
                  .max_pixels = sample.source_pixels,
                  .output_pixels = parts * sample.output_pixels,
                  .fitted = calibration.placements,
                  .probed_spread = calibration.assumptions.known_rate_spread};
  if (dataset.media && facts.media_probe) {
    const MediaWork& work = facts.media_probe->work;
    offload.video_codec = dataset.media->codec;
    offload.decoded_pixels =
        parts * std::max(work.pixels_decoded, work.frames_decoded * least_frame_pixels);
    return offload;
  }
  const auto& probe = facts.gpu_probe;
  offload.jpeg_share = dataset.format == "arrays" ? 0
                       : probe && probe->decode   ? probe->decode->decodable_share
                       : facts.cpu_probe          ? facts.cpu_probe->jpeg_share
                                                  : 1;
  offload.max_pixels = dataset.max_pixels.value_or(calibration.assumptions.largest_image_factor *
                                                   sample.source_pixels);
  if (probe && probe->decode && probe->input_size == facts.input_size && parts == 1) {
    offload.probed_gpu = match_device(catalog, probe->gpu, probe->gpu_memory_gib);
    offload.decode = *probe->decode;
    offload.sharing = probe->sharing;
  }
  return offload;
}

// What a loader costs beyond the slowest plain one that ships is taken to be augmentation.
double further_augmentation_ms(const InputFacts& facts, const PipelineCost& own,
                               const LoaderDescription& split, const Calibration& calibration) {
  double plain_ms = 0;
  for (const LoaderDescription& loader : calibration.loaders) {
    if (&loader == &split || (loader.takes == split.takes && loader.usual_for.empty())) {
      plain_ms = std::max(plain_ms, loader_cost(facts, loader, calibration.native).worker_ms);
    }
  }
  return std::max(own.worker_ms - plain_ms, 0.0);
}

} // namespace

std::optional<Offload> offload_of(const InputFacts& facts, const PipelineCost& own,
                                  const Catalog& catalog, const Calibration& calibration) {
  const LoaderDescription* loader =
      facts.dataset ? loader_to_split(facts, *facts.dataset, calibration.loaders) : nullptr;
  if (!facts.dataset || loader == nullptr) {
    return std::nullopt;
  }
  const DatasetSummary& dataset = *facts.dataset;
  const Assumptions& assumptions = calibration.assumptions;
  const SampleFeatures sample = features_for(facts, dataset, *loader, calibration.native);
  Offload offload = work_to_offload(facts, dataset, sample, catalog, calibration);
  const auto stage_ms = [&](std::string_view name) {
    const auto stage = std::ranges::find(loader->stages, name, &StageCost::name);
    return stage == loader->stages.end() ? 0 : sample_ms(*stage, sample, dataset);
  };

  const PipelineCost whole = loader_cost(facts, *loader, calibration.native);
  const double decode_ms = stage_ms("decode");
  const double handoff_ms = stage_ms("handoff");
  const double augment_ms = stage_ms("resize") + stage_ms("normalize");
  const double read_ms = std::max(whole.worker_ms - decode_ms - augment_ms - handoff_ms, 1e-3);
  const double decoded_bytes = bytes_per_pixel * offload.mean_pixels;
  const double hosts_ms = decode_ms + handoff_ms * decoded_bytes / (12 * offload.output_pixels);
  const auto leaving = [&](double share, double ms, double bytes, std::string_view placement,
                           const Finding& work) {
    PipelineCost cost = whole;
    cost.worker_ms = read_ms + share * ms + (1 - share) * hosts_ms;
    cost.handoff_ms = 0;
    cost.tensor_bytes = share * bytes + (1 - share) * decoded_bytes;
    cost.spread = combine(cost.spread, share > 0 ? assumptions.offloaded_host_spread : Spread{});
    cost.spread_per_doubling = own.spread_per_doubling;
    cost.other_cpu_error = own.other_cpu_error;
    cost.unknown_cpu_error = own.unknown_cpu_error;
    cost.evidence = {"part-of-loader", {{"work", work}, {"evidence", cost.evidence}}};
    if (const auto observed = observed_with(facts.corrections, placement)) {
      use_observed(cost, *observed, 1, assumptions);
    }
    return cost;
  };
  offload.decoding = leaving(0, 0, 0, "gpu-augment", Finding{"host-decodes"});
  offload.entropy =
      dataset.media
          ? offload.decoding
          : leaving(offload.jpeg_share, decode_ms * entropy_share(sample, calibration.native),
                    decoded_bytes, "gpu-decode", Finding{"host-decodes-entropy"});
  offload.reading = leaving(offload.jpeg_share, 0, dataset.decodes_per_sample * sample.bytes,
                            "gpu-decode", Finding{"host-reads"});

  if (facts.loader_probe || facts.cpu_time || !dataset.layout.empty()) {
    offload.is_own_loader = true;
    offload.augment_factor +=
        augment_ms > 0 ? further_augmentation_ms(facts, own, *loader, calibration) / augment_ms : 0;
  }
  return offload;
}

} // namespace advisor
