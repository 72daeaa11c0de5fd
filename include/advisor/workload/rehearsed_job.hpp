#pragma once

// A job as a rehearsal of its training command showed it.

#include "advisor/workload/profile.hpp"

#include <map>

namespace advisor {

// In samples, over all ranks.
struct RehearsedLength {
  std::string shown_by; // a trainer, or a line of the script
  std::optional<double> epochs;
  std::optional<double> in_all; // in place of the epochs
  std::optional<double> most_in_all;
  std::optional<double> most_in_epoch;
};

struct RehearsedJob {
  Rehearsal seen;
  ModelDescription model;
  int input_size = 0;                                     // the largest
  std::map<std::string, std::string, std::less<>> recipe; // the values, by each field's key
  std::optional<std::int64_t> samples;
  bool has_lengths = false;        // of many batches of text
  std::optional<TextSummary> text; // where its lengths vary
  RehearsedLength length;
  std::optional<std::int64_t> validation_samples;
  std::optional<int> kept_checkpoints;
  TextsByKey options;          // the counts and switches of its argument parser, by flag
  TextsByKey machines;         // the devices and nodes that its trainer is told to use
  bool is_one_process = false; // nothing in it joins other GPUs
  std::vector<Finding> findings;
};

} // namespace advisor
