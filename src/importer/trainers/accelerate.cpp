// Accelerate 1.16.

#include "shared.hpp"

#include "advisor/base/text.hpp"

namespace advisor::trainers {
namespace {

constexpr std::string_view accelerate_costly =
    "use_cpu|tpu_use_cluster|kt_config|compute_environment=local_machine|"
    "deepspeed_config.deepspeed_moe_layer_cls_names|megatron_lm_config.*_num_micro_batches=1";

constexpr std::string_view accelerate_harmless =
    "debug|downcast_bf16|machine_rank|main_*|gpu_ids|rdzv_*|same_network|enable_cpu_affinity|tpu_*|"
    "command_file|commands|mpirun_config|ipex_config|num_cpu_threads_per_process|dynamo_config.*|"
    "fp8_config|fsdp_config|megatron_lm_config|deepspeed_config|*gradient_clipping|"
    "deepspeed_config.deepspeed_*|deepspeed_config.zero3_*|deepspeed_config.*_nvme_path|"
    "megatron_lm_config.*_sequence_parallelism";

void read_deepspeed_plugin(const Section& plugin, Reading& reading) {
  reading.uses_deepspeed = true;
  // A DeepSpeed file wins over these, where it does not say "auto".
  reading.set("sharding", sharding_of_stage(plugin.count("zero_stage", 0, 3).value_or(2)));
  reading.state_count(plugin, "gradient_accumulation_steps", "accumulation");
  for (const auto& [key, what] : {std::pair{"offload_optimizer_device", Offloaded::optimizer},
                                  std::pair{"offload_param_device", Offloaded::parameters}}) {
    const std::string device = plugin.word(key, "none");
    if (device != "none") {
      reading.offload({what});
    }
    if (device == "nvme") {
      plugin.name_unmodelled(key);
    }
  }
  if (!reading.deepspeed_key) {
    read_deepspeed_key(plugin, "deepspeed_config_file", reading);
  }
}

void read_megatron_plugin(const Section& plugin, Reading& reading) {
  reading.set("software", Software::megatron);
  reading.state_count(plugin, "megatron_lm_tp_degree", "tp");
  reading.state_count(plugin, "megatron_lm_pp_degree", "pp");
  if (plugin.is_on("megatron_lm_recompute_activations")) {
    reading.set("recompute", Recompute::selective);
  }
  reading.set("sharding", plugin.is_on("megatron_lm_use_distributed_optimizer") ? Sharding::zero1
                                                                                : Sharding::ddp);
}

void read_mixed_precision(const Section& file, Reading& reading) {
  const std::string mixed = file.word("mixed_precision");
  if (matches(mixed, "bf16|fp16|fp8")) {
    reading.state_products(file, mixed == "fp16" ? NumberFormat::fp16 : NumberFormat::bf16);
    reading.numbers.fp8 = reading.numbers.fp8 || mixed == "fp8";
  } else if (!mixed.empty() && truth_of(mixed).value_or(true)) {
    file.fail("mixed_precision",
              {"trainer-wants-choice", {{"choices", split("no|fp16|bf16|fp8", '|')}}});
  } else if (!reading.numbers.products && !file.has("deepspeed_config.deepspeed_config_file")) {
    reading.numbers.products = NumberFormat::fp32;
    reading.numbers.is_default = true;
  }
}

} // namespace

void read_accelerate(const Section& file, Reading& reading) {
  file.let_auto_defer();
  const std::string type = file.word("distributed_type", "no");
  reading.job.to_start["distributed_type"] = type;
  read_mixed_precision(file, reading);
  set_no_parallelism(reading);
  reading.set("sharding", Sharding::ddp);
  read_mesh(file.section("parallelism_config"), "parallelism_config_", reading);
  if (type == "deepspeed") {
    read_deepspeed_plugin(file.section("deepspeed_config"), reading);
  } else if (type == "fsdp") {
    read_fsdp(file.section("fsdp_config"), {}, reading);
  } else if (type == "megatron_lm") {
    read_megatron_plugin(file.section("megatron_lm_config"), reading);
  } else if (!matches(type, "no|false|multi_gpu")) {
    file.name_unmodelled("distributed_type");
  }
  reading.turn_on(
      "compile",
      !matches(file.word("dynamo_config.dynamo_backend|dynamo_backend", "no"), "no|false|eager"));
  const int processes = file.count("num_processes", -1).value_or(0);
  if (matches(type, "no|false") || processes > 0) {
    reading.gpus = matches(type, "no|false") ? 1 : processes;
  }
  reading.nodes = file.count("num_machines");
  file.name_other_keys({std::string(accelerate_costly), std::string(accelerate_harmless)});
}

} // namespace advisor::trainers
