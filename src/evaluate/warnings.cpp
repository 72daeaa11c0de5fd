#include "warnings.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "evidence.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

void add_device_warnings(const Job& job, const DeviceEstimate& device, double gpus,
                         std::vector<std::string>& warnings) {
  if (device.anchor == nullptr) {
    return;
  }
  const GpuAnchor& anchor = *device.anchor;
  constexpr double implausible = 4; // times the estimate, either way
  if (job.model_stands_in) {
    const bool size_known = job.profile.trace && job.profile.trace->gradient_bytes;
    warnings.push_back(fmt::format(
        "without --model, all that is known of GPU memory is that a batch of {} fitted in {} GiB, "
        "so `recommend` offers no smaller GPU unasked.{}",
        anchor.settings.batch, format_number(anchor.gpu->memory_gib),
        gpus > 1 && !size_known
            ? fmt::format(" Sync assumes {} parameters.", format_number(job.trained_parameters))
            : ""));
  } else if (std::abs(std::log(anchor.correction.device)) > std::log(implausible)) {
    warnings.push_back(
        fmt::format("{} makes the GPU's work {:.2g} times what {} should take. Check "
                    "that it is of this model, batch size and precision.",
                    anchor.origin, anchor.correction.device, model_of(job).name));
  }
}

void add_placement_warnings(const Job& job, const Configuration& config,
                            std::vector<std::string>& warnings) {
  if (extrapolates_helpers(job, config)) {
    warnings.emplace_back(
        "these helpers offer more than in any run that you recorded, so the rate is extrapolated.");
  }
  const DatasetSummary* dataset = data_read_by(job);
  if (!is_on_gpu(config.placement) || !job.offload || dataset == nullptr) {
    return;
  }
  const std::string coverage =
      !dataset->max_pixels ? fmt::format("assumed at {:g} times the mean",
                                         job.calibration->assumptions.largest_image_factor)
      : dataset->headers_read == 0
          ? "the dataset's largest"
          : fmt::format("the largest in {} headers of {} images",
                        format_number(static_cast<double>(dataset->headers_read)),
                        format_number(static_cast<double>(dataset->samples)));
  warnings.push_back(fmt::format("{} needs a pipeline such as DALI's. Its GPU buffers are sized "
                                 "for an image of {} megapixels, {}.",
                                 name_of(config.placement),
                                 format_number(job.offload->max_pixels / 1e6), coverage));
  if (job.profile.loader_probe || job.profile.cpu_time) {
    warnings.emplace_back("all that your loader does after decoding is taken to move to the GPU.");
  }
}

} // namespace

std::vector<std::string> warnings_of(const Job& job, const Configuration& config,
                                     const std::optional<DeviceEstimate>& device) {
  const Instance& instance = *config.instance;
  std::vector<std::string> warnings;
  if (!instance.unavailable.empty()) {
    warnings.push_back(
        fmt::format("{} cannot be rented: {}.", instance.name, instance.unavailable));
  }
  if (config.cloud != nullptr && !usd_per_hour(config.offer, config.market)) {
    warnings.push_back(fmt::format("{} has no {} price{}.", instance.name, name_of(config.market),
                                   instance.spot_only && config.market != Market::spot
                                       ? "; it is sold only as --market spot"
                                       : ""));
  } else if (config.market == Market::spot && !samples_of(job.profile)) {
    warnings.emplace_back(
        "the job has no length, so spot interruptions are left out. Give --samples.");
  }
  if (const int useful = max_useful_workers(job, config.placement, config.nodes);
      useful <= config.workers && useful < instance.vcpus - instance.gpus) {
    warnings.push_back(
        fmt::format("the data's {} can keep only {} a node busy. "
                    "More shards would lift that.",
                    plural(max_worker_processes(job, config.placement).value_or(0), "shard"),
                    plural(useful, "worker")));
  }
  if (!job.profile.data_location.cloud.empty() && data_read_by(job) == nullptr) {
    warnings.emplace_back("--data-location has no effect, since the data's size is not known. Give "
                          "--data or --dataset.");
  }
  add_placement_warnings(job, config, warnings);
  if (instance.arm) {
    warnings.push_back(
        fmt::format("{} has an Arm CPU: your software needs aarch64 builds.", instance.name));
  }
  if (device && !runs_stock_pytorch(*device->gpu)) {
    warnings.push_back(fmt::format("the PyTorch that pip installs no longer runs on {}: your "
                                   "software needs a build for CUDA 12 or older.",
                                   device->gpu->id));
  }
  if (!device || !job.profile.model) {
    return warnings;
  }
  add_device_warnings(job, *device, instance.gpus * config.nodes, warnings);
  const double global_batch = instance.gpus * config.nodes * device->batching.per_update;
  if (global_batch > job.profile.model->max_global_batch && !job.model_stands_in) {
    warnings.push_back(
        fmt::format("the global batch of {} is above the {} at which {} is known to train.",
                    format_number(global_batch), format_number(job.profile.model->max_global_batch),
                    job.profile.model->name));
  }
  const auto& dataset = job.profile.dataset;
  const double side = job.profile.model->input_size;
  if (dataset && dataset->mean_pixels && !job.profile.input_size && !job.model_stands_in &&
      *dataset->mean_pixels * 4 < side * side) {
    const double own_side = std::round(std::sqrt(*dataset->mean_pixels));
    const bool possible = own_side >= job.profile.model->min_input_size;
    warnings.push_back(fmt::format(
        "the images are about {} pixels a side and are taken to be enlarged to {}.{}", own_side,
        side,
        possible ? fmt::format(" If you train at their own size, give --input-size {}.", own_side)
                 : ""));
  }
  return warnings;
}

} // namespace advisor
