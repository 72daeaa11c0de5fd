// TRL 1.21, with the keys that earlier versions had.

#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor::trainers {
namespace {

constexpr std::string_view trl_costly =
    "use_dora|lora_target_parameters|padding_free|precompute_ref_log_probs|sync_ref_model|"
    "generate_during_eval|model_init_kwargs.*_config|force_use_ref_model|"
    "max_completion_length|pad_to_multiple_of=auto";

constexpr std::string_view trl_harmless =
    "env|config|dataset_*|datasets.*|streaming|ignore_bias_buffers|model_init_kwargs.*|lora_*|"
    "use_rslora|bnb_*|use_bnb_nested_quant|router_aux_loss_coef|chat_template*|truncation_mode|"
    "shuffle_dataset|packing_strategy|eval_packing|*_only_loss|loss_*|disable_dropout|beta|ld_"
    "alpha|"
    "f_*|label_smoothing|use_weighting|discopop_tau|ref_model_*|precompute_ref_batch_size|"
    "max_prompt_length|*_alpha|alpha|simpo_gamma|center_rewards_coefficient|is_encoder_decoder|"
    "padding_value|label_pad_token_id|use_logits_to_keep|*_adapter_name|reference_free|"
    "gradient_checkpointing_use_reentrant";

// The command, and not the file, names the trainer. But each trainer has keys of its own.
constexpr auto trl_methods = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"distillation", "teacher_model_name_or_path|teacher_model_init_kwargs|lmbda|seq_kd"},
    {"RLOO", "rloo_k|normalize_advantages|reward_clip_range"},
    {"PPO", "num_ppo_epochs|total_episodes|vf_coef|kl_coef|cliprange|sft_model_path"},
    {"Nash-MD", "mixture_coef"},
    {"online DPO", "missing_eos_penalty|judge|reward_model_path"},
    {"GRPO", "num_generations|reward_funcs|reward_model_name_or_path|reward_weights|use_vllm|"
             "vllm_mode|generation_batch_size|steps_per_generation|scale_rewards|temperature"},
    {"KTO", "desirable_weight|undesirable_weight"},
});

void read_trl_objective(const Section& file, Reading& reading) {
  for (const auto& [method, keys] : trl_methods) {
    if (file.mentions(keys)) {
      refuse_method(std::string(method));
    }
  }
  const std::string loss = lower(join(file.texts("loss_type"), ","));
  const bool is_sft = matches(loss, "nll|dft|chunked_nll") ||
                      file.mentions("packing|dataset_text_field|completion_only_loss|"
                                    "assistant_only_loss|packing_strategy|max_seq_length");
  if (loss == "kto" || matches(loss, "*grpo|dapo|bnpo|cispo")) {
    refuse_method(loss == "kto" ? "KTO" : "GRPO");
  }
  if (file.mentions("center_rewards_coefficient")) {
    price_as_dpo("reward_model", reading);
  } else if (file.mentions("cpo_alpha|simpo_gamma") || loss == "simpo") {
    price_as_dpo("CPO", reading);
  } else if (is_sft) {
    reading.set("objective", TrainingGoal::sft);
  } else if (!loss.empty() || file.mentions("beta|precompute_ref_log_probs|max_prompt_length")) {
    reading.set("objective", TrainingGoal::dpo);
  } else if (!reading.overrides.recipe.contains("objective")) {
    reading.warn({"trainer-objective-open", {}, "objective", Severity::note});
  }
}

void read_trl_data(const Section& file, Reading& reading) {
  TrainerJob& job = reading.job;
  for (const Section& entry : file.sections("datasets")) {
    job.datasets.push_back(read_dataset(entry, entry.text("path|id").value_or("")));
    entry.name_unmodelled("fraction|weight");
  }
  if (const auto name = file.text("dataset_name"); name && job.datasets.empty()) {
    job.datasets.push_back(dataset_at(file, *name));
    read_slice(file, "dataset_train_split", job.datasets.back());
  }
  job.held_out = file.number("test_split_size", 0, 1e12).value_or(0);
  if (job.validations_per_epoch > 0 && job.held_out == 0) {
    job.validation_sets.push_back({.why_uncounted = Finding{"trainer-test-split"}});
  }
  // Null lifts the limit.
  constexpr std::string_view length = "max_length|max_seq_length";
  job.sequence_length = file.mentions(length) ? file.count(length, 1, max_input_size) : 1024;
}

void read_trl_model(const Section& file, Reading& reading) {
  read_model_name(file, "model_name_or_path", reading);
  const std::string dtype = file.word(
      "model_init_kwargs.dtype|model_init_kwargs.torch_dtype|dtype|torch_dtype", "float32");
  NumberChoices& numbers = reading.numbers;
  numbers.loads_32_bits = dtype.ends_with("float32");
  numbers.loads_16_bits = !numbers.loads_32_bits;
  if (numbers.is_default && (!file.has("bf16") || numbers.loads_16_bits)) {
    numbers.products = NumberFormat::bf16;
  }
  if (file.word("model_init_kwargs.attn_implementation|attn_implementation") == "eager") {
    reading.set("attention", Attention::plain);
  }
  const bool in_4_bits = file.is_on("load_in_4bit");
  const bool in_8_bits = file.is_on("load_in_8bit");
  if (file.is_on("use_peft")) {
    reading.set("lora", lora_rank(file, "lora_r", 16));
    read_lora_targets(file, "lora_target_modules", {Projection::q, Projection::v}, reading);
    read_modules_to_save(file, "lora_modules_to_save", reading);
    reading.set("quantize", in_4_bits   ? Quantization::nf4
                            : in_8_bits ? Quantization::int8
                                        : Quantization::none);
  } else if (in_4_bits || in_8_bits) {
    file.name_unmodelled(in_4_bits ? "load_in_4bit" : "load_in_8bit");
  }
}

} // namespace

void read_trl(const Section& file, Reading& reading) {
  read_trl_objective(file, reading);
  read_training_arguments(file, reading);
  read_trl_model(file, reading);
  read_trl_data(file, reading);
  if (!file.has("gradient_checkpointing|activation_checkpointing")) {
    reading.set("recompute", Recompute::full);
  }
  // Its own head never builds the logits, unless they are to be smoothed.
  reading.set("fused_loss", file.number("label_smoothing_factor", 0, 1).value_or(0) == 0);
  reading.set("packing", file.is_on("packing"));
  if (file.is_on("activation_offloading")) {
    reading.offload({Offloaded::activations});
  }
  file.name_other_keys(
      with_training_arguments({std::string(trl_costly), std::string(trl_harmless)}));
}

} // namespace advisor::trainers
