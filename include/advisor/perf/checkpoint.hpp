#pragma once

// The model off the GPU: its weights as they are downloaded and loaded, and its checkpoints.

#include "advisor/catalog/configuration.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/profile.hpp"

namespace advisor {

struct Job;

struct ModelFiles {
  double checkpoint_gib = 0; // of one
  int kept_checkpoints = 0;
  // The weights, the kept checkpoints and the one being written. Every node has room for whole
  // ones, since trainers gather the shards on one of them.
  double disk_gib = 0;
  double loaded_gib = 0; // of host memory, while one process reads the weights
};
ModelFiles model_files(const Profile& profile, const Assumptions& assumptions);

// The usual size, or more where the model's files need it.
double boot_disk_gib(const Job& job);

// Of each node; unlimited where nobody has said how large its disk is.
double boot_room_gib(const Job& job, const Configuration& config);

enum class CheckpointDisk : std::uint8_t { boot, local };
constexpr auto spellings(CheckpointDisk /*tag*/) {
  return std::to_array<std::string_view>({"boot", "local"});
}

struct CheckpointWrite {
  CheckpointDisk disk = CheckpointDisk::boot;
  double mib_s = 0; // over all nodes
};

// Neither the data's storage nor the region changes it, which the search's bounds rely on.
CheckpointWrite checkpoint_write(const Job& job, const Configuration& config);

} // namespace advisor
