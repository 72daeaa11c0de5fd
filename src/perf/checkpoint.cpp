#include "advisor/perf/checkpoint.hpp"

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
CheckpointWrite best_disk(const Input& input, const Configuration& config,
                          const Assumptions& assumptions) {
  const ModelFiles& files = config.training->files;
  if (config.cloud == nullptr) {
    return {CheckpointDisk::boot, assumptions.unknown_disk_mib_s};
  }
  const auto local_mib_s = [&](const Volume& local) {
    return local.tier != nullptr ? local.mib_s * assumptions.local_write_share
                                 : assumptions.unknown_disk_mib_s;
  };
  const Volume boot = boot_volume(*config.cloud, boot_disk_gib(files, assumptions));
  if (boot.tier == nullptr) {
    return {CheckpointDisk::boot, local_mib_s(local_volume(config))};
  }
  const double boot_mib_s = std::min(boot.mib_s, config.instance->block_mib_s);
  if (files.checkpoint_gib * kib / boot_mib_s > worth_moving_s) {
    const Volume local = local_volume(config);
    const DatasetSummary* dataset = data_read_by(input, config.data_format);
    const double data_gib = dataset != nullptr ? dataset->bytes / gib : 0;
    if (local.tier != nullptr && local_mib_s(local) > boot_mib_s &&
        space_needed_gib(*local.tier, files.disk_gib + data_gib) <= local.size_gib) {
      return {CheckpointDisk::local, local_mib_s(local)};
    }
  }
  return {CheckpointDisk::boot, boot_mib_s};
}

} // namespace

double boot_disk_gib(const ModelFiles& files, const Assumptions& assumptions) {
  return std::max(assumptions.boot_disk_gib,
                  std::ceil(assumptions.system_disk_gib + files.disk_gib));
}

double boot_room_gib(const Configuration& config, const Assumptions& assumptions) {
  if (config.cloud == nullptr) {
    return unlimited;
  }
  if (const Volume boot =
          boot_volume(*config.cloud, boot_disk_gib(config.training->files, assumptions));
      boot.tier != nullptr) {
    return boot.size_gib;
  }
  return config.instance->local_nvme_gib > 0 ? config.instance->local_nvme_gib : unlimited;
}

CheckpointWrite checkpoint_write(const Input& input, const Configuration& config,
                                 std::optional<double> stated_mib_s,
                                 const Assumptions& assumptions) {
  CheckpointWrite write = best_disk(input, config, assumptions);
  // Each rank of a sharded job writes its own part. Otherwise the first rank writes it all.
  const bool sharded = divides_state(config.training->recipe);
  const double writers = sharded ? std::max(config.instance->gpus, 1.0) : 1;
  write.mib_s =
      stated_mib_s.value_or((sharded ? config.nodes : 1) *
                            std::min(write.mib_s, writers * assumptions.checkpoint_writer_mib_s));
  return write;
}

} // namespace advisor
