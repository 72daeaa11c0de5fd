#pragma once

// The fitted constants under profiles/calibration, and the few that are assumed.

#include "advisor/base/range.hpp"
#include "advisor/perf/input/worker_calibration.hpp"
#include "advisor/perf/step/memory_calibration.hpp"
#include "advisor/workload/loader.hpp"
#include "advisor/workload/model.hpp"

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace advisor {

// Forward and backward together, per unit of the forward pass.
struct KernelCost {
  double traffic = 3;           // bytes moved per byte read and written
  double cycles = 0.1;          // SM cycles per element
  double nhwc_traffic = 1;      // what channels-last multiplies the traffic by
  double nhwc_cycles = 1;       // and the cycles
  double mixed_traffic = 1;     // what mixed precision multiplies the traffic by
  double tensor_efficiency = 1; // share of the peak, on large shapes
  double fp32_efficiency = 1;
};

// Multiply an architecture's times.
struct ArchitectureFactors {
  double tensor_conv = 1;
  double tensor_matmul = 1;
  double tf32 = 1;
  double fp32 = 1;
  double memory = 1;
};

// Multiply a software generation's times, against today's PyTorch. Old code is never made the
// faster.
struct SoftwareFactors {
  double conv = 1;
  double other = 1;
  double launch = 1;
};

// The sizes at which a product runs at half its best rate, were the others very large.
struct HalfSizes {
  double width = 32; // of its output
  double depth = 32; // of what is summed over
  double outputs_per_sm = 2000;
};

// cuDNN has kernels of their own for some convolutions, and falls back on general ones for the
// rest.
struct ConvolutionPaths {
  double transpose_traffic = 0; // that tensor cores add to tensors which are not channels-last
  double depthwise_flops = 5;   // of one SM in a cycle, in a plain loop over the window
  double tuned_depthwise_flops = 20;
  double odd_groups_tensor_efficiency = 1; // of groups whose width has no kernel of its own
  double odd_groups_fp32_efficiency = 1;
  double odd_groups_nhwc_slowdown = 1;
};

// The three language parts are fitted together, on top of the others. These multiply times.
struct LanguageKernels {
  std::map<std::string, double> products; // by architecture, for those with published runs
  double attention = 1;                   // FlashAttention 2
  double attention_on_newer = 1;          // the same, on GPUs that it cannot fill
  double tuned_attention = 1;             // cuDNN's
  double untuned_on_newer = 1;            // all of PyTorch's own kernels, on those GPUs
  double small_kernels = 1;
  double adapters = 1;
  PerStack<double> launch = {1, 1, 1, 1};

  // These hold for any model.
  double fp8_speedup = 2;
  double conversion_traffic = 1;
  double expert_half_rows = 1e-9;  // at which an expert's product runs at half its rate
  double collective_launch_us = 0; // of the host, for each call that PyTorch makes from Python
  double host_update_gb_s = 100;   // of an optimizer, on all of a large node's CPUs

  Spread one_node_spread;
  Spread many_nodes_spread;
};

struct LanguageLinks {
  double overlap = 0.9; // these two in place of those of other models
  double straggler = 0.03;
  double tuned_overlap = 0.5; // share of the exchanges within a pass that Megatron hides
  double hop_us = 1e-9;       // for each further node of a ring
};

// Of GPUs that the roofline was not fitted to, from their few runs beside it.
struct OtherMaker {
  double slowdown = 1;
  Spread spread;
};

struct GpuCalibration {
  std::array<KernelCost, operator_kind_count> kernels;
  std::map<std::string, ArchitectureFactors> architectures;
  // What the architecture and the power limit leave over. Only for GPUs with published runs, in
  // fp32 or tf32 for the first, and in mixed precision for the second.
  std::map<std::string, double> fp32_gpu_factors;
  std::map<std::string, double> mixed_gpu_factors;
  std::array<SoftwareFactors, spellings(Software{}).size()> software;
  HalfSizes tensor_half;
  HalfSizes fp32_half{16, 16, 1000};
  ConvolutionPaths convolutions;
  double tf32_slowdown = 1;      // against its peak, beyond that of 16 bits against theirs
  double unaligned_slowdown = 1; // of a 16-bit product whose rows are no multiple of 16 bytes
  double lanes_exponent = 0.3;   // how far an SM falls short of feeding over 64 lanes of fp32
  double power_exponent = 0.3;   // how far a low power limit holds the clock down
  double cache_reach = 0.5;      // the share of L2 that a kernel's tensors may take for half to hit
  double weight_traffic = 3;
  double winograd_gain = 1.8;
  double peak_exponent = 1; // below one, large tensor peaks are harder to reach
  double kernel_floor_us = 15;
  double optimizer_traffic = 2.5; // it makes a pass for each operation of its formula
  double fused_optimizer_traffic = 1.2;
  double launch_us = 40;          // host time per operator, on the reference CPU
  double weighted_launch_us = 80; // of one with parameters
  double conv_launch_us = 150;
  double mixed_launch = 1.2;
  double own_error_share = 0; // of a measurement's distance from the estimate, that is its GPU's
  LanguageKernels language;

  Spread estimated_spread;           // on a GPU with published runs in that precision
  Spread unseen_gpu_spread;          // what any other adds
  Spread scaled_spread;              // from a rate on another GPU
  Spread batch_spread;               // from a rate at another batch size
  Spread unseen_architecture_spread; // in place of an unseen GPU's, where none like it has runs
  OtherMaker amd_images;
  OtherMaker amd_language;
};

// Empty for a GPU without published runs in that precision.
std::optional<double> gpu_factor(const GpuCalibration& calibration, const std::string& gpu,
                                 bool mixed);

struct SyncCalibration {
  double nvlink_efficiency = 0.4;
  double nvlink_latency_us = 50;
  double rdma_efficiency = 0.6;
  double rdma_latency_us = 200;
  double pcie_efficiency = 0.5;
  double tcp_gb_s = 1; // what NCCL gets over plain sockets, however fast the link
  double tcp_latency_us_per_gpu = 1000;
  double overlap = 0.7; // share of the all-reduce that hides behind the backward pass
  // Share of a step lost to the slower of two GPUs. The slowest of n lags by the root of log n.
  double straggler = 0.02;
  Spread one_node_spread;
  Spread many_nodes_spread;
  LanguageLinks language;
};

struct PlacementCalibration {
  double bandwidth_share = 1; // of the GPU's, at which decoding and augmenting move their bytes
  Spread bandwidth_share_spread;
  double engine_megapixels_per_s = 1e9; // of one JPEG engine
  Spread engine_spread;
  double receive_ms_per_mib = 0; // of tensors, on the reference CPU
  double send_ms_per_mib = 0;
};

struct Assumptions {
  double startup_minutes = 0;
  Spread startup_spread;
  double compile_seconds = 0; // that torch.compile adds to the first epoch
  double boot_disk_gib = 0;
  double system_disk_gib = 0; // of that, what the image and the packages take
  double system_gib = 0;
  double trainer_gib = 0; // host memory of one training process
  double staging_readers = 1;
  double local_write_share = 1;       // of a local disk's read rate
  double checkpoint_writer_mib_s = 1; // of one process
  double unknown_disk_mib_s = 1;
  int kept_checkpoints = 1;
  double spot_life_hours = 1e9; // where no rate of interruption is published
  Spread spot_life_spread;
  double unknown_model_parameters = 1;
  double usual_bandwidth_share = 1; // of the datasheet's, that a plain copy reaches
  double largest_image_factor = 1;  // over the mean pixels, where no header was read
  double tensor_link_share = 1;     // of a network link, that shipped tensors can fill
  double far_latency_ms = 0;        // added to a request from another region or cloud
  double far_link_share = 1;        // of a machine's network link, on that route
  Spread offloaded_host_spread;
  Spread known_rate_spread;
  Spread spread_per_doubling_of_workers;
  Spread measured_storage_spread;
  Spread documented_storage_spread;
  Spread assumed_storage_spread;
};

// The native pipeline on the reference CPU.
struct NativeCalibration {
  StageTimes reference_ms;
  PerStage<StageCost> stages; // from bytes and pixels alone, where there was no probe
  Spread spread;
};

struct Calibration {
  GpuCalibration gpu;
  MemoryCalibration memory;
  SyncCalibration sync;
  NativeCalibration native;
  PlacementCalibration placements;
  WorkerCalibration workers;
  double tie_loss = 0; // of the rate, where the CPUs and the GPUs are equally fast
  std::vector<LoaderDescription> loaders;
  Assumptions assumptions;
};

Calibration load_calibration(const std::filesystem::path& profiles);

void visit_constants(GpuCalibration& calibration, const ConstantVisitor& visit);
void visit_constants(SyncCalibration& calibration, const ConstantVisitor& visit);
void visit_language_speed(Calibration& calibration, const ConstantVisitor& visit);

} // namespace advisor
