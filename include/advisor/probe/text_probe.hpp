#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/dataset/text_sample.hpp"
#include "advisor/workload/text_summary.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct TextProbeOptions {
  std::optional<std::string> tokenizer; // as the user named it; it must then work
  std::string model;                    // whose own is tried otherwise
  std::string python = "python3";
  double time_limit_s = 30;
  Progress progress = [](std::string_view) {};
};

// Counts the sample's tokens, or guesses them from its bytes and says so in `warnings`.
TextSummary probe_text(const TextSample& sample, const TextProbeOptions& options,
                       std::vector<Finding>& warnings);

} // namespace advisor
