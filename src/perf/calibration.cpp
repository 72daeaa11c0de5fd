#include "advisor/perf/calibration.hpp"

#include "advisor/workload/shipped.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

template <class Part> void read_constants(const JsonView& json, Part& part) {
  const JsonView constants = json["constants"];
  visit_constants(
      part, [&](const std::string& name, double& value) { value = constants[name].number(); });
}

GpuCalibration read_gpu(const JsonView& json) {
  GpuCalibration gpu{.estimated_spread = read_spread(json["estimated_spread"]),
                     .unseen_gpu_spread = read_spread(json["unseen_gpu_spread"]),

                     .scaled_spread = read_spread(json["scaled_spread"]),
                     .batch_spread = read_spread(json["batch_spread"])};
  gpu.unseen_architecture_spread =
      json.optional("unseen_architecture_spread", read_spread).value_or(gpu.unseen_gpu_spread);
  for (const std::string& name : json.texts("architectures")) {
    gpu.architectures[name] = {};
  }
  for (const std::string& id : json.texts("measured_in_fp32")) {
    gpu.fp32_gpu_factors[id] = 1;
  }
  for (const std::string& id : json.texts("measured_in_mixed")) {
    gpu.mixed_gpu_factors[id] = 1;
  }
  read_constants(json, gpu);
  return gpu;
}

MemoryCalibration read_memory(const JsonView& json) {
  MemoryCalibration memory{.spread = read_spread(json["spread"])};
  read_constants(json, memory);
  return memory;
}

SyncCalibration read_sync(const JsonView& json) {
  SyncCalibration sync{.one_node_spread = read_spread(json["one_node_spread"]),
                       .many_nodes_spread = read_spread(json["many_nodes_spread"])};
  read_constants(json, sync);
  return sync;
}

void read_language(const JsonView& json, Calibration& calibration) {
  LanguageKernels& kernels = calibration.gpu.language;
  kernels.one_node_spread = read_spread(json["one_node_spread"]);
  kernels.many_nodes_spread = read_spread(json["many_nodes_spread"]);
  for (const std::string& name : json.texts("architectures")) {
    kernels.products[name] = 1;
  }
  const JsonView constants = json["constants"];
  visit_language_speed(calibration, [&](const std::string& name, double& value) {
    value = constants[name].number();
  });
  read_constants(json, calibration.memory.language);
}

NativeCalibration read_native(const JsonView& json) {
  NativeCalibration native{.reference_ms = read_stage_times(json["reference_ms"]),
                           .spread = read_spread(json["spread"])};
  for (const JsonView& stage : json["stages"].items()) {
    native.stages[stage["name"].name<NativeStage>()] = read_stage_cost(stage);
  }
  return native;
}

PlacementCalibration read_placements(const JsonView& json) {
  return {.bandwidth_share = json["bandwidth_share"].positive(),
          .bandwidth_share_spread = read_spread(json["bandwidth_share_spread"]),
          .engine_megapixels_per_s = json["engine_megapixels_per_s"].positive(),
          .engine_spread = read_spread(json["engine_spread"]),
          .receive_ms_per_mib = json["receive_ms_per_mib"].number(),
          .send_ms_per_mib = json["send_ms_per_mib"].number()};
}

Assumptions read_assumptions(const JsonView& json) {
  return {.startup_minutes = json["startup_minutes"].number(),
          .startup_spread = read_spread(json["startup_spread"]),
          .compile_seconds = json["compile_seconds"].number(),
          .boot_disk_gib = json["boot_disk_gib"].number(),
          .system_disk_gib = json["system_disk_gib"].number(),
          .system_gib = json["system_gib"].number(),
          .trainer_gib = json["trainer_gib"].number(),
          .staging_readers = json["staging_readers"].positive(),
          .local_write_share = json["local_write_share"].positive(),
          .checkpoint_writer_mib_s = json["checkpoint_writer_mib_s"].positive(),
          .unknown_disk_mib_s = json["unknown_disk_mib_s"].positive(),
          .kept_checkpoints = json["kept_checkpoints"].integer(1),
          .spot_life_hours = json["spot_life_hours"].positive(),
          .spot_life_spread = read_spread(json["spot_life_spread"]),
          .unknown_model_parameters = json["unknown_model_parameters"].positive(),
          .usual_bandwidth_share = json["usual_bandwidth_share"].positive(),
          .largest_image_factor = json["largest_image_factor"].number(1),
          .tensor_link_share = json["tensor_link_share"].positive(),
          .far_latency_ms = json["far_latency_ms"].number(),
          .far_link_share = json["far_link_share"].positive(),
          .offloaded_host_spread = read_spread(json["offloaded_host_spread"]),
          .known_rate_spread = read_spread(json["known_rate_spread"]),
          .spread_per_doubling_of_workers = read_spread(json["spread_per_doubling_of_workers"]),
          .measured_storage_spread = read_spread(json["measured_storage_spread"]),
          .documented_storage_spread = read_spread(json["documented_storage_spread"]),
          .assumed_storage_spread = read_spread(json["assumed_storage_spread"])};
}

} // namespace

Calibration load_calibration(const std::filesystem::path& profiles) {
  const auto load = [&](const char* file) {
    return JsonView::load(profiles / "calibration" / file);
  };
  const auto overlap = load("overlap.json");
  Calibration calibration{.gpu = read_gpu(load("gpu.json")),
                          .memory = read_memory(load("memory.json")),
                          .sync = read_sync(load("sync.json")),
                          .native = read_native(load("native.json")),
                          .placements = read_placements(load("placements.json")),
                          .workers = read_worker_calibration(overlap),
                          .tie_loss = overlap["tie_loss"].number(0, 0.19),
                          .loaders = shipped_loaders(profiles),
                          .assumptions = read_assumptions(load("assumptions.json"))};
  read_language(load("language.json"), calibration);
  const JsonView amd = load("amd.json");
  const auto read_maker = [](const JsonView& json) {
    return OtherMaker{json["slowdown"].positive(), read_spread(json["spread"])};
  };
  calibration.gpu.amd_images = read_maker(amd["images"]);
  calibration.gpu.amd_language = read_maker(amd["language"]);
  return calibration;
}

std::optional<double> gpu_factor(const GpuCalibration& calibration, const std::string& gpu,
                                 bool mixed) {
  const auto& factors = mixed ? calibration.mixed_gpu_factors : calibration.fp32_gpu_factors;
  const auto found = factors.find(gpu);
  return found == factors.end() ? std::nullopt : std::optional(found->second);
}

void visit_constants(GpuCalibration& calibration, const ConstantVisitor& visit) {
  for (const auto& [name, half] :
       {std::pair<std::string, HalfSizes*>{"tensor", &calibration.tensor_half},
        {"fp32", &calibration.fp32_half}}) {
    visit(name + "_half_width", half->width);
    visit(name + "_half_depth", half->depth);
    visit(name + "_half_outputs_per_sm", half->outputs_per_sm);
  }
  for (const Software software : {Software::pytorch_1, Software::tensorflow_1}) {
    SoftwareFactors& factors = calibration.software.at(static_cast<std::size_t>(software));
    visit(fmt::format("software.{}.conv", name_of(software)), factors.conv);
    visit(fmt::format("software.{}.other", name_of(software)), factors.other);
    visit(fmt::format("software.{}.launch", name_of(software)), factors.launch);
  }
  ConvolutionPaths& paths = calibration.convolutions;
  visit("transpose_traffic", paths.transpose_traffic);
  visit("depthwise_flops", paths.depthwise_flops);
  visit("tuned_depthwise_flops", paths.tuned_depthwise_flops);
  visit("odd_groups.tensor_efficiency", paths.odd_groups_tensor_efficiency);
  visit("odd_groups.fp32_efficiency", paths.odd_groups_fp32_efficiency);
  visit("odd_groups.nhwc_slowdown", paths.odd_groups_nhwc_slowdown);
  visit("tf32_slowdown", calibration.tf32_slowdown);
  visit("lanes_exponent", calibration.lanes_exponent);
  visit("unaligned_slowdown", calibration.unaligned_slowdown);
  visit("fused_optimizer_traffic", calibration.fused_optimizer_traffic);
  visit("own_error_share", calibration.own_error_share);
  visit("power_exponent", calibration.power_exponent);
  visit("cache_reach", calibration.cache_reach);
  visit("winograd_gain", calibration.winograd_gain);
  visit("weight_traffic", calibration.weight_traffic);
  visit("weighted_launch_us", calibration.weighted_launch_us);
  visit("peak_exponent", calibration.peak_exponent);
  visit("kernel_floor_us", calibration.kernel_floor_us);
  visit("optimizer_traffic", calibration.optimizer_traffic);
  visit("launch_us", calibration.launch_us);
  visit("conv_launch_us", calibration.conv_launch_us);
  visit("mixed_launch", calibration.mixed_launch);
  for (std::size_t i = 0; i < operator_kind_count; ++i) {
    const auto kind = static_cast<OperatorKind>(i);
    KernelCost& cost = calibration.kernels.at(i);
    const auto named = [&](const char* field) {
      return fmt::format("{}.{}", name_of(kind), field);
    };
    visit(named("traffic"), cost.traffic);
    visit(named("cycles"), cost.cycles);
    const bool has_kernel_per_layout = kind == OperatorKind::depthwise_conv ||
                                       kind == OperatorKind::batch_norm ||
                                       kind == OperatorKind::pool;
    if (has_kernel_per_layout || is_convolution(kind)) {
      visit(named("nhwc_cycles"), cost.nhwc_cycles);
    }
    if (has_kernel_per_layout) {
      visit(named("nhwc_traffic"), cost.nhwc_traffic);
      visit(named("mixed_traffic"), cost.mixed_traffic);
    }
    if (multiplies_matrices(kind)) {
      visit(named("tensor_efficiency"), cost.tensor_efficiency);
      visit(named("fp32_efficiency"), cost.fp32_efficiency);
    }
  }
  for (auto& [name, factors] : calibration.architectures) {
    visit("architecture." + name + ".tensor_conv", factors.tensor_conv);
    visit("architecture." + name + ".tensor_matmul", factors.tensor_matmul);
    visit("architecture." + name + ".tf32", factors.tf32);
    visit("architecture." + name + ".fp32", factors.fp32);
    visit("architecture." + name + ".memory", factors.memory);
  }
  for (auto& [id, factor] : calibration.fp32_gpu_factors) {
    visit("gpu." + id + ".fp32", factor);
  }
  for (auto& [id, factor] : calibration.mixed_gpu_factors) {
    visit("gpu." + id + ".mixed", factor);
  }
}

void visit_constants(SyncCalibration& calibration, const ConstantVisitor& visit) {
  visit("nvlink_efficiency", calibration.nvlink_efficiency);
  visit("nvlink_latency_us", calibration.nvlink_latency_us);
  visit("rdma_efficiency", calibration.rdma_efficiency);
  visit("rdma_latency_us", calibration.rdma_latency_us);
  visit("pcie_efficiency", calibration.pcie_efficiency);
  visit("tcp_gb_s", calibration.tcp_gb_s);
  visit("tcp_latency_us_per_gpu", calibration.tcp_latency_us_per_gpu);
  visit("overlap", calibration.overlap);
  visit("straggler", calibration.straggler);
}

void visit_language_speed(Calibration& calibration, const ConstantVisitor& visit) {
  LanguageKernels& kernels = calibration.gpu.language;
  for (auto& [name, factor] : kernels.products) {
    visit("products." + name, factor);
  }
  visit("attention", kernels.attention);
  visit("attention_on_newer", kernels.attention_on_newer);
  visit("tuned_attention", kernels.tuned_attention);
  visit("untuned_on_newer", kernels.untuned_on_newer);
  visit("small_kernels", kernels.small_kernels);
  visit("adapters", kernels.adapters);
  for (std::size_t i = 0; i < kernels.launch.size(); ++i) {
    visit(fmt::format("launch.{}", name_of(static_cast<Stack>(i))), kernels.launch.at(i));
  }
  visit("fp8_speedup", kernels.fp8_speedup);
  visit("conversion_traffic", kernels.conversion_traffic);
  visit("expert_half_rows", kernels.expert_half_rows);
  visit("collective_launch_us", kernels.collective_launch_us);
  visit("host_update_gb_s", kernels.host_update_gb_s);
  LanguageLinks& links = calibration.sync.language;
  visit("overlap", links.overlap);
  visit("straggler", links.straggler);
  visit("tuned_overlap", links.tuned_overlap);
  visit("hop_us", links.hop_us);
}

} // namespace advisor
