#pragma once

// The model and how it is trained.

#include "advisor/workload/profile.hpp"
#include "command.hpp"

#include <map>

namespace advisor::cli {

struct ModelFlags {
  Text model;
  Text input_size;
  Text images;
  std::map<std::string_view, Text> recipe; // by each field's key
};

std::vector<FlagGroup> describe(ModelFlags& flags);

bool states(const ModelFlags& flags, std::string_view key);

// The model comes last, since tracing one takes seconds.
void apply_model_flags(const ModelFlags& flags, const Text& python,
                       std::optional<double> time_limit_s, bool has_data, Profile& profile);

} // namespace advisor::cli
