#include "advisor/perf/step/gpu_step.hpp"

#include "advisor/base/units.hpp"
#include "advisor/perf/step/gpu_memory.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double pivot_tflops = 150; // where `peak_exponent` changes nothing
// SM gigahertz a watt, of cards that hold their boost clock: V100, A100 and H100 on SXM boards.
constexpr double unthrottled_ghz_per_watt = 0.4;

// All that is the same for every operator of a step. Rates are per second.
struct Roof {
  const GpuCalibration& calibration;
  const StepSetup& setup;
  ArchitectureFactors factors;
  SoftwareFactors software;
  double conv_tensor_flops = 0; // zero without tensor cores
  double matmul_tensor_flops = 0;
  double fp32_flops = 0;
  double bytes = 0;
  double cycles = 0;
  double sm_count = 0;
  double cache_bytes = 0;
  double gpu_factor = 1;
  bool mixed = false;
  bool half = false;
  bool has_blocks = false;
};

// One without published runs is taken to be like the one that it descends from.
ArchitectureFactors factors_of(const Gpu& gpu, const GpuCalibration& calibration) {
  const auto& known = calibration.architectures;
  const auto found =
      known.find(known.contains(gpu.architecture) ? gpu.architecture : gpu.built_like);
  return found == known.end() ? ArchitectureFactors{} : found->second;
}

Roof roof_of(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
             const GpuCalibration& calibration) {
  const Precision precision = setup.settings.precision;
  Roof roof{.calibration = calibration,
            .setup = setup,
            .factors = factors_of(gpu, calibration),
            .software = calibration.software.at(static_cast<std::size_t>(setup.training.software)),
            .sm_count = gpu.sm_count,
            .cache_bytes = gpu.l2_mib * mib,
            .mixed = is_mixed(precision),
            .half = runs_in_half(setup.training, precision),
            .has_blocks = has_blocks(model)};
  const double starved =
      gpu.watts > 0 ? gpu.sm_count * gpu.clock_ghz / gpu.watts / unthrottled_ghz_per_watt : 1;
  const double clock_share = std::pow(std::max(starved, 1.0), -calibration.power_exponent);
  roof.fp32_flops = gpu.fp32_tflops * 1e12 * clock_share / roof.factors.fp32;
  roof.bytes = gpu.memory_gb_s * 1e9 / roof.factors.memory;
  roof.cycles = gpu.sm_count * gpu.clock_ghz * 1e9 * clock_share;
  if (gpu.fp16_tflops && precision != Precision::fp32) {
    // Older GPUs run tf32 as fp32, as PyTorch does.
    const double tflops =
        roof.mixed ? *gpu.fp16_tflops : gpu.tf32_tflops.value_or(0) / roof.factors.tf32;
    const double flops = tflops * 1e12 * clock_share *
                         std::pow(*gpu.fp16_tflops / pivot_tflops, calibration.peak_exponent - 1);
    roof.conv_tensor_flops = flops / roof.factors.tensor_conv;
    roof.matmul_tensor_flops =
        roof.mixed || setup.tf32_matmul ? flops / roof.factors.tensor_matmul : 0;
  }
  // Having no published run must not help: what slows a card in one precision is kept in the other.
  const double carried_over =
      std::max(1.0, gpu_factor(calibration, gpu.id, !roof.mixed).value_or(1));
  roof.gpu_factor = gpu_factor(calibration, gpu.id, roof.mixed).value_or(carried_over);
  return roof;
}

bool is_recomputed(const Operator& op, const Roof& roof) {
  return roof.setup.training.checkpointing && (op.in_block || !roof.has_blocks);
}

bool has_adapter(const Operator& op, const Roof& roof) {
  return roof.setup.training.lora_rank > 0 && is_adapted(op, roof.has_blocks);
}

// The fitted costs are those of three passes: forward, and the gradients of inputs and of weights.
double share_of_three_passes(const Operator& op, const Roof& roof) {
  const bool frozen = roof.setup.training.lora_rank > 0 &&
                      (is_convolution(op.kind) || op.kind == OperatorKind::matmul);
  return (3.0 + (is_recomputed(op, roof) ? 1 : 0) - (frozen ? 1 : 0)) / 3;
}

bool runs(const Operator& op, const Roof& roof) {
  return op.kind != OperatorKind::cast || (roof.mixed && !roof.half);
}

// A 3x3 window with a stride of one, which cuDNN computes with fewer multiplications.
bool suits_winograd(const Operator& op) {
  return op.kind == OperatorKind::conv && op.weight_shape.size() == 4 && op.weight_shape[2] == 3 &&
         op.weight_shape[3] == 3 && !op.input_shape.empty() && !op.output_shape.empty() &&
         op.output_shape.back() + 2 >= op.input_shape.back();
}

double flops_reached(const Operator& op, const KernelCost& cost, const Roof& roof) {
  if (!multiplies_matrices(op.kind) || op.weight_shape.empty()) {
    return roof.fp32_flops * cost.fp32_efficiency;
  }
  const GpuCalibration& fitted = roof.calibration;
  const double width = std::max(static_cast<double>(op.weight_shape.front()) / op.groups, 1.0);
  const double depth = summed_length(op);
  const double outputs_per_sm = roof.setup.settings.batch * op.macs / depth / roof.sm_count;
  const auto filled = [&](const HalfSizes& half) {
    return 1 / (1 + half.width / width + half.depth / depth + half.outputs_per_sm / outputs_per_sm);
  };
  // Fused attention has no tf32 kernels.
  const bool wide_attention = op.kind == OperatorKind::attention && !roof.mixed;
  const double tensor_flops = is_convolution(op.kind) ? roof.conv_tensor_flops
                              : wide_attention        ? 0
                                                      : roof.matmul_tensor_flops;
  const double gain = suits_winograd(op) ? fitted.winograd_gain : 1;
  // The libraries pick the faster kernel, so allowing tensor cores never slows one down.
  return std::max(roof.fp32_flops * cost.fp32_efficiency * gain * filled(fitted.fp32_half),
                  tensor_flops * cost.tensor_efficiency * filled(fitted.tensor_half));
}

double kernel_seconds(const Operator& op, const Roof& roof) {
  if (!runs(op, roof)) {
    return 0;
  }
  const GpuCalibration& fitted = roof.calibration;
  const KernelCost& cost = fitted.kernels.at(static_cast<std::size_t>(op.kind));
  const double batch = roof.setup.settings.batch;
  const bool nhwc = roof.setup.settings.layout == Layout::nhwc;
  const double touched = batch * (roof.half    ? op.bytes_fp32 / 2
                                  : roof.mixed ? op.bytes_mixed
                                               : op.bytes_fp32);
  const double cached = roof.cache_bytes / (roof.cache_bytes + touched / fitted.cache_reach + 1);
  double bytes = touched * cost.traffic * (roof.mixed ? cost.mixed_traffic : 1) *
                 (nhwc ? cost.nhwc_traffic : 1) * (1 - cached);
  if (op.parameters > 0 && op.macs > 0 && !op.weight_shape.empty()) {
    bytes += static_cast<double>(op.weight_shape.front()) * summed_length(op) *
             (roof.mixed ? 2 : 4) * fitted.weight_traffic;
  }
  const double elements = batch * std::max(op.bytes_fp32, op.bytes_mixed) / 4;
  double compute_s = elements * cost.cycles * (nhwc ? cost.nhwc_cycles : 1) / roof.cycles;
  if (op.macs > 0) {
    const double computed = op.causal ? 0.5 : 1;
    compute_s += 6 * batch * op.macs * computed / flops_reached(op, cost, roof);
  }
  const double memory_s = bytes / roof.bytes;
  // A rounded corner: real kernels near the ridge reach neither roof.
  double seconds =
      std::sqrt(compute_s * compute_s + memory_s * memory_s) + fitted.kernel_floor_us * 1e-6;
  seconds *= share_of_three_passes(op, roof) *
             std::max(is_convolution(op.kind) ? roof.software.conv : roof.software.other, 1.0);
  if (has_adapter(op, roof)) { // two thin products, a scale and a sum, each bound by memory
    seconds += (is_recomputed(op, roof) ? 12 : 9) * touched / roof.bytes;
  }
  return op.count * seconds * roof.gpu_factor;
}

double launch_us(const Operator& op, const Roof& roof) {
  const GpuCalibration& fitted = roof.calibration;
  const double own_us = is_convolution(op.kind) ? fitted.conv_launch_us
                        : op.parameters > 0     ? fitted.weighted_launch_us
                                                : fitted.launch_us;
  const double adapter_us =
      has_adapter(op, roof) ? 2 * (fitted.weighted_launch_us + fitted.launch_us) : 0;
  return runs(op, roof) ? op.count * (own_us + adapter_us) * (is_recomputed(op, roof) ? 4.0 / 3 : 1)
                        : 0;
}

// The update reads and writes the weights and each of their states, and reads the gradients.
double update_seconds(const ModelDescription& model, const Roof& roof) {
  const StepSetup& setup = roof.setup;
  const double shards = setup.training.sharding == Sharding::fsdp ? setup.gpus : 1;
  const double bytes =
      4 * trained_parameters(model, setup.training) + 2 * checkpoint_bytes(model, setup.training);
  return bytes / shards * roof.calibration.optimizer_traffic / roof.bytes / setup.accumulation;
}

} // namespace

StepTime step_time(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                   const GpuCalibration& calibration) {
  const Roof roof = roof_of(model, gpu, setup, calibration);
  StepTime time{.device_s = update_seconds(model, roof)};
  for (const Operator& op : model.operators) {
    time.device_s += kernel_seconds(op, roof);
    time.launch_s += launch_us(op, roof);
  }
  time.launch_s *= 1e-6 * (roof.mixed ? calibration.mixed_launch : 1) *
                   std::max(roof.software.launch, 1.0) / setup.cpu_speed;
  return time;
}

std::vector<double> operator_seconds(const ModelDescription& model, const Gpu& gpu,
                                     const StepSetup& setup, const GpuCalibration& calibration) {
  const Roof roof = roof_of(model, gpu, setup, calibration);
  std::vector<double> seconds;
  seconds.reserve(model.operators.size());
  for (const Operator& op : model.operators) {
    seconds.push_back(kernel_seconds(op, roof));
  }
  return seconds;
}

double step_seconds(StepTime time) {
  return std::sqrt(std::hypot(time.device_s * time.device_s, time.launch_s * time.launch_s));
}

double other_part_seconds(double step_s, double part_s) {
  return std::pow(std::pow(step_s, 4) - std::pow(part_s, 4), 0.25);
}

StepTime corrected(StepTime time, Correction correction) {
  return {time.device_s * correction.device, time.launch_s * correction.launch};
}

Correction correction_for(StepTime estimate, double measured_s) {
  const double ratio = measured_s / step_seconds(estimate);
  return {ratio, ratio};
}

} // namespace advisor
