#include "advisor/perf/checkpoint.hpp"

#include "advisor/perf/step/gpu_memory.hpp"
#include "advisor/evaluate/job.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A shorter write is not worth asking the user to point their checkpoints elsewhere.
constexpr double worth_moving_s = 60;

// The disk that the machine comes with. Without a tier where it has none.
Volume local_volume(const Configuration& config) {
  for (const StorageTier& tier : config.cloud->storage) {
    if (tier.kind == StorageKind::local && config.instance->local_nvme_gib > 0) {
      return provision(tier, *config.instance, 0, 0, 0).value_or(Volume{});
    }
  }
  return {};
}

// Of one node.
CheckpointWrite best_disk(const Job& job, const Configuration& config) {
  const Assumptions& assumptions = job.calibration->assumptions;
  if (config.cloud == nullptr) {
    return {CheckpointDisk::boot, assumptions.unknown_disk_mib_s};
  }
  const auto local_mib_s = [&](const Volume& local) {
    return local.tier != nullptr ? local.mib_s * assumptions.local_write_share
                                 : assumptions.unknown_disk_mib_s;
  };
  const Volume boot = boot_volume(*config.cloud, boot_disk_gib(job));
  if (boot.tier == nullptr) {
    return {CheckpointDisk::boot, local_mib_s(local_volume(config))};
  }
  const double boot_mib_s = std::min(boot.mib_s, config.instance->block_mib_s);
  if (job.files.checkpoint_gib * kib / boot_mib_s > worth_moving_s) {
    const Volume local = local_volume(config);
    const DatasetSummary* dataset = data_read_by(job, config.data_format);
    const double data_gib = dataset != nullptr ? dataset->bytes / gib : 0;
    if (local.tier != nullptr && local_mib_s(local) > boot_mib_s &&
        space_needed_gib(*local.tier, job.files.disk_gib + data_gib) <= local.size_gib) {
      return {CheckpointDisk::local, local_mib_s(local)};
    }
  }
  return {CheckpointDisk::boot, boot_mib_s};
}

} // namespace

ModelFiles model_files(const Profile& profile, const Assumptions& assumptions) {
  if (!profile.model) {
    return {};
  }
  const ModelDescription& model = *profile.model;
  const Training& training = profile.training;
  // Trained weights are loaded in 32 bits, unless the model is never in anything but 16.
  const bool loads_half =
      is_mixed(profile.precision) && (training.lora_rank > 0 || training.half_weights);
  ModelFiles files{.checkpoint_gib = checkpoint_bytes(model, training) / gib,
                   .kept_checkpoints =
                       profile.kept_checkpoints.value_or(assumptions.kept_checkpoints),
                   .loaded_gib = model.parameters * (loads_half ? 2 : 4) / gib};
  files.disk_gib = model.parameters * (model.saved_in ? 2 : 4) / gib +
                   (files.kept_checkpoints + 1) * files.checkpoint_gib;
  return files;
}

double boot_disk_gib(const Job& job) {
  const Assumptions& assumptions = job.calibration->assumptions;
  return std::max(assumptions.boot_disk_gib,
                  std::ceil(assumptions.system_disk_gib + job.files.disk_gib));
}

double boot_room_gib(const Job& job, const Configuration& config) {
  if (config.cloud == nullptr) {
    return unlimited;
  }
  if (const Volume boot = boot_volume(*config.cloud, boot_disk_gib(job)); boot.tier != nullptr) {
    return boot.size_gib;
  }
  return config.instance->local_nvme_gib > 0 ? config.instance->local_nvme_gib : unlimited;
}

CheckpointWrite checkpoint_write(const Job& job, const Configuration& config) {
  CheckpointWrite write = best_disk(job, config);
  // Each rank of a sharded job writes its own part. Otherwise the first rank writes it all.
  const bool sharded = job.profile.training.sharding == Sharding::fsdp;
  const double writers = sharded ? std::max(config.instance->gpus, 1.0) : 1;
  write.mib_s = job.profile.checkpoint_mib_s.value_or(
      (sharded ? config.nodes : 1) *
      std::min(write.mib_s, writers * job.calibration->assumptions.checkpoint_writer_mib_s));
  return write;
}

} // namespace advisor
