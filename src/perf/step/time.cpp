#include "advisor/perf/step/time.hpp"

#include "advisor/base/units.hpp"
#include "layout.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double pivot_tflops = 150; // where `peak_exponent` changes nothing
// SM gigahertz a watt, of cards that hold their boost clock: V100, A100 and H100 on SXM boards.
constexpr double unthrottled_ghz_per_watt = 0.4;

constexpr double fed_lanes = 64; // of fp32, in one SM

// Of one SM. FlashAttention 2 uses Ampere's instructions, so later GPUs give it no more a cycle.
constexpr double ampere_flops_a_cycle = 2048;

// All that is the same for every kernel of a step. Rates are per second.
struct Roof {
  const GpuCalibration& calibration;
  ArchitectureFactors factors;
  SoftwareFactors software;
  double conv_tensor_flops = 0; // zero without tensor cores
  double matmul_tensor_flops = 0;
  double attention_tensor_flops = 0;
  double fp32_flops = 0;
  double bytes = 0;
  double cycles = 0;
  double sm_count = 0;
  double cache_bytes = 0;
  double gpu_factor = 1;
  bool mixed = false;
  bool nhwc = false;
  bool fused = false;
  double samples = 1;
  // These multiply a language model's times.
  double attention = 1;
  double small_kernels = 1;
  double adapters = 1;
  double launch = 1;
};

// One without published runs is taken to be like the one that it descends from.
ArchitectureFactors factors_of(const Gpu& gpu, const GpuCalibration& calibration) {
  const auto& known = calibration.architectures;
  const auto found =
      known.find(known.contains(gpu.architecture) ? gpu.architecture : gpu.built_like);
  return found == known.end() ? ArchitectureFactors{} : found->second;
}

void fit_to_language(Roof& roof, const Recipe& recipe, const Gpu& gpu) {
  const LanguageKernels& fitted = roof.calibration.language;
  if (const auto known = fitted.products.find(gpu.architecture); known != fitted.products.end()) {
    roof.matmul_tensor_flops /= known->second;
    roof.attention_tensor_flops /= known->second;
  }
  const bool tuned = recipe.software == Software::megatron;
  const bool newer =
      gpu.fp16_tflops > 1.5 * gpu.sm_count * gpu.clock_ghz * ampere_flops_a_cycle / 1e3;
  roof.attention = tuned   ? fitted.tuned_attention
                   : newer ? fitted.attention_on_newer
                           : fitted.attention;
  if (!tuned && newer) {
    roof.attention_tensor_flops = roof.cycles * ampere_flops_a_cycle;
    roof.gpu_factor *= fitted.untuned_on_newer;
  }
  roof.small_kernels = fitted.small_kernels;
  roof.adapters =
      fitted.adapters * (fuses_kernels(recipe) ? 0.5 : 1); // its scale and sum are fused
  roof.launch = fitted.launch.at(stack_of(recipe));
}

Roof roof_of(const Step& step, const Gpu& gpu, const GpuCalibration& calibration) {
  const Recipe& recipe = step.recipe;
  const Precision precision = recipe.precision;
  Roof roof{.calibration = calibration,

            .factors = factors_of(gpu, calibration),
            .software = calibration.software.at(static_cast<std::size_t>(recipe.software)),
            .sm_count = gpu.sm_count,
            .cache_bytes = gpu.l2_mib * mib,
            .mixed = is_16_bit(precision),
            .nhwc = runs_channels_last(step),
            .fused = fuses_kernels(recipe),
            .samples = step.sequences.count};
  const double starved =
      gpu.watts > 0 ? gpu.sm_count * gpu.clock_ghz / gpu.watts / unthrottled_ghz_per_watt : 1;
  const double clock_share = std::pow(std::max(starved, 1.0), -calibration.power_exponent);
  // With more lanes than a V100's or an A100's, every load and index takes the turn of a product.
  const double lanes = gpu.fp32_tflops * 1e3 / 2 / (gpu.sm_count * gpu.clock_ghz);
  roof.fp32_flops = gpu.fp32_tflops * 1e12 * clock_share / roof.factors.fp32 *
                    std::pow(std::max(lanes / fed_lanes, 1.0), -calibration.lanes_exponent);
  roof.bytes = gpu.memory_gb_s * 1e9 / roof.factors.memory;
  roof.cycles = gpu.sm_count * gpu.clock_ghz * 1e9 * clock_share;
  if (gpu.fp16_tflops && precision != Precision::fp32) {
    // Older GPUs run tf32 as fp32, as PyTorch does.
    const double tflops =
        roof.mixed ? *gpu.fp16_tflops
                   : gpu.tf32_tflops.value_or(0) / roof.factors.tf32 / calibration.tf32_slowdown;
    const double flops = tflops * 1e12 * clock_share *
                         std::pow(*gpu.fp16_tflops / pivot_tflops, calibration.peak_exponent - 1);
    roof.conv_tensor_flops = flops / roof.factors.tensor_conv;
    roof.matmul_tensor_flops = roof.attention_tensor_flops = flops / roof.factors.tensor_matmul;
  }
  // Having no published run must not help: what slows a card in one precision is kept in the other.
  const double carried_over =
      std::max(1.0, gpu_factor(calibration, gpu.id, !roof.mixed).value_or(1));
  roof.gpu_factor = gpu_factor(calibration, gpu.id, roof.mixed).value_or(carried_over);
  if (is_amd(gpu)) {
    roof.gpu_factor *=
        (step.is_language ? calibration.amd_language : calibration.amd_images).slowdown;
  }
  if (step.is_language) {
    fit_to_language(roof, recipe, gpu);
  } else if (recipe.compile) { // it spares the host the same work, whatever the model
    const PerStack<double>& launch = calibration.language.launch;
    roof.launch = launch.at(stack_of(recipe)) / launch.at(stack_of({}));
  }
  return roof;
}

// Loads and index arithmetic bound it, so it goes with the SMs' cycles and not with their FLOPS.
// The tuned kernels are for 16 bits: windows up to 7 x 7 in channels-last, and up to 5 x 5 of fp16
// otherwise.
double depthwise_flops_reached(const Kernel& kernel, const Roof& roof) {
  const ConvolutionPaths& paths = roof.calibration.convolutions;
  const bool tuned =
      roof.mixed && (roof.nhwc ? kernel.depth <= 7 * 7
                               : kernel.depth <= 5 * 5 && kernel.format != NumberFormat::bf16);
  return roof.cycles * (tuned ? paths.tuned_depthwise_flops : paths.depthwise_flops);
}

// cuDNN's kernels for groups take 4, 8, 16 or 32 channels to a group, as ResNeXt has.
bool has_odd_groups(const Kernel& kernel) {
  const double width = kernel.width;
  return kernel.kind == OperatorKind::grouped_conv && width != 4 && width != 8 && width != 16 &&
         width != 32;
}

// Winograd's method computes whole tiles of 4 x 4 outputs, which a small image does not fill.
double winograd_gain(const Kernel& kernel, const Roof& roof) {
  if (!kernel.suits_winograd) {
    return 1;
  }
  const double side =
      std::max(std::round(std::sqrt(kernel.outputs / kernel.width / roof.samples)), 1.0);
  const double filled = side / (4 * std::ceil(side / 4));
  return std::max(roof.calibration.winograd_gain * filled * filled, 1.0);
}

// Tensor cores load 16 bytes at a time. A compiler pads the rows that do not divide so. cuDNN pads
// a convolution's channels, which wastes work only where they are summed over.
bool is_unaligned(const Kernel& kernel, const Roof& roof) {
  const auto is_odd = [](double length) { return static_cast<std::int64_t>(length) % 8 != 0; };
  if (!roof.mixed || kernel.kind == OperatorKind::grouped_conv ||
      kernel.kind == OperatorKind::attention) {
    return false;
  }
  return is_convolution(kernel.kind)
             ? is_odd(kernel.depth)
             : !roof.fused && (is_odd(kernel.width) || is_odd(kernel.depth));
}

double flops_reached(const Kernel& kernel, const KernelCost& cost, const Roof& roof) {
  if (kernel.kind == OperatorKind::depthwise_conv) {
    return depthwise_flops_reached(kernel, roof);
  }
  if (!multiplies_matrices(kernel.kind) || kernel.width == 0) {
    return roof.fp32_flops * cost.fp32_efficiency;
  }
  const GpuCalibration& fitted = roof.calibration;
  const double outputs_per_sm = kernel.outputs / roof.sm_count;
  const double experts_a_row = kernel.experts * kernel.width / kernel.outputs;
  const auto filled = [&](const HalfSizes& half) {
    return 1 / (1 + half.width / kernel.width + half.depth / kernel.depth +
                half.outputs_per_sm / outputs_per_sm +
                fitted.language.expert_half_rows * experts_a_row);
  };
  const double tensor_flops =
      kernel.format == NumberFormat::fp32 ? 0
      : is_convolution(kernel.kind)       ? roof.conv_tensor_flops
      : kernel.kind == OperatorKind::attention
          ? roof.attention_tensor_flops
          : roof.matmul_tensor_flops * (kernel.in_fp8 ? fitted.language.fp8_speedup : 1);
  const ConvolutionPaths& paths = fitted.convolutions;
  const bool odd = has_odd_groups(kernel);
  const double fp32_efficiency =
      (odd ? paths.odd_groups_fp32_efficiency : cost.fp32_efficiency) * winograd_gain(kernel, roof);
  const double tensor_efficiency =
      (odd ? paths.odd_groups_tensor_efficiency : cost.tensor_efficiency) /
      (is_unaligned(kernel, roof) ? fitted.unaligned_slowdown : 1);
  // The libraries pick the faster kernel, so allowing tensor cores never slows one down.
  return std::max(roof.fp32_flops * fp32_efficiency * filled(fitted.fp32_half),
                  tensor_flops * tensor_efficiency * filled(fitted.tensor_half)) /
         (odd && roof.nhwc ? paths.odd_groups_nhwc_slowdown : 1);
}

// Bytes moved for each one that the forward pass reads or writes.
double traffic_of(const Kernel& kernel, const KernelCost& cost, const Roof& roof) {
  // Tensor cores convolve in channels-last alone, so cuDNN transposes other tensors in and out.
  const bool transposes = is_convolution(kernel.kind) && multiplies_matrices(kernel.kind) &&
                          !roof.nhwc && kernel.format != NumberFormat::fp32 &&
                          roof.conv_tensor_flops > 0;
  return cost.traffic * (roof.mixed ? cost.mixed_traffic : 1) *
             (roof.nhwc ? cost.nhwc_traffic : 1) +
         (transposes ? roof.calibration.convolutions.transpose_traffic : 0);
}

// Winograd's method widens each 3 x 3 window to 6 x 6, and writes and reads those in all three
// passes. That outweighs the images where they are tiny.
double weight_traffic_of(const Kernel& kernel, const Roof& roof) {
  constexpr double widened = 3 * 2 * (6.0 * 6) / (3 * 3);
  const bool widens =
      kernel.suits_winograd && (kernel.format == NumberFormat::fp32 || roof.conv_tensor_flops == 0);
  return roof.calibration.weight_traffic + (widens ? widened : 0);
}

// The fitted costs are those of three passes: forward, and the gradients of inputs and of weights.
double roofline_seconds(const Kernel& kernel, const Roof& roof) {
  const GpuCalibration& fitted = roof.calibration;
  // A compiler writes a batch norm as it does any other, and so loses cuDNN's kernels for it.
  const OperatorKind kind = roof.fused && kernel.kind == OperatorKind::batch_norm
                                ? OperatorKind::layer_norm
                                : kernel.kind;
  const KernelCost& cost = fitted.kernels.at(static_cast<std::size_t>(kind));
  const double cached =
      roof.cache_bytes / (roof.cache_bytes + kernel.bytes / fitted.cache_reach + 1);
  const double bytes = kernel.bytes * traffic_of(kernel, cost, roof) * (1 - cached) +
                       kernel.weight_bytes * weight_traffic_of(kernel, roof);
  double compute_s =
      kernel.elements * cost.cycles * (roof.nhwc ? cost.nhwc_cycles : 1) / roof.cycles;
  if (kernel.flops > 0) {
    compute_s += 3 * kernel.flops / flops_reached(kernel, cost, roof);
  }
  const double memory_s = bytes / roof.bytes;
  // A rounded corner: real kernels near the ridge reach neither roof.
  return std::sqrt(compute_s * compute_s + memory_s * memory_s);
}

double kernel_seconds(const Kernel& kernel, const Roof& roof) {
  const GpuCalibration& fitted = roof.calibration;
  double seconds = roofline_seconds(kernel, roof);
  if (kernel.format == NumberFormat::tf32 && is_convolution(kernel.kind) && !roof.nhwc) {
    // It only allows tensor cores, which cuDNN does without where they would not repay transposing.
    Kernel plain = kernel;
    plain.format = NumberFormat::fp32;
    seconds = std::min(seconds, roofline_seconds(plain, roof));
  }
  seconds += fitted.kernel_floor_us * 1e-6;
  seconds *= (kernel.forwards + kernel.backwards) / 3.0 *
             std::max(is_convolution(kernel.kind) ? roof.software.conv : roof.software.other, 1.0);
  seconds *= kernel.kind == OperatorKind::attention ? roof.attention
             : kernel.flops == 0                    ? roof.small_kernels
                                                    : 1;
  seconds += ((kernel.forwards + 2) * kernel.side_bytes * roof.adapters +
              (kernel.forwards + kernel.backwards) * kernel.converted_bytes *
                  fitted.language.conversion_traffic) /
             roof.bytes;
  return kernel.count * seconds * roof.gpu_factor;
}

double launch_us(const Kernel& kernel, const GpuCalibration& fitted) {
  const double own_us = is_convolution(kernel.kind) ? fitted.conv_launch_us
                        : kernel.has_weights        ? fitted.weighted_launch_us
                                                    : fitted.launch_us;
  const double side_us = (kernel.side_products + (kernel.converted_bytes > 0 ? 1 : 0)) *
                         (fitted.weighted_launch_us + fitted.launch_us);
  return kernel.count * (own_us + side_us) * (kernel.forwards + 2) / 3;
}

} // namespace

double update_seconds_a_byte(const Recipe& recipe, const Gpu& gpu,
                             const GpuCalibration& calibration) {
  const bool fused = recipe.optimizer == Optimizer::adamw_fused ||
                     recipe.optimizer == Optimizer::adam8bit ||
                     recipe.software == Software::megatron;
  return (fused ? calibration.fused_optimizer_traffic : calibration.optimizer_traffic) *
         factors_of(gpu, calibration).memory / (gpu.memory_gb_s * 1e9);
}

StepTime step_time(const Step& step, const Gpu& gpu, const GpuCalibration& calibration) {
  const Roof roof = roof_of(step, gpu, calibration);
  StepTime time{.device_s = step.update_bytes *
                            update_seconds_a_byte(step.recipe, gpu, calibration) /
                            step.ranks.accumulation};
  for (const Kernel& kernel : step.kernels) {
    time.device_s += kernel_seconds(kernel, roof);
    time.launch_s += launch_us(kernel, calibration);
  }
  time.launch_s *= 1e-6 * roof.launch * (roof.mixed ? calibration.mixed_launch : 1) *
                   std::max(roof.software.launch, 1.0);
  return time;
}

double collective_launch_seconds(const Step& step, const GpuCalibration& calibration) {
  double calls = 0;
  for (const Collective& collective : step.collectives) {
    calls += collective.once_an_update || collective.kind == CollectiveKind::host_copy
                 ? 0
                 : collective.calls;
  }
  // Megatron's are launched by the kernels' own modules, and cost about what one of those does.
  const bool tuned = step.recipe.software == Software::megatron;
  return 1e-6 * calls *
         (tuned ? calibration.weighted_launch_us : calibration.language.collective_launch_us);
}

StepTime on_host(StepTime time, double cpu_speed) {
  return {time.device_s, time.launch_s / cpu_speed};
}

std::vector<double> operator_seconds(const Step& step, std::size_t operators, const Gpu& gpu,
                                     const GpuCalibration& calibration) {
  const Roof roof = roof_of(step, gpu, calibration);
  std::vector<double> seconds(operators);
  for (const Kernel& kernel : step.kernels) {
    seconds.at(kernel.source) += kernel_seconds(kernel, roof);
  }
  return seconds;
}

double step_seconds(StepTime time) {
  const double device = time.device_s * time.device_s;
  const double launch = time.launch_s * time.launch_s;
  return std::sqrt(std::sqrt(device * device + launch * launch));
}

double other_part_seconds(double step_s, double part_s) {
  return std::pow(std::pow(step_s, 4) - std::pow(part_s, 4), 0.25);
}

StepTime corrected(StepTime time, Correction correction) {
  return {time.device_s * correction.device, time.launch_s * correction.launch};
}

} // namespace advisor
