#pragma once

// Keeps in the profile what the job was read from, and what the flags changed in it.

#include "workload_flags.hpp"

namespace advisor::cli {

// `read` is what this run's command and files showed; without either, the saved source stays.
// Call it once the profile is final.
void settle_source(const WorkloadFlags& typed, std::optional<JobSource> read, Profile& profile);

} // namespace advisor::cli
