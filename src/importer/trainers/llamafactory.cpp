// LLaMA-Factory 0.9.5.

#include "shared.hpp"

#include "advisor/base/text.hpp"

namespace advisor::trainers {
namespace {

constexpr std::string_view factory_costly =
    "use_dora|use_galore|use_apollo|use_badam|use_adam_mini|use_muon|use_llama_pro|use_kt|"
    "use_hyper_parallel|use_v1_kernels|use_asft_loss|use_eaft_loss|shift_attn|mixture_of_depths|"
    "upcast_lmhead_output|ref_model|ref_model_quantization_bit|mix_strategy=concat|"
    "early_stopping_steps|image_max_pixels=589824|video_max_pixels=65536|video_fps=2|"
    "video_maxlen=128|freeze_vision_tower=true|freeze_multi_modal_projector=true|"
    "freeze_language_model|double_quantization=true|tokenized_path|compute_accuracy";

constexpr std::string_view factory_harmless =
    "template|media_dir|train_on_prompt|mask_history|streaming|buffer_size|interleave_probs|"
    "overwrite_cache|preprocessing_*|eval_num_beams|ignore_pad_token_for_loss|eval_on_each_dataset|"
    "tool_format|default_system|*_thinking|data_shared_file_system|lora_*|loraplus_*|use_rslora|"
    "pissa_*|create_new_adapter|additional_target|module_dropout|oft_*|freeze_*|pref_*|dpo_*|kto_*|"
    "simpo_gamma|ppo_*|ref_model_adapters|reward_model*|ld_alpha|galore_*|apollo_*|badam_*|"
    "use_swanlab|use_dft_loss|*ft_alpha|disable_shuffling|plot_loss|adapter_*|use_fast_tokenizer|"
    "resize_vocab|*_tokens|new_special_tokens_config|low_cpu_mem_usage|rope_scaling|"
    "moe_aux_loss_coef|use_reentrant_gc|upcast_layernorm|train_from_scratch|infer_*|offload_folder|"
    "use_kv_cache|print_param_status|quantization_*|image_*|video_*|audio_*|crop_to_patches|"
    "use_audio_in_video|export_*|vllm_*|sglang_*|kt_*|ray_*|resources_per_worker|master_*|"
    "placement_strategy|*profile*|fp8_*|do_sample|temperature|top_?|num_beams|max_length|*_penalty|"
    "hyper_parallel_args|overlap_*|*_fusion|moe_grouped_gemm|moe_token_dispatcher_type|"
    "sequence_parallel|block_diag_attn|device_map|compute_dtype|model_max_length";

void read_stage(const Section& file, Reading& reading) {
  const std::string stage = file.word("stage", "sft");
  const std::string loss = file.word("pref_loss", "sigmoid");
  if (stage == "rm") {
    price_as_dpo("reward_model", reading);
  } else if (stage == "dpo" && matches(loss, "orpo|simpo")) {
    price_as_dpo(loss, reading);
  } else if (matches(stage, "pt|sft|dpo")) {
    reading.set("objective", stage == "dpo" ? TrainingGoal::dpo : TrainingGoal::sft);
  } else {
    refuse_method(stage);
  }
  const bool neat = file.is_on("neat_packing");
  reading.set("packing", file.flag("packing").value_or(stage == "pt") || neat);
  if (file.is_on("enable_liger_kernel|use_unsloth")) {
    reading.set("software", Software::liger);
    reading.set("fused_loss", matches(stage, "pt|sft")); // the others need the logits
  }
}

TrainerDataset listed_dataset(const Section& info, const std::string& name) {
  const Section entry = info.member(name);
  if (!entry.exists()) {
    return {.why_uncounted =
                Finding{"trainer-data-unlisted", {{"name", name}, {"file", info.path().string()}}}};
  }
  const auto remote = entry.text("hf_hub_url|ms_hub_url|om_hub_url|script_url|cloud_file_name");
  TrainerDataset dataset = remote ? hub_dataset(*remote)
                                  : dataset_at(info, "", {entry.text("file_name").value_or(name)});
  read_slice(entry, "split", dataset);
  limit_rows(dataset, entry.count("num_samples"));
  return dataset;
}

std::vector<TrainerDataset> factory_datasets(const Section& file, std::string_view key,
                                             Reading& reading) {
  const std::string folder = file.text("dataset_dir").value_or("data");
  const std::string index = folder + "/dataset_info.json";
  const auto found = locate(file, index);
  const auto most = file.count("max_samples");
  const std::vector<std::string> names = split(join(file.texts(key), ","), ',');
  const auto info =
      found && !names.empty() ? std::optional(Section(reading.open(*found))) : std::nullopt;
  std::vector<TrainerDataset> all;
  for (const std::string& name : names) {
    if (matches(folder, "ONLINE|REMOTE:*")) {
      all.push_back(hub_dataset(name));
    } else if (info) {
      all.push_back(listed_dataset(*info, name));
    } else {
      all.push_back({.why_uncounted = Finding{"trainer-data-missing",
                                              {{"name", index}, {"file", file.path().string()}}}});
    }
    limit_rows(all.back(), most); // of each dataset, and not of their sum
  }
  return all;
}

void read_finetuning_type(const Section& file, Reading& reading) {
  const std::string type = file.word("finetuning_type", "lora");
  if (!matches(type, "lora|oft|freeze|full")) {
    file.fail("finetuning_type",
              {"trainer-wants-choice", {{"choices", split("lora|oft|freeze|full", '|')}}});
  }
  if (matches(type, "oft|freeze")) {
    reading.warn({"trainer-tuning-approximated", {{"type", type}, {"as_lora", type == "oft"}}});
  }
  if (matches(type, "freeze|full")) {
    file.name_unmodelled("quantization_bit");
    return;
  }
  reading.set("lora", lora_rank(file, "lora_rank", 8));
  read_lora_targets(file, type == "oft" ? "oft_target" : "lora_target", all_projections, reading);
  read_modules_to_save(file, "additional_target", reading);
  if (const auto bits = file.count("quantization_bit", 1, 8)) {
    reading.set("quantize", *bits > 4 ? Quantization::int8 : Quantization::nf4);
    if (!matches(file.word("quantization_method", "bnb"), "bnb|bitsandbytes")) {
      file.name_unmodelled("quantization_method");
    }
  }
  // With no autocast the frozen weights still keep the 16 bits that they were saved in.
  if (reading.numbers.is_default) {
    reading.numbers.products = NumberFormat::bf16;
  }
}

void read_megatron_adapter(const Section& file, Reading& reading) {
  if (!file.is_on("use_mca") && !file.has("tensor_model_parallel_size|expert_model_parallel_size|"
                                          "pipeline_model_parallel_size")) {
    return;
  }
  reading.set("software", Software::megatron);
  reading.state_count(file, "tensor_model_parallel_size", "tp");
  reading.state_count(file, "pipeline_model_parallel_size", "pp");
  reading.state_count(file, "virtual_pipeline_model_parallel_size", "virtual_stages");
  reading.state_count(file, "context_parallel_size", "cp");
  reading.state_count(file, "expert_model_parallel_size", "ep");
  reading.set("sharding",
              file.is_on("use_distributed_optimizer") ? Sharding::zero1 : Sharding::ddp);
  const std::string recomputes = file.word("recompute_granularity");
  reading.set("recompute", recomputes == "full"        ? Recompute::full
                           : recomputes == "selective" ? Recompute::selective
                                                       : Recompute::none);
}

} // namespace

void read_llamafactory(const Section& file, Reading& reading) {
  if (!file.flag("do_train").value_or(!file.has("export_dir|infer_backend|do_predict|task"))) {
    throw InputError({"trainer-not-training", {{"file", file.path().string()}}, "train-config"});
  }
  set_no_parallelism(reading);
  reading.set("sharding", Sharding::ddp);
  read_training_arguments(file, reading);
  read_stage(file, reading);
  read_model_name(file, "model_name_or_path", reading);
  TrainerJob& job = reading.job;
  job.sequence_length = file.count("cutoff_len", 1, max_input_size).value_or(2048);
  job.datasets = factory_datasets(file, "dataset", reading);
  job.validation_sets = factory_datasets(file, "eval_dataset", reading);
  job.held_out = file.number("val_size", 0, 1e12).value_or(0);
  read_finetuning_type(file, reading);
  if (file.is_on("pure_bf16")) {
    reading.numbers = {
        .products = NumberFormat::bf16, .loads_16_bits = true, .never_upcasts = true};
  }
  reading.numbers.fp8 = file.is_on("fp8");
  if (!file.is_on("disable_gradient_checkpointing")) {
    reading.set("recompute", Recompute::full);
  }
  if (file.is_on("use_unsloth_gc|use_unsloth")) {
    reading.offload({Offloaded::activations});
  }
  if (file.word("flash_attn") == "disabled") {
    reading.set("attention", Attention::plain);
  }
  read_megatron_adapter(file, reading);
  reading.gpus = file.count("ray_num_workers");
  file.name_other_keys(
      with_training_arguments({std::string(factory_costly), std::string(factory_harmless)}));
}

} // namespace advisor::trainers
