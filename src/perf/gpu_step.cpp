#include "advisor/perf/gpu_step.hpp"

#include "advisor/base/units.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double flops_per_mac = 6;  // two forward, four backward
constexpr double pivot_tflops = 150; // where `peak_exponent` changes nothing

// The GPU's rates for one precision, per second.
struct Peaks {
  std::optional<double> tensor_flops;
  double fp32_flops = 0;
  double bytes = 0;
  double cycles = 0;
  ArchitectureFactors factors;
};

Peaks peaks_of(const Gpu& gpu, Precision precision, const GpuCalibration& calibration) {
  Peaks peaks;
  if (const auto found = calibration.architectures.find(gpu.architecture);
      found != calibration.architectures.end()) {
    peaks.factors = found->second;
  }
  peaks.fp32_flops = gpu.fp32_tflops * 1e12 / peaks.factors.fp32;
  peaks.bytes = gpu.memory_gb_s * 1e9 / peaks.factors.memory;
  peaks.cycles = gpu.sm_count * gpu.clock_ghz * 1e9;
  if (gpu.fp16_tflops && precision != Precision::fp32) {
    const double reachable =
        std::pow(*gpu.fp16_tflops / pivot_tflops, calibration.peak_exponent - 1) * 1e12;
    if (is_mixed(precision)) {
      peaks.tensor_flops = *gpu.fp16_tflops * reachable;
    } else if (gpu.tf32_tflops) { // older GPUs run tf32 as fp32, as PyTorch does
      peaks.tensor_flops = *gpu.tf32_tflops * reachable / peaks.factors.tf32;
    }
  }
  return peaks;
}

double flops_reached(const Operator& op, const KernelCost& cost, const Peaks& peaks,
                     const GpuCalibration& calibration) {
  if (!multiplies_matrices(op.kind) || op.weight_shape.empty()) {
    return peaks.fp32_flops * cost.fp32_efficiency;
  }
  const double width = static_cast<double>(op.weight_shape.front()) / op.groups;
  double depth = 1;
  for (std::size_t i = 1; i < op.weight_shape.size(); ++i) {
    depth *= static_cast<double>(op.weight_shape[i]);
  }
  const auto filled = [&](double half_width, double half_depth) {
    return 1 / (1 + half_width / std::max(width, 1.0) + half_depth / std::max(depth, 1.0));
  };
  const double plain = peaks.fp32_flops * cost.fp32_efficiency *
                       filled(calibration.fp32_half_width, calibration.fp32_half_depth);
  // The libraries pick the faster kernel, so allowing tensor cores never slows one down.
  return std::max(plain, peaks.tensor_flops.value_or(0) * cost.tensor_efficiency *
                             filled(calibration.tensor_half_width, calibration.tensor_half_depth) /
                             (is_convolution(op.kind) ? peaks.factors.tensor_conv
                                                      : peaks.factors.tensor_matmul));
}

double kernel_seconds(const Operator& op, const StepSetup& setup, const Peaks& peaks,
                      const GpuCalibration& calibration) {
  const KernelCost& cost = calibration.kernels.at(static_cast<std::size_t>(op.kind));
  const bool mixed = is_mixed(setup.precision);
  const bool nhwc = setup.layout == Layout::nhwc;
  const double bytes = (mixed ? op.bytes_mixed * cost.mixed_traffic : op.bytes_fp32) *
                       cost.traffic * (nhwc ? cost.nhwc_traffic : 1);
  const double elements = std::max(op.bytes_fp32, op.bytes_mixed) / 4;
  const double memory_s = bytes / peaks.bytes;
  double compute_s = elements * cost.cycles * (nhwc ? cost.nhwc_cycles : 1) / peaks.cycles;
  if (op.macs > 0) {
    compute_s += flops_per_mac * op.macs / flops_reached(op, cost, peaks, calibration);
  }
  // A rounded corner: real kernels near the ridge reach neither roof.
  return setup.batch * std::sqrt(compute_s * compute_s + memory_s * memory_s) +
         calibration.kernel_floor_us * 1e-6;
}

int optimizer_states(const ModelDescription& model) {
  return model.optimizer == Optimizer::adam ? 2 : 1;
}

} // namespace

StepTime step_time(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                   const GpuCalibration& calibration) {
  const Peaks peaks = peaks_of(gpu, setup.precision, calibration);
  const bool mixed = is_mixed(setup.precision);
  StepTime time;
  for (const Operator& op : model.operators) {
    if (op.kind != OperatorKind::cast || mixed) {
      time.device_s += op.count * kernel_seconds(op, setup, peaks, calibration);
      time.launch_s +=
          op.count * (is_convolution(op.kind) ? calibration.conv_launch_us : calibration.launch_us);
    }
  }
  // Weights are read forward and backward, and the update reads and writes them and their states.
  const double weight_passes = 6 + 2 * optimizer_states(model);
  time.device_s +=
      model.parameters * 4 * weight_passes * calibration.optimizer_traffic / peaks.bytes;
  // Having no published run must not help: what slows a card in one precision is kept in the other.
  const double carried_over = std::max(1.0, gpu_factor(calibration, gpu.id, !mixed).value_or(1));
  time.device_s *= gpu_factor(calibration, gpu.id, mixed).value_or(carried_over);
  time.launch_s *= 1e-6 * (mixed ? calibration.mixed_launch : 1) / setup.cpu_speed;
  return time;
}

double step_seconds(StepTime time) {
  return std::sqrt(std::hypot(time.device_s * time.device_s, time.launch_s * time.launch_s));
}

double launch_share(StepTime time) { return std::pow(time.launch_s / step_seconds(time), 4); }

double gpu_memory_gib(const ModelDescription& model, int batch, Precision precision,
                      const MemoryCalibration& calibration) {
  const bool mixed = is_mixed(precision);
  double saved = 0;
  double largest = 0;
  for (const Operator& op : model.operators) {
    saved += op.count * (mixed ? op.saved_bytes_mixed : op.saved_bytes_fp32);
    largest = std::max(largest, mixed ? op.bytes_mixed : op.bytes_fp32);
  }
  const double gradients_and_casts = model.parameters * (mixed ? 6 : 4);
  const double per_sample =
      saved * calibration.saved_factor + largest * calibration.transient_factor;
  return calibration.context_gib +
         (checkpoint_bytes(model) + gradients_and_casts + batch * per_sample) / gib;
}

double checkpoint_bytes(const ModelDescription& model) {
  return model.parameters * 4 * (1 + optimizer_states(model));
}

} // namespace advisor
