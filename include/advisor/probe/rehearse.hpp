#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/workload/loader_probe.hpp"

namespace advisor {

struct RehearsalRequest {
  std::string command;            // for the shell
  std::vector<std::string> hosts; // that it may reach
  double time_limit_s = 0;
  bool times_loader = true;
  bool may_be_other = false; // than PyTorch, and is then given up on early
  Progress progress = [](std::string_view) {};
};

struct RehearsalOutcome {
  JsonView report; // see importer/rehearsed.hpp
  std::optional<LoaderProbe> loader;
  std::vector<Finding> findings;
};

// Runs a PyTorch command in a sandbox as if it had a GPU, for a few steps, and then times its
// loader. Throws if it shows no step, unless it `may_be_other` and never imports PyTorch.
std::optional<RehearsalOutcome> rehearse(const RehearsalRequest& request);

} // namespace advisor
