// Each trainer's keys for a plan's settings, at the versions that `importer/trainers` reads.

#include "settings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

using Dialects = EnumSet<Dialect>;
constexpr Dialects in_axolotl = {Dialect::axolotl};
constexpr Dialects in_trl = {Dialect::trl};
constexpr Dialects in_factory = {Dialect::llamafactory};
constexpr Dialects in_factory_v1 = {Dialect::llamafactory_v1};
constexpr Dialects in_tune = {Dialect::torchtune};
constexpr Dialects in_yolo = {Dialect::ultralytics};
constexpr Dialects in_deepspeed = {Dialect::deepspeed};
constexpr Dialects in_trainer = {Dialect::transformers, Dialect::trl, Dialect::llamafactory};
constexpr Dialects on_transformers = {Dialect::transformers, Dialect::trl, Dialect::llamafactory,
                                      Dialect::axolotl};

struct Spelling {
  Dialects dialects;
  std::string_view setting; // a key, or key=value
  // Each is key=JSON, with ; between them. # is the value, and the other marks are in `filled`.
  std::string_view entries;
};

constexpr std::string_view zero1_settings =
    R"(fsdp=null;fsdp_config=null;deepspeed={"zero_optimization":{"stage":1},)"
    R"("bf16":{"enabled":"auto"},"fp16":{"enabled":"auto"},"gradient_clipping":"auto",)"
    R"("train_batch_size":"auto","train_micro_batch_size_per_gpu":"auto",)"
    R"("gradient_accumulation_steps":"auto"})";

// The first that fits counts.
constexpr auto spellings_of_settings = std::to_array<Spelling>({
    {in_trainer, "batch_size", "per_device_train_batch_size=#"},
    {in_axolotl, "batch_size", "micro_batch_size=#;batch_size=null"},
    {in_factory_v1, "batch_size", "micro_batch_size=#"},
    {in_tune, "batch_size", "batch_size=#"},
    {in_yolo, "batch_size", R"(batch=<pass>;device="<devices>")"},
    {in_deepspeed, "batch_size", "train_micro_batch_size_per_gpu=#;train_batch_size=<global>"},
    {on_transformers, "accumulation", "gradient_accumulation_steps=#"},
    {in_tune, "accumulation=1", "gradient_accumulation_steps=1"},
    {in_tune, "accumulation", "gradient_accumulation_steps=#;optimizer_in_bwd=false"},
    {in_deepspeed, "accumulation", "gradient_accumulation_steps=#"},
    {in_factory_v1, "accumulation", "global_batch_size=<global>"},
    {in_yolo, "accumulation", "nbs=<global>"},
    {on_transformers, "workers", "dataloader_num_workers=#"},
    {in_yolo, "workers", "workers=#"},

    {in_trainer, "epochs", "num_train_epochs=#;max_steps=-1"},
    {in_factory_v1, "epochs", "num_train_epochs=#;max_steps=null"},
    {in_axolotl, "epochs", "num_epochs=#;max_steps=null"},
    {{Dialect::torchtune, Dialect::ultralytics}, "epochs", "epochs=#"},
    {on_transformers, "steps", "max_steps=#"},
    {in_factory_v1, "steps", "max_steps=#"},
    {in_tune, "steps", "max_steps_per_epoch=#"},
    {on_transformers, "warmup_steps", "warmup_steps=#"},
    {in_tune, "warmup_steps", "lr_scheduler.num_warmup_steps=#"},
    {in_axolotl, "input_size", "sequence_len=#"},
    {in_trl, "input_size", "max_length=#;max_seq_length=null"},
    {{Dialect::llamafactory, Dialect::llamafactory_v1}, "input_size", "cutoff_len=#"},
    {in_tune, "input_size", "tokenizer.max_seq_len=#"},
    {in_yolo, "input_size", "imgsz=#"},

    {on_transformers, "keep_checkpoints", "save_total_limit=#"},
    {in_factory_v1, "keep_checkpoints", "save_total_limit=#"},
    {in_trainer, "checkpoint_share", R"(save_strategy="steps";save_steps=#)"},
    {in_axolotl, "checkpoint_share", R"(save_strategy="steps";save_steps=#;saves_per_epoch=null)"},
    {in_axolotl, "resume", "auto_resume_from_checkpoints=true"},
    {in_factory, "resume", "overwrite_output_dir=null"},
    {on_transformers, "output", "output_dir=#"},
    {{Dialect::llamafactory_v1, Dialect::torchtune}, "output", "output_dir=#"},

    {in_factory, "recompute=none",
     "disable_gradient_checkpointing=true;gradient_checkpointing=null"},
    {in_factory, "recompute=full", "disable_gradient_checkpointing=false"},
    {on_transformers, "recompute=none",
     "gradient_checkpointing=false;activation_checkpointing=null"},
    {on_transformers, "recompute=full",
     "gradient_checkpointing=true;activation_checkpointing=null"},
    {in_factory_v1, "recompute=none", "enable_activation_checkpointing=false"},
    {in_factory_v1, "recompute=full", "enable_activation_checkpointing=true"},
    {in_tune, "recompute=none", "enable_activation_checkpointing=false;ac_mode=null"},
    {in_tune, "recompute=full", "enable_activation_checkpointing=true;ac_mode=null"},

    {on_transformers, "sharding=ddp", "fsdp=null;fsdp_config=null;deepspeed=null"},
    {on_transformers, "sharding=zero1", zero1_settings},
    {in_trainer, "sharding=zero2", R"(fsdp="shard_grad_op auto_wrap";fsdp_config=null)"},
    {in_trainer, "sharding=fsdp", R"(fsdp="full_shard auto_wrap";fsdp_config=null)"},
    {in_trainer, "sharding=hsdp", R"(fsdp="hybrid_shard auto_wrap";fsdp_config={"version":1})"},
    {in_axolotl, "sharding=zero2",
     R"(fsdp=null;fsdp_version=2;fsdp_config={"auto_wrap_policy":"TRANSFORMER_BASED_WRAP",)"
     R"("reshard_after_forward":false})"},
    {in_axolotl, "sharding=fsdp",
     R"(fsdp=null;fsdp_version=2;fsdp_config={"auto_wrap_policy":"TRANSFORMER_BASED_WRAP",)"
     R"("reshard_after_forward":true})"},
    {in_axolotl, "sharding=hsdp",
     R"(fsdp=null;fsdp_version=2;fsdp_config={"auto_wrap_policy":"TRANSFORMER_BASED_WRAP",)"
     R"("reshard_after_forward":true};dp_shard_size=<gpus>;dp_replicate_size=<nodes>)"},
    {in_factory_v1, "sharding=ddp", "dist_config=null"},
    {in_factory_v1, "sharding=fsdp", R"(dist_config={"name":"fsdp2"})"},
    {in_tune, "sharding=zero2", "fsdp_reshard_after_forward=false"},
    {in_tune, "sharding=fsdp", "fsdp_reshard_after_forward=true"},
    {in_deepspeed, "sharding=ddp", "zero_optimization.stage=0"},
    {in_deepspeed, "sharding=zero1", "zero_optimization.stage=1"},
    {in_deepspeed, "sharding=zero2", "zero_optimization.stage=2"},
    {in_deepspeed, "sharding=fsdp", "zero_optimization.stage=3"},
    {in_axolotl, "tp", "tensor_parallel_size=#"},
    {in_axolotl, "cp", "context_parallel_size=#"},
    {in_tune, "tp", "tensor_parallel_dim=#"},

    {{Dialect::axolotl, Dialect::trl}, "offload=activations", "activation_offloading=true"},
    {in_factory, "offload=activations", "use_unsloth_gc=true"},
    {in_tune, "offload=activations", "enable_activation_offloading=true"},
    {in_trainer, "offload=optimizer,parameters", "fsdp_config.cpu_offload=true"},
    {in_axolotl, "offload=optimizer,parameters", "fsdp_config.offload_params=true"},
    {in_tune, "offload=optimizer,parameters", "fsdp_cpu_offload=true"},
    {in_deepspeed, "offload=optimizer", R"(zero_optimization.offload_optimizer.device="cpu")"},
    {in_deepspeed, "offload=optimizer,parameters",
     R"(zero_optimization.offload_optimizer.device="cpu";)"
     R"(zero_optimization.offload_param.device="cpu")"},

    {on_transformers, "compile", "torch_compile=#"},
    {{Dialect::torchtune, Dialect::ultralytics}, "compile", "compile=#"},
    {in_trl, "fused_loss=true", ""},
    {{Dialect::transformers}, "fused_loss=true", "use_liger_kernel=true"},
    {in_factory, "fused_loss=true", "enable_liger_kernel=true"},
    {in_axolotl, "fused_loss=true", "chunked_cross_entropy=true;liger_cross_entropy=null"},
    {in_tune, "fused_loss=true",
     R"(loss={"_component_":"torchtune.modules.loss.CEWithChunkedOutputLoss"})"},
    {in_axolotl, "packing", "sample_packing=#"},
    {{Dialect::trl, Dialect::llamafactory}, "packing", "packing=#"},
    {in_tune, "packing", "dataset.packed=#"},
    {in_axolotl, "pad_to_length", "pad_to_sequence_len=#"},

    {in_axolotl, "lora=0", "adapter=null;load_in_4bit=null;load_in_8bit=null"},
    {in_trl, "lora=0", "use_peft=false;load_in_4bit=null;load_in_8bit=null"},
    {in_factory, "lora=0", R"(finetuning_type="full";quantization_bit=null)"},
    {in_axolotl, "lora", R"(adapter="<adapter>";lora_r=#)"},
    {in_trl, "lora", "use_peft=true;lora_r=#"},
    {in_factory, "lora", R"(finetuning_type="lora";lora_rank=#)"},
    {in_axolotl, "lora_targets", R"(lora_target_linear=null;lora_target_modules=[<layers>])"},
    {in_trl, "lora_targets", "lora_target_modules=[<layers>]"},
    {in_factory, "lora_targets", R"(lora_target="<layer-list>")"},
    {in_axolotl, "quantize=none", R"(adapter="lora";load_in_4bit=false;load_in_8bit=false)"},
    {in_axolotl, "quantize=nf4", R"(adapter="qlora";load_in_4bit=true;load_in_8bit=false)"},
    {in_axolotl, "quantize=int8", R"(adapter="lora";load_in_4bit=false;load_in_8bit=true)"},
    {in_trl, "quantize=none", "load_in_4bit=false;load_in_8bit=false"},
    {in_trl, "quantize=nf4", "load_in_4bit=true;load_in_8bit=false"},
    {in_trl, "quantize=int8", "load_in_4bit=false;load_in_8bit=true"},
    {in_factory, "quantize=none", "quantization_bit=null"},
    {in_factory, "quantize=nf4", "quantization_bit=4"},
    {in_factory, "quantize=int8", "quantization_bit=8"},
    {in_tune, "quantize=nf4", "model.quantize_base=true"},

    {in_trainer, "precision=bf16", "bf16=true;fp16=false;pure_bf16=null"},
    {in_trainer, "precision=amp", "bf16=false;fp16=true;pure_bf16=null"},
    {in_trl, "precision=bf16-true", R"(bf16=true;fp16=false;dtype="bfloat16")"},
    {in_factory, "precision=bf16-true", "pure_bf16=true;bf16=false;fp16=false"},
    {in_axolotl, "precision=fp8", "fp8=true"},
    {on_transformers, "optimizer=adamw", R"(optim="adamw_torch")"},
    {on_transformers, "optimizer=adamw-fused", R"(optim="adamw_torch_fused")"},
    {on_transformers, "optimizer=adam8bit", R"(optim="adamw_bnb_8bit")"},
    {on_transformers, "optimizer=adafactor", R"(optim="adafactor")"},
    {in_trl, "objective", ""}, // its command says that
});

std::string filled(std::string text, const JobSetting& setting, const Candidate& row) {
  std::vector<std::string> devices(static_cast<std::size_t>(row.gpus_per_node));
  for (std::size_t i = 0; i < devices.size(); ++i) {
    devices[i] = std::to_string(i);
  }
  std::vector<std::string> layers = split(setting.value, ',');
  for (std::string& layer : layers) {
    layer += "_proj";
  }
  for (const auto& [mark, with] : std::to_array<std::pair<const char*, std::string>>(
           {{"<pass>", std::to_string(std::int64_t{row.batch_per_gpu} * row.gpus_per_node)},
            {"<global>", std::to_string(global_batch_of(row))},
            {"<gpus>", std::to_string(row.gpus_per_node)},
            {"<nodes>", std::to_string(row.nodes)},
            {"<devices>", join(devices, ",")},
            {"<adapter>", row.recipe.quantize == Quantization::nf4 ? "qlora" : "lora"},
            {"<layers>", '"' + join(layers, R"(",")") + '"'},
            {"<layer-list>", join(layers, ",")},
            {"#", setting.value}})) {
    text = replaced(std::move(text), mark, with);
  }
  return text;
}

} // namespace

std::optional<Entries> entries_for(Dialect dialect, const JobSetting& setting,
                                   const Candidate& row) {
  const auto* found = std::ranges::find_if(spellings_of_settings, [&](const Spelling& each) {
    return each.dialects.contains(dialect) &&
           (each.setting == setting.key || each.setting == setting.key + "=" + setting.value);
  });
  if (found == spellings_of_settings.end()) {
    return std::nullopt;
  }
  Entries entries;
  for (const std::string& entry : split(found->entries, ';')) {
    const std::size_t equals = entry.find('=');
    const std::string key = entry.substr(0, equals);
    entries.push_back({dialect == Dialect::axolotl && key == "optim" ? "optimizer" : key,
                       filled(entry.substr(equals + 1), setting, row)});
  }
  // The 8-bit optimizers of bitsandbytes do not work under FSDP 2, and torchao's does.
  if (dialect == Dialect::axolotl && row.recipe.optimizer == Optimizer::adam8bit &&
      row.recipe.sharding > Sharding::zero1 &&
      (setting.key == "sharding" || setting.key == "optimizer")) {
    std::erase_if(entries, [](const Entry& entry) { return entry.key == "optimizer"; });
    entries.push_back({"optimizer", R"("adamw_torch_8bit")"});
  }
  return entries;
}

} // namespace advisor
