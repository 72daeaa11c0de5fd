// transformers 5.27, with the keys that version 4 had.

#include "shared.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::trainers {
namespace {

constexpr std::string_view costly_arguments =
    "auto_find_batch_size|group_by_length|train_sampling_strategy=random|label_smoothing_factor|"
    "full_determinism|torch_empty_cache_steps|use_cpu|no_cuda|use_mps_device|use_ipex|"
    "predict_with_generate|optim_target_modules|eval_on_start|tpu_num_cores|"
    "resume_from_checkpoint|*_checkpointing_kwargs.every_n_layers=1";

constexpr std::string_view harmless_arguments =
    "output_dir|overwrite_output_dir|learning_rate|lr_*|warmup_*|weight_decay|adam_*|optim_args|"
    "max_grad_norm|average_tokens_across_devices|*_full_eval|use_cache|neftune_noise_alpha|log_*|"
    "logging_*|include_*|disable_tqdm|report_to|run_name|project|trackio_*|wandb_*|swanlab_*|"
    "eval_delay|eval_do_concat_batches|eval_use_gather_object|eval_accumulation_steps|"
    "per_*_eval_batch_size|prediction_loss_only|batch_eval_metrics|save_only_model|"
    "save_on_each_node|save_safetensors|enable_jit_checkpoint|push_to_hub*|hub_*|*_token|token|"
    "load_best_model_at_end|metric_for_best_model|greater_is_better|ignore_data_skip|"
    "restore_callback_states_from_checkpoint|seed|data_seed|accelerator_config*|dataloader_*|"
    "remove_unused_columns|label_names|length_column_name|ddp_*|debug|skip_memory_metrics|do_train|"
    "do_eval|do_predict|local_rank|*_checkpointing_kwargs*|liger_kernel_config*|fp16_opt_level|"
    "fp16_backend|half_precision_backend|past_index|ray_scope|mp_parameters|jit_mode_eval|"
    "tpu_metrics_debug|use_legacy_prediction_loop|fsdp_*|_n_gpu|trust_remote_code|model_revision|"
    "cache_dir|torch_compile_*|sortish_sampler|generation_*";

void read_argument_numbers(const Section& file, Reading& reading) {
  const bool bf16 = file.is_on("bf16");
  const bool fp16 = file.is_on("fp16");
  if (bf16 && fp16) {
    file.fail("fp16", Finding{"trainer-two-precisions"});
  }
  reading.numbers.products = bf16   ? NumberFormat::bf16
                             : fp16 ? NumberFormat::fp16
                                    : NumberFormat::fp32;
  reading.numbers.is_default = !bf16 && !fp16;
  reading.numbers.tf32 = file.is_on("tf32");
}

// With no limit every checkpoint stays, and their number is known only in some cases.
void read_saves(const Section& file, Reading& reading) {
  TrainerJob& job = reading.job;
  const std::string strategy = file.word("save_strategy", "steps");
  const double every = file.number("save_steps", 0, 1e18).value_or(500);
  std::optional<double> saves;
  if (!truth_of(strategy).value_or(true)) {
    saves = 1;
  } else if (strategy == "epoch") {
    saves = job.steps ? std::nullopt : job.epochs;
  } else if (every > 0 && (every < 1 || job.steps)) {
    saves = every < 1 ? 1 / every : static_cast<double>(job.steps.value_or(0)) / every;
  }
  if (strategy == "steps" && every != 500) {
    file.name_unmodelled("save_steps");
  }
  if (const int limit = file.count("save_total_limit", -1).value_or(0); limit > 0) {
    saves = std::min<double>(saves.value_or(limit), limit);
  }
  if (saves) {
    job.kept_checkpoints =
        static_cast<int>(std::min<double>(std::ceil(*saves), max_kept_checkpoints));
  }
}

} // namespace

void read_max_steps(const Section& file, Reading& reading) {
  if (const int steps = file.count("max_steps", -1).value_or(0); steps > 0) {
    reading.job.steps = steps;
  }
}

void read_validation_schedule(const Section& file, std::string_view absent, Reading& reading) {
  const std::string strategy = file.word("eval_strategy|evaluation_strategy", absent);
  const double every = file.number("eval_steps", 0, 1e18).value_or(0);
  TrainerJob& job = reading.job;
  job.validations_per_epoch = truth_of(strategy).value_or(true) ? 1 : 0;
  if (strategy == "steps" && every >= 1e-6 && every < 1 && !job.steps) { // a share of the run
    job.validations_per_epoch = 1 / every / job.epochs.value_or(1);
  } else if (strategy == "steps") {
    file.name_unmodelled(file.has("eval_steps") ? "eval_steps" : "eval_strategy");
  }
}

void read_deepspeed_key(const Section& file, const std::string& key, Reading& reading) {
  if (file.has(key) && truth_of(file.peek(key)).value_or(true)) {
    reading.deepspeed_key.emplace(file, key);
    reading.uses_deepspeed = true;
  }
  file.skip(key);
}

void read_training_arguments(const Section& file, Reading& reading) {
  set_plain_training(reading);
  reading.set("batch_size", 8);
  reading.state_count(file, "per_device_train_batch_size|per_gpu_train_batch_size", "batch_size");
  reading.state_count(file, "gradient_accumulation_steps", "accumulation");
  reading.job.epochs = file.number("num_train_epochs", 1e-6, most_epochs).value_or(3);
  read_max_steps(file, reading);
  read_argument_numbers(file, reading);
  read_optimizer(file.is_on("adafactor") ? "adafactor" : file.word("optim", "adamw_torch_fused"),
                 reading);
  if (file.is_on("gradient_checkpointing|activation_checkpointing")) {
    reading.set("recompute", Recompute::full);
  }
  if (file.is_on("gradient_checkpointing_kwargs.offload|activation_checkpointing_kwargs.offload")) {
    reading.offload({Offloaded::activations});
  }
  reading.turn_on("compile", file.is_on("torch_compile") ||
                                 file.has("torch_compile_backend|torch_compile_mode"));
  if (file.is_on("use_liger_kernel|use_liger")) {
    reading.set("software", Software::liger);
    reading.set("fused_loss",
                file.flag("liger_kernel_config.fused_linear_cross_entropy").value_or(true));
  }
  read_mesh(file.section("parallelism_config"), "", reading);
  read_fsdp_keys(file, reading);
  read_deepspeed_key(file, "deepspeed", reading);
  read_validation_schedule(file, "no", reading);
  read_saves(file, reading);
}

OtherKeys with_training_arguments(const OtherKeys& own) {
  return {own.costly + "|" + std::string(costly_arguments),
          own.harmless + "|" + std::string(harmless_arguments)};
}

void read_transformers(const Section& file, Reading& reading) {
  read_training_arguments(file, reading);
  // The script that takes these arguments decides the rest.
  for (const std::string_view field :
       {"lora", "train_embeddings", "quantize", "attention", "packing", "pad_to_length"}) {
    reading.leave_open(field);
  }
  file.name_other_keys(with_training_arguments({}));
}

} // namespace advisor::trainers
