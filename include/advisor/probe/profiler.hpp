#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/workload/profile.hpp"

#include <string>
#include <vector>

namespace advisor {

struct ProbeRequest {
  std::vector<std::string> data;
  double time_limit_s = 30; // for all probes together
  Progress progress = [](std::string_view) {};
};

// Scans and probes the data, and replaces whatever the profile held about a dataset.
void profile_data(const ProbeRequest& request, Profile& profile);

} // namespace advisor
