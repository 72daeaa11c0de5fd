#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/probe/loader_sweep.hpp"
#include "advisor/workload/profile.hpp"

#include <string>
#include <vector>

namespace advisor {

struct ProbeRequest {
  std::vector<std::string> data;
  std::optional<UserLoader> loader;
  double time_limit_s = 30; // for all probes together
  Progress progress = [](std::string_view) {};
};

// Probes the data and the loader, whichever are given, and replaces what the profile held about
// them.
void run_probes(const ProbeRequest& request, Profile& profile);

} // namespace advisor
