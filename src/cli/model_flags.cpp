#include "model_flags.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/units.hpp"
#include "advisor/importer/importer.hpp"

namespace advisor::cli {
namespace {

void set_count(std::optional<int>& target, const Text& text, std::string_view flag, int most) {
  if (text) {
    target = static_cast<int>(parse_count(*text, flag, 1, most));
  }
}

template <class Enum> void set_name(Enum& target, const Text& text, std::string_view flag) {
  target = text ? parse_name<Enum>(*text, flag) : target;
}

void apply_training_flags(const ModelFlags& flags, Training& training) {
  if (flags.optimizer) {
    training.optimizer = parse_name<Optimizer>(*flags.optimizer, "--optimizer");
  }
  if (flags.lora) {
    training.lora_rank = static_cast<int>(parse_count(*flags.lora, "--lora", 0, max_lora_rank));
  }
  training.checkpointing =
      (training.checkpointing || flags.checkpointing) && !flags.no_checkpointing;
  training.half_weights = training.half_weights || flags.half_weights;
  set_name(training.sharding, flags.sharding, "--sharding");
  set_name(training.attention, flags.attention, "--attention");
  set_name(training.software, flags.software, "--software");
}

} // namespace

FlagGroup describe(ModelFlags& flags) {
  return {
      "Model",
      {{"--model", "M", "A shipped name, FILE.onnx, config.json, timm:NAME or FILE.py:FUNC",
        &flags.model},
       {"--input-size", "N", "Image side or sequence length; default: the model's",
        &flags.input_size},
       {"--batch-size", "N", "Per GPU; default: the model's customary one", &flags.batch_size},
       {"--global-batch", "N", "Fixed overall, with accumulation as needed", &flags.global_batch},
       {"--precision", "P",
        "fp32, tf32, amp or bf16; default: amp, or bf16 for a model saved in it", &flags.precision},
       {"--layout", "L", "nchw (default) or nhwc", &flags.layout},
       {"--optimizer", "O", "sgd, adam, adamw, lamb, rmsprop, lion, adam8bit or adafactor",
        &flags.optimizer},
       {"--activation-checkpointing", "", "Recompute each block in the backward pass",
        &flags.checkpointing},
       {"--no-activation-checkpointing", "", "Undo that in a saved profile",
        &flags.no_checkpointing},
       {"--sharding", "S", "ddp (default) or fsdp", &flags.sharding},
       {"--lora", "RANK", "Train adapters on the blocks' linear layers; 0 trains it all",
        &flags.lora},
       {"--half-weights", "", "The model is in 16 bits, as under DeepSpeed or apex O2",
        &flags.half_weights},
       {"--attention", "A", "fused (default) or plain", &flags.attention},
       {"--software", "S", "pytorch-2 (default), pytorch-1 or tensorflow-1", &flags.software}}};
}

void apply_model_flags(const ModelFlags& flags, const Text& python,
                       std::optional<double> time_limit_s, Profile& profile) {
  set_count(profile.input_size, flags.input_size, "--input-size", max_input_size);
  set_count(profile.batch_per_gpu, flags.batch_size, "--batch-size", max_batch);
  set_count(profile.global_batch, flags.global_batch, "--global-batch", max_batch);
  set_name(profile.precision, flags.precision, "--precision");
  set_name(profile.layout, flags.layout, "--layout");
  apply_training_flags(flags, profile.training);
  if (flags.model) {
    ImportOptions options{data_directory() / "profiles", profile.input_size};
    options.python = python.value_or(options.python);
    options.time_limit_s = time_limit_s.value_or(options.time_limit_s);
    const bool was_bf16 = profile.model && profile.model->saved_in == Precision::bf16;
    profile.model = import_model(*flags.model, options);
    // Weights that were trained in bfloat16 often overflow in float16.
    if (!flags.precision && !was_bf16 && profile.precision == Precision::amp) {
      profile.precision = profile.model->saved_in.value_or(Precision::amp);
    }
  }
}

} // namespace advisor::cli
