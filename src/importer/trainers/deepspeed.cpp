// DeepSpeed 0.20.

#include "shared.hpp"

#include <algorithm>
#include <tuple>

namespace advisor::trainers {
namespace {

constexpr std::string_view deepspeed_costly =
    "*.zero_hpz_partition_size=1|*.zero_quantized_*|*.mics_shard_size=-1|*.zenflow|*.reflow|"
    "*.offload_optimizer.ratio=1|*.super_offload|*_master_weights_and_grads|"
    "bf16.bf16_optimizer_states|activation_checkpointing|amp|torch_autocast|pipeline|data_types|"
    "communication_data_type|sparse_*|compression_training|quantize_training|curriculum_learning|"
    "data_efficiency|progressive_layer_drop|hybrid_engine|elasticity|autotuning|moe|"
    "weight_quantization|compile.offload_*";

constexpr std::string_view deepspeed_harmless =
    "_*|*.*_bucket_size|*.overlap_comm|*.contiguous_gradients|*.reduce_scatter|*.allgather_*|"
    "*.round_robin_gradients|*.sub_group_size|*max_live_parameters|*max_reuse_distance|"
    "*_persistence_threshold|*_on_model_save|*.offload_*.*|*.cpu_offload_use_pin_memory|"
    "*.ignore_unused_parameters|*.elastic_checkpoint|*.load_from_fp32_weights|"
    "*.memory_efficient_linear|*.mics_*|*.leaf_module|*.module_granularity_threshold|fp16.*|bf16.*|"
    "bfloat16.*|optimizer.*|scheduler|gradient_clipping|prescale_gradients|"
    "gradient_predivide_factor|steps_per_print|wall_clock_breakdown|dump_state|memory_breakdown|"
    "zero_allow_untested_optimizer|zero_force_ds_cpu_optimizer|flops_profiler|tensorboard|wandb|"
    "comet|csv_monitor|monitor_config|comms_*|checkpoint|aio|compile.*|tensor_parallel.*|seed";

void read_deepspeed_batch(const Section& file, Reading& reading) {
  const auto whole = file.count("train_batch_size", 1, max_batch);
  const auto micro = file.count("train_micro_batch_size_per_gpu", 1, max_batch);
  const auto passes = file.count("gradient_accumulation_steps", 1, max_batch);
  reading.state_count(file, "train_batch_size", "global_batch");
  reading.state_count(file, "train_micro_batch_size_per_gpu", "batch_size");
  reading.state_count(file, "gradient_accumulation_steps", "accumulation");
  if (whole && micro && passes) { // their quotient is the number of replicas
    if (*whole % (std::int64_t{*micro} * *passes) != 0) {
      file.fail("train_batch_size", Finding{"trainer-batch-indivisible"});
    }
    reading.gpus = reading.gpus.value_or(*whole / *micro / *passes);
  }
  if (reading.has_trainer) {
    return;
  }
  if (micro && !whole && !file.mentions("gradient_accumulation_steps")) {
    reading.set("accumulation", 1);
  }
  if (whole && reading.gpus && !file.mentions("train_micro_batch_size_per_gpu")) {
    reading.set("batch_size", std::max(*whole / *reading.gpus / passes.value_or(1), 1));
  }
}

void read_deepspeed_numbers(const Section& file, Reading& reading) {
  constexpr std::string_view bf16_keys = "bf16.enabled|bfloat16.enabled";
  const bool bf16 = file.is_on(bf16_keys);
  const bool fp16 = file.is_on("fp16.enabled");
  if (bf16 && fp16) {
    file.fail("fp16.enabled", Finding{"trainer-two-precisions"});
  }
  const auto defers = [&](std::string_view keys) { return file.mentions(keys) && !file.has(keys); };
  if (bf16 || fp16) {
    reading.state_products(file, bf16 ? NumberFormat::bf16 : NumberFormat::fp16);
  } else if (!reading.numbers.products && !defers(bf16_keys) && !defers("fp16.enabled")) {
    reading.numbers.products = NumberFormat::fp32;
  }
}

void read_zero(const Section& file, Reading& reading) {
  const Section zero = file.section("zero_optimization");
  if (const auto stage = zero.count("stage", 0, 3); stage || !zero.mentions("stage")) {
    reading.state(file, "sharding", sharding_of_stage(stage.value_or(0)));
  }
  reading.offload({});
  for (const auto& [key, older, what] :
       {std::tuple{"offload_optimizer.device", "cpu_offload", Offloaded::optimizer},
        std::tuple{"offload_param.device", "cpu_offload_param|cpu_offload_params",
                   Offloaded::parameters}}) {
    const std::string device = zero.word(key, "none");
    if (zero.is_on(older) || device != "none") {
      reading.offload({what});
    }
    if (device == "nvme") {
      zero.name_unmodelled(key);
    }
  }
}

} // namespace

Sharding sharding_of_stage(int zero_stage) {
  return std::array{Sharding::ddp, Sharding::zero1, Sharding::zero2, Sharding::fsdp}.at(
      static_cast<std::size_t>(zero_stage));
}

void read_deepspeed(const Section& file, Reading& reading) {
  file.let_auto_defer();
  reading.uses_deepspeed = true;
  read_deepspeed_batch(file, reading);
  read_deepspeed_numbers(file, reading);
  read_zero(file, reading);
  if (const auto type = file.text("optimizer.type")) {
    const bool is_fused =
        matches(*type, "[Aa]dam|[Aa]dam[Ww]") && !file.is_on("optimizer.params.torch_adam");
    read_optimizer(is_fused ? "FusedAdam" : *type, reading);
  }
  reading.state_count(file, "sequence_parallel_size", "cp");
  if (const int tp = file.count("tensor_parallel.autotp_size", 0, max_degree).value_or(0); tp > 1) {
    reading.state(file, "tp", tp);
  }
  reading.turn_on("compile", file.is_on("compile.deepcompile|compile.enabled") ||
                                 !file.flag("compile.disable").value_or(true));
  file.name_other_keys({std::string(deepspeed_costly), std::string(deepspeed_harmless)});
}

} // namespace advisor::trainers
