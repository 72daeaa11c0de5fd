#include "warnings.hpp"

#include "evidence.hpp"

#include <cmath>

namespace advisor {
namespace {

using Findings = std::vector<Finding>;

void add_machine_warnings(const Rental& rental, bool has_length, Findings& warnings) {
  const Instance& instance = *rental.instance;
  if (!instance.unavailable.empty()) {
    warnings.push_back(
        {"unavailable", {{"instance", instance.name}, {"why", instance.unavailable}}, "instance"});
  }
  if (instance.stock.is_sold_out) {
    warnings.push_back({"unavailable",
                        {{"instance", instance.name},
                         {"why", Finding{"sold-out", {{"date", instance.stock.as_of}}}}},
                        "instance"});
  }
  if (instance.is_marketplace) {
    warnings.push_back({"marketplace-host", {{"instance", instance.name}}});
  }
  if (rental.cloud != nullptr && !usd_per_hour(rental.offer, rental.market)) {
    warnings.push_back({"unpriced",
                        {{"instance", instance.name},
                         {"market", rental.market},
                         {"spot_only", instance.spot_only && rental.market != Market::spot}},
                        "market"});
  } else if (rental.market == Market::spot && !has_length) {
    warnings.push_back({"spot-without-length", {}, "samples"});
  }
}

void add_shard_warning(const Input& input, const Rental& rental, Findings& warnings) {
  const Instance& instance = *rental.instance;
  if (const int useful = max_useful_workers(input, rental.placement, rental.nodes);
      useful <= rental.workers && useful < instance.vcpus - instance.gpus) {
    warnings.push_back({"shards-limit-workers",
                        {{"shards", max_worker_processes(input, rental.placement).value_or(0)},
                         {"workers", useful}},
                        "data"});
  }
}

void add_placement_warnings(const Input& input, const Assumptions& assumptions,
                            const Configuration& config, Findings& warnings) {
  if (extrapolates_helpers(input, config)) {
    warnings.push_back({"helpers-extrapolated"});
  }
  if (!is_on_gpu(config.placement) || !input.offload || !input.dataset) {
    return;
  }
  if (const auto& video = input.dataset->media) {
    warnings.push_back(
        {"needs-gpu-video", {{"placement", config.placement}, {"codec", video->codec}}});
    return;
  }
  warnings.push_back({"needs-gpu-pipeline",
                      {{"placement", config.placement},
                       {"megapixels", input.offload->max_pixels / 1e6},
                       {"known", input.dataset->max_pixels},
                       {"factor", assumptions.largest_image_factor},
                       {"headers", input.dataset->headers_read},
                       {"images", input.dataset->samples}}});
  if (input.offload->is_own_loader) {
    warnings.push_back({"augmentation-moves"});
  }
}

void add_anchor_warning(const GpuWork& work, const GpuAnchor& anchor, double gpus,
                        Findings& warnings) {
  constexpr double implausible = 4; // times the estimate, either way
  if (work.guessed_parameters) {
    warnings.push_back(
        {"memory-unknown",
         {{"batch", anchor.recipe.batch_size},
          {"gib", anchor.gpu->memory_gib},
          {"parameters", gpus > 1 && !work.gradients_seen ? *work.guessed_parameters : 0}},
         "model"});
  } else if (std::abs(std::log(anchor.correction.device)) > std::log(implausible)) {
    warnings.push_back({"implausible-measurement",
                        {{"source", source_of(anchor)},
                         {"factor", anchor.correction.device},
                         {"model", work.model.name}}});
  }
}

void add_enlargement_warning(const ModelDescription& model, double mean_pixels,
                             Findings& warnings) {
  if (const double side = model.input_size; mean_pixels * 4 < side * side) {
    const double own_side = std::round(std::sqrt(mean_pixels));
    warnings.push_back(
        {"images-enlarged",
         {{"own_side", own_side}, {"side", side}, {"possible", own_side >= model.min_input_size}},
         "input-size"});
  }
}

} // namespace

std::vector<Finding> host_warnings(const Input& input, const Assumptions& assumptions,
                                   const Configuration& config, Stated stated) {
  Findings warnings;
  add_machine_warnings(config, stated.length, warnings);
  add_shard_warning(input, config, warnings);
  if (stated.data_location && !input.dataset) {
    warnings.push_back({"location-unused", {}, "data-location"});
  }
  add_placement_warnings(input, assumptions, config, warnings);
  if (config.instance->arm) {
    warnings.push_back({"arm-host", {{"instance", config.instance->name}}});
  }
  return warnings;
}

std::vector<Finding> gpu_warnings(const GpuWork& work, const MemoryCalibration& memory,
                                  const DeviceEstimate& device, double gpus,
                                  std::optional<double> mean_pixels) {
  Findings warnings;
  if (!runs_stock_pytorch(*device.gpu)) {
    warnings.push_back({"old-gpu", {{"gpu", device.gpu->id}}});
  }
  if (is_amd(*device.gpu)) {
    warnings.push_back({"amd-gpu", {{"gpu", device.gpu->id}}});
  }
  if (device.anchor != nullptr) {
    add_anchor_warning(work, *device.anchor, gpus, warnings);
  }
  if (work.guessed_parameters) {
    return warnings;
  }
  if (const GpuAnchor* anchor = device.anchor;
      anchor != nullptr && anchor->source == Source::rate && !divides_state(anchor->recipe)) {
    constexpr double clearly_over = 1.25;
    if (const double needed_gib = gpu_memory(lower(work.model, anchor->recipe), memory).needed;
        needed_gib > clearly_over * anchor->gpu->memory_gib) {
      warnings.push_back({"measured-run-too-large",
                          {{"needed_gib", needed_gib}, {"gpu", anchor->gpu->id}},
                          "measured-with"});
    }
  }
  const ModelDescription& model = work.model;
  if (const double batch = global_batch_of(device.batching); batch > model.max_global_batch) {
    warnings.push_back({"global-batch-untried",
                        {{"batch", batch}, {"most", model.max_global_batch}, {"model", model.name}},
                        "global-batch"});
  }
  if (is_language_model(model) && nearly_fills(*device.gpu, device.needed_gib) &&
      device.needed_gib <= device.gpu->memory_gib && device.basis != Basis::measured) {
    warnings.push_back({"memory-tight",
                        {{"needed_gib", device.needed_gib}, {"gib", device.gpu->memory_gib}},
                        "batch-size"});
  }
  if (mean_pixels) {
    add_enlargement_warning(model, *mean_pixels, warnings);
  }
  return warnings;
}

} // namespace advisor
