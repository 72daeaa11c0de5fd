#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/probe/loader_sweep.hpp"
#include "advisor/workload/loader.hpp"
#include "advisor/workload/profile.hpp"

#include <string>
#include <vector>

namespace advisor {

// What the user said of a clip.
struct ClipRequest {
  std::optional<int> frames;
  std::optional<int> frame_stride;
  std::optional<double> seconds;
  std::optional<int> sample_rate_hz;
};

struct ProbeRequest {
  std::vector<std::string> data;
  std::optional<std::string> tokenizer; // of text; unset: the model's
  ClipRequest clip;
  std::optional<UserLoader> loader;
  std::vector<LoaderDescription> shipped_loaders; // to choose from by the data, if none is named
  std::optional<std::string> train_command;
  bool unprotected = false;       // the command is traced with no sandbox
  bool gpu = false;               // probe one, if there is one
  std::string python = "python3"; // whose CUDA libraries may serve
  double time_limit_s = 30;       // for all probes together
  bool size_is_given = false;
  bool locate_data = true; // from its bucket
  Progress progress = [](std::string_view) {};
};

// Runs the probes that are asked for, and replaces what the profile held of them.
void run_probes(const ProbeRequest& request, Profile& profile);

} // namespace advisor
