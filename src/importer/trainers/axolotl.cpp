// Axolotl 0.19.

#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::trainers {
namespace {

constexpr std::string_view axolotl_costly =
    "unfrozen_parameters|freeze_mm_modules|lisa_n_layers|relora|relora_steps|qat|gptq|"
    "peft_use_dora|peft_layers_to_transform|peft_layer_replication|peft_trainable_token_indices|"
    "lora_target_parameters|lora_rank_pattern|mixlora_*|layer_offloading|selective_checkpointing|"
    "tiled_mlp|batch_flattening|dpo_padding_free|precompute_ref_log_probs|rl_adapter_ref_model|"
    "quantize_moe_experts|model_quantization_config|use_scattermoe|use_sonicmoe|use_kernels|"
    "use_dsv4_kernels|use_glm_dsa_kernels|use_onebitllms|expert_backend|nonexpert_quantization|"
    "experts_implementation=grouped_mm|llama4_linearized_experts|fused_attn_kernel|"
    "flash_attn_cross_entropy|flash_optimum|sage_attention|s2_attention|ple_cpu_offload|"
    "overrides_of_model_config|model_config|overrides_of_model_kwargs|model_kwargs|rope_scaling|"
    "image_size|min_sample_len|excess_length_strategy=truncate|dataset_exact_deduplication|"
    "dataset_shard_num|use_pose|do_causal_lm_eval|do_bench_eval|generate_samples|lm_eval_*|"
    "early_stopping_patience|save_steps|saves_per_epoch=1|diffusion*|llmcompressor|spectrum_*|"
    "num_labels|nvfp4_merge_aware|use_eaft|trainer_cls|*dataset*.weight=1|*dataset*.skip|"
    "eval_sequence_len|pad_to_multiple_of|dsv4_*|gemma4_*_nonexpert";

constexpr std::string_view axolotl_harmless =
    "*dataset*.*|dataset_*|push_dataset_to_hub|skip_prepare_dataset|shuffle_*|streaming*|strict|"
    "base_model_*|cls_model_config|model_type|type_of_model|revision_of_model|processor_*|"
    "tokenizer_*|*tokens|added_tokens_overrides|chat_template*|default_system_message|"
    "resize_token_embeddings_to_32x|*_embeddings|embeddings_skip_upcast|embedding_lr*|is_*_model|"
    "reinit_weights|auto_resume_from_checkpoints|lora_*|loraplus_*|peft|peft_*|relora_*|jagged_*|"
    "lisa_*|merge_*|qlora_sharded_model_loading|bnb_config_kwargs|gptq_*|sample_packing_*|"
    "eval_*|multipack_*|pretrain_*|pretraining_sample_concatenation|curriculum_sampling|"
    "train_on_inputs|cosine_*|eta_min|dion_*|qgalore_*|loss_watchdog_*|gc_*|save_*|"
    "dynamic_checkpoint|use_wandb|use_mlflow|*mlflow_*|use_comet|comet_*|use_tensorboard|"
    "use_otel_metrics|otel_*|use_trackio|*swanlab*|gradio_*|*profiler_*|use_ray|ray_*|"
    "resources_per_worker|device|device_map|max_memory|gpu_memory_limit|low_cpu_mem_usage|"
    "experimental_skip_move_to_device|ddp|world_size|*_attention|flex_attn_*|sdpa_varlen|"
    "gemma4_hybrid_attn_impl|flash_attn_*|ring_attn_func|heads_k_stride|tiled_mlp_*|fp8_*|"
    "fp32_norm*|torch_dtype|liger_*|cut_cross_entropy_*|chunked_cross_entropy_*|eaft_*|use_dft|"
    "expert_parallel_*|model_quantization_config_kwargs|rl_beta|dpo_*|*_alpha|simpo_gamma|kto_*|"
    "center_rewards_coefficient|max_prompt_len|max_packed_sequence_len|trl|vllm|quantization|"
    "export|image_resize_algorithm|role_boundaries|pose_*|bench_*|scaling_softmax*|"
    "num_generation_samples|torchdistx_path|axolotl_config_path|*capabilities|total_*";

// Some switches also take a word, which turns them on in a certain way.
bool is_on_in_some_way(const Section& file, std::string_view key, std::string_view words) {
  return matches(file.word(key), words) || file.is_on(key);
}

bool has_plugin(const Section& file, std::string_view pattern) {
  return std::ranges::any_of(file.texts("plugins"),
                             [&](const std::string& name) { return matches(name, pattern); });
}

void read_axolotl_objective(const Section& file, Reading& reading) {
  const std::string method = file.word("rl");
  reading.set("objective", method.empty() ? TrainingGoal::sft : TrainingGoal::dpo);
  if (file.is_on("kd_trainer")) {
    refuse_method("distillation");
  }
  if (file.is_on("process_reward_model")) {
    refuse_method("process_reward_model");
  }
  if (method == "ebft") {
    throw InputError({"generates-text", {{"method", method}}, "train-config"});
  }
  if (file.is_on("reward_model")) {
    price_as_dpo("reward_model", reading);
  } else if (matches(method, "orpo|simpo")) {
    price_as_dpo(method, reading);
  } else if (!method.empty() && !matches(method, "dpo|ipo")) {
    refuse_method(method);
  }
}

std::vector<TrainerDataset> axolotl_datasets(const Section& file, std::string_view keys) {
  if (file.kind(keys) == NodeKind::scalar) {
    return {dataset_at(file, file.text(keys).value_or(""))};
  }
  std::vector<TrainerDataset> all;
  for (const Section& entry : file.sections(keys)) {
    all.push_back(read_dataset(entry, entry.text("path").value_or("")));
    all.back().share /= entry.count("shards").value_or(1);
  }
  return all;
}

void read_axolotl_length(const Section& file, Reading& reading) {
  TrainerJob& job = reading.job;
  job.sequence_length = file.count("sequence_len", 1, max_input_size).value_or(512);
  job.datasets = axolotl_datasets(file, "pretraining_dataset|datasets");
  job.validation_sets = axolotl_datasets(file, "test_datasets");
  job.held_out = file.number("val_set_size", 0, 1e12).value_or(0);
  job.epochs = file.number("num_epochs", 1e-6, most_epochs).value_or(1);
  read_max_steps(file, reading);
  const double per_epoch = file.number("evals_per_epoch", 0, 1e6).value_or(0);
  if (job.held_out > 0 || !job.validation_sets.empty()) {
    read_validation_schedule(file, file.has("eval_steps") ? "steps" : "epoch", reading);
    job.validations_per_epoch = per_epoch > 0 ? per_epoch : job.validations_per_epoch;
  }
  file.skip("evaluation_strategy");
  const int limit = file.count("save_total_limit", 0, max_kept_checkpoints).value_or(0);
  job.kept_checkpoints = limit > 0 ? limit : 4;
  const bool packs = file.is_on("sample_packing");
  reading.set("packing", packs);
  reading.set("pad_to_length",
              file.flag("pad_to_sequence_len").value_or(packs || file.is_on("reward_model")));
}

void read_axolotl_batch(const Section& file, Reading& reading) {
  reading.set("batch_size", 1);
  reading.state_count(file, "micro_batch_size", "batch_size");
  reading.state_count(file, "gradient_accumulation_steps", "accumulation");
  // Despite its name it is one GPU's, over all the passes of a step.
  if (const auto batch = file.count("batch_size", 1, max_batch)) {
    reading.set("accumulation", std::max(*batch / file.count("micro_batch_size").value_or(1), 1));
  }
}

void read_axolotl_numbers(const Section& file, Reading& reading) {
  const bool fp16 = file.is_on("fp16|float16");
  const bool is_auto = file.word("bf16", "auto") == "auto";
  const bool bf16 =
      file.is_on("bfloat16") || (is_auto ? !fp16 : is_on_in_some_way(file, "bf16", "full"));
  // Sharding that only a flag asks for is exported as FSDP 2.
  const bool is_fsdp_2 =
      file.peek("fsdp_version|fsdp_config.fsdp_version") == "2" ||
      (reading.overrides.recipe.contains("sharding") && !file.has("fsdp|fsdp_config"));
  file.skip("float32");
  reading.numbers = {.products = bf16   ? NumberFormat::bf16
                                 : fp16 ? NumberFormat::fp16
                                        : NumberFormat::fp32,
                     .loads_16_bits = bf16 || fp16,
                     .fsdp_upcasts = !is_fsdp_2, // for which it replaces Accelerate's code
                     .fp8 = file.is_on("fp8"),
                     .tf32 = file.word("tf32", "auto") == "auto" || file.is_on("tf32")};
}

void read_axolotl_adapter(const Section& file, Reading& reading) {
  const std::string adapter = file.word("adapter");
  const bool in_4_bits = file.is_on("load_in_4bit");
  const bool in_8_bits = file.is_on("load_in_8bit");
  if (adapter.empty()) {
    if (in_4_bits || in_8_bits) {
      file.name_unmodelled(in_4_bits ? "load_in_4bit" : "load_in_8bit");
    }
    return;
  }
  if (!matches(adapter, "lora|qlora")) {
    file.name_unmodelled("adapter");
  }
  reading.set("lora", lora_rank(file, "lora_r", 8));
  if (file.is_on("lora_target_linear")) {
    set_lora_targets(all_projections, reading);
  } else {
    read_lora_targets(file, "lora_target_modules", {Projection::q, Projection::v}, reading);
  }
  read_modules_to_save(file, "lora_modules_to_save", reading);
  reading.set("quantize", in_4_bits || adapter == "qlora" ? Quantization::nf4
                          : in_8_bits                     ? Quantization::int8
                                                          : Quantization::none);
  // Its kernels after Unsloth's are on unless something stands in their way.
  const bool by_default =
      !file.has("lora_mlp_kernel|lora_qkv_kernel|lora_o_kernel|lora_embedding_kernel|rl") &&
      !in_8_bits && !file.is_on("trust_remote_code");
  if ((by_default || file.is_on("lora_mlp_kernel")) && reading.recipe().lora > 0) {
    reading.set("software", Software::liger);
  }
}

void read_axolotl_kernels(const Section& file, Reading& reading) {
  const bool liger_layers = file.is_on("liger_rope|liger_rms_norm|liger_layer_norm|liger_swiglu|"
                                       "liger_glu_activation");
  const bool liger_loss = file.is_on("liger_fused_linear_cross_entropy");
  const bool has_liger = has_plugin(file, "*LigerPlugin");
  const bool has_cut = has_plugin(file, "*CutCrossEntropyPlugin");
  const bool cuts = file.flag("cut_cross_entropy").value_or(has_cut);
  if (((liger_layers || liger_loss) && !has_liger) || (cuts && !has_cut)) {
    reading.warn({"trainer-plugin-missing",
                  {{"plugin", cuts && !has_cut ? "CutCrossEntropyPlugin" : "LigerPlugin"}}});
  }
  if (file.is_on("unsloth_lora_mlp|unsloth_rms_norm|unsloth_rope|flash_attn_rms_norm|"
                 "flash_attn_fuse_mlp") ||
      (has_liger && liger_layers)) {
    reading.set("software", Software::liger);
  }
  reading.set("fused_loss", file.is_on("chunked_cross_entropy|dpo_use_liger_kernel") ||
                                (has_liger && liger_loss) || (has_cut && cuts));
  for (const std::string& plugin : file.texts("plugins")) {
    if (!matches(plugin, "*LigerPlugin|*CutCrossEntropyPlugin|*ExpertParallelPlugin|*SwanLab*")) {
      file.name_unmodelled("plugins");
    }
  }
  reading.turn_on("compile", is_on_in_some_way(file, "torch_compile", "auto"));
  reading.turn_on("compile", file.is_on("deepcompile"));
  const bool is_eager = file.word("attn_implementation") == "eager";
  if (file.is_on("eager_attention") || is_eager) {
    reading.set("attention", Attention::plain);
  }
}

void read_axolotl_activations(const Section& file, Reading& reading) {
  const bool checkpoints = is_on_in_some_way(file, "gradient_checkpointing", "offload*|unsloth");
  const bool offloads =
      is_on_in_some_way(file, "activation_offloading", "legacy|disk|hidden_states");
  // Under adapters, offloading takes the place of recomputation. Otherwise it brings it along.
  if (offloads ? !file.has("adapter") || file.word("activation_offloading") == "hidden_states"
               : checkpoints) {
    reading.set("recompute", Recompute::full);
  }
  if (offloads || matches(file.word("gradient_checkpointing"), "offload*|unsloth")) {
    reading.offload({Offloaded::activations});
  }
  for (const std::string_view key : {"gradient_checkpointing", "activation_offloading"}) {
    if (file.word(key).ends_with("disk")) {
      file.name_unmodelled(key);
    }
  }
}

void read_axolotl_parallelism(const Section& file, Reading& reading) {
  set_no_parallelism(reading);
  reading.set("sharding", Sharding::ddp);
  reading.state_count(file, "tensor_parallel_size", "tp");
  reading.state_count(file, "context_parallel_size|sequence_parallel_degree", "cp");
  reading.state_count(file, "expert_parallel_size", "ep");
  const auto shards = file.count("dp_shard_size", 1, max_degree);
  const auto replicas = file.count("dp_replicate_size", 1, max_degree);
  if (shards > 1 && replicas > 1) {
    reading.set("sharding", Sharding::hsdp);
  }
  if (shards && replicas) {
    const Recipe recipe = reading.recipe();
    reading.gpus = static_cast<int>(
        std::min<double>(1.0 * *shards * *replicas * replica_gpus(recipe) * recipe.ep, max_batch));
  }
  if (file.is_on("use_ray")) {
    reading.gpus = file.count("ray_num_workers").value_or(1);
  }
  if (file.has("fsdp_config") && !file.has("fsdp")) {
    read_fsdp(file.section("fsdp_config"), {}, reading);
  }
  read_fsdp_keys(file, reading);
  read_deepspeed_key(file, "deepspeed", reading);
}

} // namespace

void read_axolotl(const Section& file, Reading& reading) {
  set_plain_training(reading);
  read_axolotl_objective(file, reading);
  read_model_name(file, "base_model", reading);
  read_axolotl_length(file, reading);
  read_axolotl_batch(file, reading);
  read_axolotl_numbers(file, reading);
  read_optimizer(file.word("optimizer", "adamw_torch_fused"), reading);
  read_axolotl_adapter(file, reading);
  read_axolotl_kernels(file, reading);
  read_axolotl_activations(file, reading);
  read_axolotl_parallelism(file, reading);
  file.name_other_keys(
      with_training_arguments({std::string(axolotl_costly), std::string(axolotl_harmless)}));
}

} // namespace advisor::trainers
