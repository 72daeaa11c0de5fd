#include "advisor/evaluate/fit.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/evaluate/spot.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

double space_wanted_gib(const Job& job, const Configuration& config) {
  const Volume& volume = config.storage;
  const DatasetSummary* dataset = data_read_by(job, config.data_format);
  return dataset != nullptr && volume.tier != nullptr
             ? space_needed_gib(*volume.tier, dataset->bytes / gib)
             : 0;
}

// Of the disk that a node boots from. Where that is its local disk, staged data lies there too.
double boot_wanted_gib(const Job& job, const Configuration& config) {
  const StorageTier* tier = config.storage.tier;
  const bool shared = config.cloud != nullptr && config.cloud->boot_disk.empty() &&
                      tier != nullptr && tier->kind == StorageKind::local;
  return job.calibration->assumptions.system_disk_gib + job.files.disk_gib +
         (shared ? space_wanted_gib(job, config) : 0);
}

std::string explain_disk_misfit(const Job& job, const Configuration& config) {
  if (space_wanted_gib(job, config) > config.storage.size_gib + 1e-6) {
    return fmt::format("the data needs {} GiB and {} holds {}; choose another --storage",
                       format_number(space_wanted_gib(job, config)), config.storage.tier->name,
                       format_number(config.storage.size_gib));
  }
  const ModelFiles& files = job.files;
  const bool fits_without_data =
      job.calibration->assumptions.system_disk_gib + files.disk_gib <= boot_room_gib(job, config);
  return fmt::format("with the weights and {} checkpoints of {} GiB it needs {} GiB of disk, and "
                     "the machine is known to have {}; {}",
                     files.kept_checkpoints + 1, format_number(files.checkpoint_gib),
                     format_number(boot_wanted_gib(job, config)),
                     format_number(boot_room_gib(job, config)),
                     fits_without_data            ? "choose another --storage"
                     : files.kept_checkpoints > 1 ? "lower --keep-checkpoints"
                                                  : "choose a machine with a larger disk");
}

std::string explain_device_misfit(const Job& job, const Configuration& config,
                                  const DeviceEstimate& device, Constraint constraint) {
  if (constraint == Constraint::precision) {
    return fmt::format("{} has no bf16; use --precision amp", device.gpu->id);
  }
  if (constraint == Constraint::global_batch) {
    return fmt::format(
        "a global batch of {} does not divide over {}{}", job.profile.global_batch.value_or(0),
        plural(config.instance->gpus * config.nodes, "GPU"),
        job.profile.batch_per_gpu ? fmt::format(" at {} each", job.batch_per_gpu) : "");
  }
  if (constraint == Constraint::shards) {
    return fmt::format("{} cannot feed {} GPUs, which need one each; write the data as more shards",
                       plural(max_worker_processes(job, config.placement).value_or(0), "shard"),
                       config.instance->gpus * config.nodes);
  }
  const int gpus = static_cast<int>(config.instance->gpus) * config.nodes;
  const int batch = largest_batch_that_fits(job, *device.gpu, gpus, config.placement);
  const std::string flags = batch > 0 ? "" : flags_that_make_it_fit(job, *device.gpu, gpus);
  const double preprocessing_gib = device.preprocessing.memory_gib;
  const bool fits_without = preprocessing_gib > 0 && device.needed_gib <= device.gpu->memory_gib;
  return fmt::format("a batch of {} needs up to {} GiB of GPU memory{} and {} has {}; {}",
                     device.batching.per_gpu, format_number(device.needed_gib + preprocessing_gib),
                     preprocessing_gib > 0
                         ? fmt::format(", {} of it for {},", format_number(preprocessing_gib),
                                       name_of(config.placement))
                         : "",
                     device.gpu->id, format_number(device.gpu->memory_gib),
                     batch > 0       ? fmt::format("--batch-size {} would fit", batch)
                     : fits_without  ? "it would fit with --placement cpu"
                     : flags.empty() ? "not even one sample fits"
                                     : "one sample would fit with " + flags);
}

} // namespace

double global_batch_on(const Job& job, double gpus) {
  return job.profile.global_batch ? *job.profile.global_batch : gpus * job.batch_per_gpu;
}

Violation check_device_fit(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device, double max_global_batch) {
  if (!device) {
    return {};
  }
  if (job.profile.precision == Precision::bf16 && !device->gpu->tf32_tflops) {
    return {Constraint::precision};
  }
  if (!device->batch_divides) {
    return {Constraint::global_batch};
  }
  const double gpus = config.instance->gpus * config.nodes;
  if (const double excess = global_batch_on(job, gpus) / max_global_batch; excess > 1) {
    return {Constraint::global_batch, excess};
  }
  if (const auto shards = max_worker_processes(job, config.placement);
      shards && static_cast<double>(*shards) < gpus) {
    return {Constraint::shards, gpus / static_cast<double>(*shards)};
  }
  const double used = device->memory_gib ? (device->needed_gib + device->preprocessing.memory_gib) /
                                               device->gpu->memory_gib
                                         : 0;
  return used > 1 ? Violation{Constraint::gpu_memory, used} : Violation{};
}

Violation check_host_fit(const Job& job, const Configuration& config,
                         const std::optional<DeviceEstimate>& device) {
  if (const double wanted_gib = space_wanted_gib(job, config);
      wanted_gib > config.storage.size_gib + 1e-6) {
    return {Constraint::disk_space, wanted_gib / config.storage.size_gib};
  }
  if (const double used = boot_wanted_gib(job, config) / boot_room_gib(job, config); used > 1) {
    return {Constraint::disk_space, used};
  }
  const double ram_used = host_memory_gib(job, config, device) / config.instance->ram_gib;
  return ram_used > 1 ? Violation{Constraint::host_memory, ram_used} : Violation{};
}

std::string explain_misfit(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device) {
  if (const Constraint unmet = check_device_fit(job, config, device, unlimited).constraint;
      device && unmet != Constraint::none) {
    return explain_device_misfit(job, config, *device, unmet);
  }
  const Constraint constraint = check_host_fit(job, config, device).constraint;
  if (constraint == Constraint::disk_space) {
    return explain_disk_misfit(job, config);
  }
  if (constraint == Constraint::host_memory) {
    const bool ram_disk = config.storage.tier == &ram_tier();
    if (training_memory_gib(job, config, device) <= config.instance->ram_gib) {
      return fmt::format("it needs {} GiB of host memory to load the weights and the machine has "
                         "{}; choose {}",
                         format_number(host_memory_gib(job, config, device)),
                         format_number(config.instance->ram_gib),
                         ram_disk ? "another --storage" : "one with more RAM");
    }
    return fmt::format(
        "it needs {} GiB of host memory with {}{} and the machine has {}; {}",
        format_number(host_memory_gib(job, config, device)),
        plural(config.workers, "loader worker"), ram_disk ? " and the data in RAM," : "",
        format_number(config.instance->ram_gib),
        ram_disk                                                ? "choose another --storage"
        : config.workers > std::max(config.instance->gpus, 1.0) ? "use fewer workers"
                                                                : "use a smaller --batch-size");
  }
  if (never_ends(job, config, predict(job, config, device, 0))) {
    return fmt::format(
        "spot machines that last {} seldom get from a restart to the next checkpoint, "
        "so it would never end; give --market on-demand, or a shorter "
        "--checkpoint-every",
        format_hours(spot_life(job, *config.offer).hours));
  }
  return "";
}

} // namespace advisor
