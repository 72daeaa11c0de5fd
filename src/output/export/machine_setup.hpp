#pragma once

// Readies a rented machine: its shared memory, the plan's disks, and the job's software.

#include "deployment.hpp"

namespace advisor {

inline constexpr std::string_view staged_data_folder = "/data";

// Shell lines for a user with sudo. A container may mount nothing, and has only its one disk.
std::string mounting_disks(const Deployment& job, bool is_container);

// Where the plan's disk for the job's files is mounted. Empty for the root disk.
std::string_view work_disk_of(const Deployment& job, bool is_container);

// The user's --setup; else the working folder's requirements.txt; else a known trainer.
std::string installing_software(Deployment& job);

// The lines with which the job's script finds what that installed.
std::string finding_software(const Deployment& job);

} // namespace advisor
