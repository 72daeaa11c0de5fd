#pragma once

// The model and how it is trained.

#include "advisor/workload/profile.hpp"
#include "command.hpp"

namespace advisor::cli {

struct ModelFlags {
  Text model;
  Text input_size;
  Text batch_size;
  Text global_batch;
  Text precision;
  Text layout;
  Text optimizer;
  bool checkpointing = false;
  bool no_checkpointing = false;
  Text sharding;
  Text lora;
  bool half_weights = false;
  Text attention;
  Text software;
};

FlagGroup describe(ModelFlags& flags);

// The model comes last, since tracing one takes seconds.
void apply_model_flags(const ModelFlags& flags, const Text& python,
                       std::optional<double> time_limit_s, Profile& profile);

} // namespace advisor::cli
