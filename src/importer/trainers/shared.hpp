#pragma once

// What the trainers have from the libraries under them: transformers, PEFT, FSDP and bitsandbytes.

#include "references.hpp"

namespace advisor::trainers {

inline constexpr double most_epochs = 1e6;

// A trainer's file settles all of these, if only by leaving them off.
void set_plain_training(Reading& reading);
void set_no_parallelism(Reading& reading);

struct NearestOptimizer {
  Optimizer optimizer = Optimizer::adamw;
  bool is_exact = false;
};

// By the name of transformers, or by a class's name.
NearestOptimizer nearest_optimizer(const std::string& name);
void read_optimizer(const std::string& name, Reading& reading);

// `absent` are the targets where the file names none.
void read_lora_targets(const Section& file, std::string_view keys, Projections absent,
                       Reading& reading);
void set_lora_targets(Projections targets, Reading& reading);
void read_modules_to_save(const Section& file, std::string_view keys, Reading& reading);
int lora_rank(const Section& file, std::string_view keys, int absent);

// The keys of transformers, Accelerate and Axolotl, with or without "fsdp_". `options` are the
// words of the older `fsdp` key.
void read_fsdp(const Section& config, const std::vector<std::string>& options, Reading& reading);
void read_fsdp_keys(const Section& file, Reading& reading); // `fsdp` and `fsdp_config`
void read_mesh(const Section& mesh, const std::string& prefix, Reading& reading);
void read_deepspeed_key(const Section& file, const std::string& key, Reading& reading);

// Where the method generates text, or cannot be priced as one of our objectives.
[[noreturn]] void refuse_method(const std::string& method);
void price_as_dpo(const std::string& method, Reading& reading);

// transformers' TrainingArguments, with its defaults.
void read_training_arguments(const Section& file, Reading& reading);
void read_max_steps(const Section& file, Reading& reading);
void read_validation_schedule(const Section& file, std::string_view absent, Reading& reading);
OtherKeys with_training_arguments(const OtherKeys& own);

void read_axolotl(const Section& file, Reading& reading);
void read_llamafactory(const Section& file, Reading& reading);
void read_llamafactory_v1(const Section& file, Reading& reading);
void read_trl(const Section& file, Reading& reading);
void read_transformers(const Section& file, Reading& reading);
void read_torchtune(const Section& file, Reading& reading);
void read_accelerate(const Section& file, Reading& reading);
void read_deepspeed(const Section& file, Reading& reading);

// Once the trainer's file has been read.
void read_needs_to_start(Document& document, Reading& reading);

Sharding sharding_of_stage(int zero_stage);

} // namespace advisor::trainers
