// The second layout of LLaMA-Factory 0.9.5, which USE_V1 turns on.

#include "shared.hpp"

namespace advisor::trainers {
namespace {

// The key names data, or a YAML file that lists it.
std::vector<TrainerDataset> v1_datasets(const Section& file, Reading& reading) {
  const std::string name = file.text("train_dataset").value_or("");
  const auto list = matches(name, "*.yaml") ? locate(file, name) : std::nullopt;
  if (!list) {
    return {dataset_at(file, name)};
  }
  std::vector<TrainerDataset> all;
  for (const Section& entry : Section(reading.open(*list)).members()) {
    all.push_back(dataset_at(entry, entry.text("path").value_or("")));
    limit_rows(all.back(), entry.count("size"));
    entry.name_unmodelled("weight");
  }
  return all;
}

void read_v1_adapter(const Section& file, Reading& reading) {
  const Section peft = file.section("peft_config");
  const std::string type = peft.word("name");
  if (type != "lora") {
    if (!type.empty()) {
      reading.warn({"trainer-tuning-approximated", {{"type", type}, {"as_lora", false}}});
    }
    return;
  }
  reading.set("lora", lora_rank(peft, "r", 8));
  read_lora_targets(peft, "target_modules", all_projections, reading);
  read_modules_to_save(peft, "modules_to_save", reading);
  if (const auto bits = file.count("quant_config.quantization_bit", 1, 8)) {
    reading.set("quantize", *bits > 4 ? Quantization::int8 : Quantization::nf4);
  }
}

} // namespace

void read_llamafactory_v1(const Section& file, Reading& reading) {
  if (!file.has("train_dataset")) {
    throw InputError({"trainer-not-training", {{"file", file.path().string()}}, "train-config"});
  }
  set_plain_training(reading);
  set_no_parallelism(reading);
  read_model_name(file, "model", reading);
  TrainerJob& job = reading.job;
  job.sequence_length = file.count("cutoff_len", 1, max_input_size).value_or(2048);
  job.datasets = v1_datasets(file, reading);
  job.epochs = file.number("num_train_epochs", 1e-6, most_epochs).value_or(3);
  job.kept_checkpoints = file.count("save_total_limit", 1, max_kept_checkpoints);
  read_max_steps(file, reading);
  reading.set("batch_size", 1);
  reading.state_count(file, "micro_batch_size", "batch_size");
  reading.state_count(file, "global_batch_size", "global_batch");
  reading.set("optimizer", Optimizer::adamw);
  reading.set("objective", TrainingGoal::sft);
  reading.numbers.products =
      file.flag("bf16").value_or(true) ? NumberFormat::bf16 : NumberFormat::fp32;
  if (file.flag("enable_activation_checkpointing").value_or(true)) {
    reading.set("recompute", Recompute::full);
  }
  if (matches(file.word("flash_attn"), "eager|disabled")) {
    reading.set("attention", Attention::plain);
  }
  if (file.word("kernel_config.name") == "liger_kernel") {
    reading.set("software", Software::liger);
  }
  read_v1_adapter(file, reading);
  const Section spread = file.section("dist_config");
  reading.set("sharding", spread.word("name") == "fsdp2" ? Sharding::fsdp : Sharding::ddp);
  reading.state_count(spread, "cp_size", "cp");
  read_deepspeed_key(spread, "config_file", reading);
  file.name_other_keys(with_training_arguments(
      {"batching_strategy=normal|optim_config|model_class=llm|eval_dataset|peft_config.use_dora|"
       "save_steps|save_epochs=1",
       "template|init_config|peft_config.*|kernel_config.*|quant_config.*|dist_config.cp_mode|"
       "dist_config.dcp_path|batching_workers|save_ckpt_as_hf|sample_backend|max_new_tokens"}));
}

} // namespace advisor::trainers
