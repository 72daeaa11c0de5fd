#pragma once

#include "advisor/probe/loader_sweep.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"

namespace advisor::cli {

struct LoaderFlags {
  Text loader;
  Text command;
  Text python;
  Text unit;
};

std::vector<Flag> describe(LoaderFlags& flags);

// Sets the profile's loader and unit, and returns the loader if it is the user's own.
std::optional<UserLoader> apply_loader_flags(const LoaderFlags& flags, Profile& profile);

} // namespace advisor::cli
