// torchtune 0.6.

#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::trainers {
namespace {

constexpr std::string_view tune_costly =
    "optimizer_in_bwd|quantizer|model.use_dora|model.apply_lora_to_output|model.*_trainable|"
    "model.image_size|resume_from_checkpoint|cudnn_deterministic_mode|device=cuda|"
    "dataset*.filter_fn|datasets.weight=1|layer_dropout|early_exit_loss|"
    "optimizer.offload_gradients|run_val_every_n_steps|save_every_n_steps|profiler.enabled";

constexpr std::string_view tune_harmless =
    "output_dir|seed|shuffle|tokenizer.*|checkpointer.*|ref_checkpointer|model.lora_*|dataset*.*|"
    "dataloader*|optimizer.*|loss.*|lr_scheduler|clip_grad_norm|metric_logger|log_*|profiler*|"
    "save_adapter_weights_only|custom_sharded_layers|low_cpu_ram|collate_fn|tensor_parallel_plan|"
    "memory_efficient_fsdp_wrap|enable_async_checkpointing|max_seq_length|ac_option|batch_size_val|"
    "data_parallel_*|fsdp.*|compile.*";

struct HubFamily {
  std::string_view module;
  std::string_view base; // with # for the billions of parameters
  std::string_view tuned;
};

constexpr auto hub_families = std::to_array<HubFamily>({
    {"code_llama2", "meta-llama/CodeLlama-#b-hf", "meta-llama/CodeLlama-#b-Instruct-hf"},
    {"llama2", "meta-llama/Llama-2-#b-hf", "meta-llama/Llama-2-#b-chat-hf"},
    {"llama3", "meta-llama/Meta-Llama-3-#B", "meta-llama/Meta-Llama-3-#B-Instruct"},
    {"llama3_1", "meta-llama/Llama-3.1-#B", "meta-llama/Llama-3.1-#B-Instruct"},
    {"llama3_2", "meta-llama/Llama-3.2-#B", "meta-llama/Llama-3.2-#B-Instruct"},
    {"llama3_2_vision", "meta-llama/Llama-3.2-#B-Vision",
     "meta-llama/Llama-3.2-#B-Vision-Instruct"},
    {"llama3_3", "meta-llama/Llama-3.3-#B-Instruct", "meta-llama/Llama-3.3-#B-Instruct"},
    {"gemma", "google/gemma-#b", "google/gemma-#b-it"},
    {"gemma2", "google/gemma-2-#b", "google/gemma-2-#b-it"},
    {"mistral", "mistralai/Mistral-#B-v0.1", "mistralai/Mistral-#B-Instruct-v0.2"},
    {"phi3", "microsoft/Phi-3-mini-4k-instruct", "microsoft/Phi-3-mini-4k-instruct"},
    {"phi4", "microsoft/phi-4", "microsoft/phi-4"},
    {"qwen2", "Qwen/Qwen2-#B", "Qwen/Qwen2-#B-Instruct"},
    {"qwen2_5", "Qwen/Qwen2.5-#B", "Qwen/Qwen2.5-#B-Instruct"},
    {"qwen3", "Qwen/Qwen3-#B-Base", "Qwen/Qwen3-#B"},
});

std::string last_part(const std::string& dotted) { return dotted.substr(dotted.rfind('.') + 1); }

// From a builder such as torchtune.models.qwen2_5.lora_qwen2_5_1_5b_instruct.
std::optional<std::string> hub_name_of(const std::string& component, const std::string& folder) {
  const std::string builder = last_part(component);
  const std::string module = last_part(component.substr(0, component.rfind('.')));
  const auto* family = std::ranges::find(hub_families, module, &HubFamily::module);
  const std::size_t at = builder.find(module + "_");
  if (family == hub_families.end() || at == std::string::npos) {
    return std::nullopt;
  }
  const std::string rest = builder.substr(at + module.size() + 1);
  const std::string size = replaced(rest.substr(0, rest.find('b')), "_", ".");
  if (!decimal_number(size) && rest != "mini") {
    return std::nullopt;
  }
  const bool is_tuned = matches(lower(folder + "/" + builder), "*instruct*|*-chat*|*-it/*");
  return replaced(std::string(is_tuned ? family->tuned : family->base), "#", size);
}

void read_tune_model(const Section& file, Reading& reading) {
  const Section model = file.section("model");
  const std::string component = model.word("_component_");
  const std::string folder = file.peek("checkpointer.checkpoint_dir");
  file.skip("checkpointer.checkpoint_dir");
  if (!reading.overrides.model) {
    const auto config = folder.empty() ? std::nullopt : locate(file, folder + "/config.json");
    reading.job.model = config ? config->string() : hub_name_of(component, folder);
    if (!reading.job.model) {
      model.fail("_component_", Finding{"trainer-builder-unknown"});
    }
  }
  const std::string builder = last_part(component);
  if (!matches(builder, "lora_*|qlora_*") && !model.has("lora_attn_modules")) {
    return;
  }
  reading.set("lora", lora_rank(model, "lora_rank", 8));
  Projections targets;
  if (model.is_on("apply_lora_to_mlp")) {
    targets = {Projection::gate, Projection::up, Projection::down};
  }
  for (const std::string& name : model.texts("lora_attn_modules")) {
    targets.insert(projections_named(name));
  }
  set_lora_targets(targets.empty() ? all_projections : targets, reading);
  if (model.flag("quantize_base").value_or(builder.starts_with("qlora_"))) {
    reading.set("quantize", Quantization::nf4);
  }
}

std::vector<TrainerDataset> tune_datasets(const Section& file, std::string_view keys,
                                          Reading& reading) {
  std::vector<TrainerDataset> all;
  for (const Section& entry : file.sections(keys)) {
    // Without a source, the builder has one of its own on the hub.
    all.push_back(
        read_dataset(entry, entry.text("source").value_or(last_part(entry.word("_component_")))));
    reading.turn_on("packing", entry.is_on("packed"));
  }
  return all;
}

void read_tune_optimizer(const Section& file, Reading& reading) {
  const Section optimizer = file.section("optimizer");
  std::string name = last_part(optimizer.text("_component_").value_or("AdamW"));
  if (name == "CPUOffloadOptimizer") {
    reading.offload({Offloaded::optimizer});
    name = "AdamW";
  }
  read_optimizer(optimizer.is_on("fused") && matches(name, "Adam|AdamW") ? "FusedAdam" : name,
                 reading);
}

void read_tune_memory(const Section& file, Reading& reading) {
  const std::string mode = file.word("ac_mode");
  if (file.is_on("enable_activation_checkpointing") || mode == "full") {
    reading.set("recompute", Recompute::full);
  } else if (mode == "selective") {
    reading.set("recompute", Recompute::selective);
    if (file.word("ac_option") != "op") { // a number of layers to step over
      file.name_unmodelled("ac_option");
    }
  }
  if (file.is_on("enable_activation_offloading")) {
    reading.offload({Offloaded::activations});
  }
  if (file.is_on("fsdp_cpu_offload|fsdp.cpu_offload")) {
    reading.offload({Offloaded::optimizer, Offloaded::parameters});
  }
  // Its recipes use several GPUs in no other way.
  const bool reshards =
      file.flag("fsdp_reshard_after_forward|fsdp.reshard_after_forward").value_or(true);
  const bool has_replicas = file.count("data_parallel_replicate_dim").value_or(1) > 1;
  reading.set("sharding", has_replicas ? Sharding::hsdp
                          : reshards   ? Sharding::fsdp
                                       : Sharding::zero2);
  reading.state_count(file, "tensor_parallel_dim", "tp");
  reading.state_count(file, "context_parallel_dim", "cp");
}

} // namespace

void read_torchtune(const Section& file, Reading& reading) {
  const std::string loss = last_part(file.word("loss._component_"));
  if (matches(loss, "ppo*|grpo*") || file.has("policy_model|grpo_samples")) {
    refuse_method(file.has("policy_model") || loss.starts_with("ppo") ? "PPO" : "GRPO");
  }
  if (file.has("teacher_model|kd_loss")) {
    refuse_method("distillation");
  }
  if (!file.has("optimizer|dataset|datasets|loss|epochs")) {
    throw InputError({"trainer-not-training", {{"file", file.path().string()}}, "train-config"});
  }
  set_plain_training(reading);
  set_no_parallelism(reading);
  reading.set("objective", matches(loss, "dpo*|rso*|ipo*") ? TrainingGoal::dpo : TrainingGoal::sft);
  if (loss.starts_with("simpo")) {
    price_as_dpo("SimPO", reading);
  }
  reading.set("fused_loss", matches(loss, "*chunked*|*linearcrossentropy*"));
  read_tune_model(file, reading);
  TrainerJob& job = reading.job;
  job.sequence_length = file.count("tokenizer.max_seq_len", 1, max_input_size);
  job.datasets = tune_datasets(file, "dataset|datasets", reading);
  reading.turn_on("packing", file.is_on("dataloader.packed"));
  file.name_unmodelled("dataset_val");
  job.epochs = file.number("epochs", 1e-6, most_epochs).value_or(1);
  job.steps_per_epoch = file.count("max_steps_per_epoch");
  // Each epoch's checkpoint stays.
  job.kept_checkpoints = static_cast<int>(std::min<double>(
      std::ceil(reading.overrides.epochs.value_or(*job.epochs)), max_kept_checkpoints));
  reading.state_count(file, "batch_size", "batch_size");
  reading.state_count(file, "gradient_accumulation_steps", "accumulation");
  const bool is_fp32 = matches(file.word("dtype", "fp32"), "fp32|float32");
  reading.numbers = {.products = is_fp32 ? NumberFormat::fp32 : NumberFormat::bf16,
                     .loads_16_bits = !is_fp32,
                     .never_upcasts = true,
                     .fp8 = file.is_on("enable_fp8_training")};
  reading.set("compile", file.kind("compile") == NodeKind::map
                             ? file.flag("compile.model").value_or(true)
                             : file.is_on("compile"));
  read_tune_optimizer(file, reading);
  read_tune_memory(file, reading);
  file.skip("profiler.output_dir"); // so that its keys are taken one by one
  file.name_other_keys({std::string(tune_costly), std::string(tune_harmless)});
}

} // namespace advisor::trainers
