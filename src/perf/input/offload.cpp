#include "advisor/perf/input/offload.hpp"

#include "advisor/catalog/lookup.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A decoded RGB image; and its 16-bit coefficients, with the usual halved chroma.
constexpr double bytes_per_pixel = 3;

double stage_ms(const LoaderDescription& loader, std::string_view name,
                const SampleFeatures& sample) {
  const auto stage = std::ranges::find(loader.stages, name, &StageCost::name);
  return stage == loader.stages.end() ? 0 : cost_ms(*stage, sample);
}

// Entropy decoding is the part of decoding that grows with the file's bytes.
double entropy_share(const SampleFeatures& sample, const NativeCalibration& native) {
  const StageCost& decode = native.stages[NativeStage::decode];
  const double whole_ms = cost_ms(decode, sample);
  return whole_ms > 0 ? decode.ms_per_mib * sample.bytes / mib / whole_ms : 0;
}

} // namespace

std::optional<Offload> offload_of(const InputFacts& facts, const PipelineCost& own,
                                  const Catalog& catalog, const Calibration& calibration) {
  const auto dali = std::ranges::find(calibration.loaders, "dali", &LoaderDescription::name);
  if (!facts.dataset || !facts.dataset->mean_pixels || dali == calibration.loaders.end()) {
    return std::nullopt;
  }
  const DatasetSummary& dataset = *facts.dataset;
  const Assumptions& assumptions = calibration.assumptions;
  const SampleFeatures sample = features_of(facts, dataset, calibration.native);
  const bool raw = dataset.format == "arrays";
  const auto& probe = facts.gpu_probe;
  Offload offload{.jpeg_share = raw                      ? 0
                                : probe && probe->decode ? probe->decode->decodable_share
                                : facts.cpu_probe        ? facts.cpu_probe->jpeg_share
                                                         : 1,
                  .mean_pixels = sample.source_pixels,
                  .max_pixels = dataset.max_pixels.value_or(assumptions.largest_image_factor *
                                                            sample.source_pixels),
                  .output_pixels = sample.output_pixels,
                  .fitted = calibration.placements,
                  .probed_spread = assumptions.known_rate_spread};
  if (probe && probe->decode && probe->input_size == facts.input_size) {
    offload.probed_gpu = match_device(catalog, probe->gpu, probe->gpu_memory_gib);
    offload.decode = *probe->decode;
    offload.sharing = probe->sharing;
  }

  const PipelineCost whole = loader_cost(facts, *dali, calibration.native);
  const double decode_ms = raw ? 0 : stage_ms(*dali, "decode", sample);
  const double handoff_ms = stage_ms(*dali, "handoff", sample);
  const double augment_ms =
      stage_ms(*dali, "resize", sample) + stage_ms(*dali, "normalize", sample);
  const double read_ms = std::max(whole.worker_ms - decode_ms - augment_ms - handoff_ms, 1e-3);
  const double decoded_bytes = bytes_per_pixel * sample.source_pixels;
  const double hosts_ms = decode_ms + handoff_ms * decoded_bytes / (12 * sample.output_pixels);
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
      leaving(offload.jpeg_share, decode_ms * entropy_share(sample, calibration.native),
              decoded_bytes, "gpu-decode", Finding{"host-decodes-entropy"});
  offload.reading =
      leaving(offload.jpeg_share, 0, sample.bytes, "gpu-decode", Finding{"host-reads"});

  // What the user's loader costs beyond the slowest that ships is taken to be augmentation.
  if (facts.loader_probe || facts.cpu_time) {
    offload.is_own_loader = true;
    double plain_ms = 0;
    for (const LoaderDescription& loader : calibration.loaders) {
      plain_ms = std::max(plain_ms, loader_cost(facts, loader, calibration.native).worker_ms);
    }
    offload.augment_factor +=
        augment_ms > 0 ? std::max(own.worker_ms - plain_ms, 0.0) / augment_ms : 0;
  }
  return offload;
}

} // namespace advisor
