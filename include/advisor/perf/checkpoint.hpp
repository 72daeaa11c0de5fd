#pragma once

// Where checkpoints go, and how fast.

#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/input.hpp"

namespace advisor {

// The usual size, or more where the model's files need it.
double boot_disk_gib(const ModelFiles& files, const Assumptions& assumptions);

// Of each node; unlimited where nobody has said how large its disk is.
double boot_room_gib(const Configuration& config, const Assumptions& assumptions);

enum class CheckpointDisk : std::uint8_t { boot, local };
constexpr auto spellings(CheckpointDisk /*tag*/) {
  return std::to_array<std::string_view>({"boot", "local"});
}

struct CheckpointWrite {
  CheckpointDisk disk = CheckpointDisk::boot;
  double mib_s = 0; // over all nodes
};

// Neither the data's storage nor the region changes it, which the search's bounds rely on.
CheckpointWrite checkpoint_write(const Input& input, const Configuration& config,
                                 std::optional<double> stated_mib_s,
                                 const Assumptions& assumptions);

} // namespace advisor
