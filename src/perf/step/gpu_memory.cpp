#include "advisor/perf/step/gpu_memory.hpp"

#include "advisor/base/units.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// One sample's, by where they lie.
struct Activations {
  double in_blocks = 0;
  double outside = 0;
  double block_inputs = 0;
  double largest_block_input = 0;
  double largest = 0;
  double operators = 0;
};

Activations activations_of(const ModelDescription& model, const StepSetup& setup) {
  const Precision precision = setup.settings.precision;
  const bool half = runs_in_half(setup.training, precision);
  Activations sums;
  for (const Operator& op : model.operators) {
    const auto in_precision = [&](double fp32, double mixed) {
      // Losses widen their logits to fp32 whatever the model runs in.
      const bool stays_wide = op.kind == OperatorKind::softmax && !op.in_block;
      return half && !stays_wide ? fp32 / 2 : is_mixed(precision) ? mixed : fp32;
    };
    (op.in_block ? sums.in_blocks : sums.outside) +=
        op.count * in_precision(op.saved_bytes_fp32, op.saved_bytes_mixed);
    sums.largest = std::max(sums.largest, in_precision(op.bytes_fp32, op.bytes_mixed));
    // A block that starts with a wide operator has an fp32 input under autocast too.
    const bool wide_input = op.kind == OperatorKind::cast || op.bytes_mixed >= op.bytes_fp32;
    const double input =
        in_precision(op.block_input_bytes * (wide_input ? 1 : 2), op.block_input_bytes);
    sums.block_inputs += op.count * input;
    sums.largest_block_input = std::max(sums.largest_block_input, input);
    sums.operators += op.count;
  }
  return sums;
}

// Each block's input stays, and one block at a time is run again. A model with no blocks is cut
// into as many segments as each has operators, which keeps the least.
double kept_with_checkpoints(const Activations& sums) {
  const double all = sums.in_blocks + sums.outside;
  return std::min(all, sums.block_inputs > 0
                           ? sums.outside + sums.block_inputs +
                                 sums.in_blocks * sums.largest_block_input / sums.block_inputs
                           : 2 * all / std::sqrt(sums.operators));
}

// FSDP holds what lies outside the blocks, the block that runs, and the next one.
double gathered_parameters(const ModelDescription& model) {
  double in_blocks = 0;
  double blocks = 0;
  for (const Operator& op : model.operators) {
    in_blocks += op.in_block ? op.count * op.parameters : 0;
    blocks += op.block_input_bytes > 0 ? op.count : 0;
  }
  return blocks > 2 ? model.parameters - in_blocks * (1 - 2 / blocks) : model.parameters;
}

double with_context_gib(const TensorBytes& bytes, const MemoryCalibration& calibration) {
  return calibration.context_gib + allocated_gib(bytes, calibration);
}

} // namespace

bool has_blocks(const ModelDescription& model) {
  return std::ranges::any_of(model.operators, &Operator::in_block);
}

bool is_adapted(const Operator& op, bool model_has_blocks) {
  return op.kind == OperatorKind::matmul && op.weight_shape.size() == 2 &&
         (op.in_block || !model_has_blocks);
}

double trained_parameters(const ModelDescription& model, const Training& training) {
  if (training.lora_rank == 0) {
    return model.parameters - model.frozen_parameters;
  }
  const bool blocks = has_blocks(model);
  double sides = 0;
  for (const Operator& op : model.operators) {
    sides += is_adapted(op, blocks)
                 ? op.count * static_cast<double>(op.weight_shape[0] + op.weight_shape[1])
                 : 0;
  }
  return training.lora_rank * sides;
}

double checkpoint_bytes(const ModelDescription& model, const Training& training) {
  return trained_parameters(model, training) *
         (4 + state_bytes(training.optimizer.value_or(model.optimizer)));
}

TensorBytes tensor_bytes(const ModelDescription& model, const StepSetup& setup) {
  const Training& training = setup.training;
  const bool mixed = is_mixed(setup.settings.precision);
  const double width = mixed ? 2 : 4; // of the weights that the kernels read
  const double trained = trained_parameters(model, training);
  const bool half = runs_in_half(training, setup.settings.precision);
  const bool lora = training.lora_rank > 0;
  const double frozen = (lora ? model.parameters : model.frozen_parameters) * (half ? 2 : 4);
  const double shards = training.sharding == Sharding::fsdp ? setup.gpus : 1;

  const Activations sums = activations_of(model, setup);
  TensorBytes bytes{
      .weights = (frozen + 4 * trained) / shards,
      .gradients = 4 * trained / shards,
      .optimizer = state_bytes(training.optimizer.value_or(model.optimizer)) * trained / shards,
      .activations =
          setup.settings.batch *
          (training.checkpointing ? kept_with_checkpoints(sums) : sums.in_blocks + sums.outside),
      .largest = setup.settings.batch * sums.largest};
  if (shards > 1) {
    bytes.weights += width * gathered_parameters(model);
    bytes.gradients += lora ? 0 : width * gathered_parameters(model);
  } else {
    bytes.weights += mixed ? 2 * (half ? trained : model.parameters) : 0;
    bytes.gradients *= setup.gpus > 1 ? 2 : 1; // DDP copies them into its buckets
  }
  return bytes;
}

double allocated_gib(const TensorBytes& bytes, const MemoryCalibration& calibration) {
  return (bytes.weights + bytes.gradients + bytes.optimizer +
          bytes.activations * calibration.saved_factor +
          bytes.largest * calibration.transient_factor) /
         gib;
}

double needed_gib(const ModelDescription& model, const StepSetup& setup,
                  const MemoryCalibration& calibration) {
  return with_context_gib(tensor_bytes(model, setup), calibration);
}

double gpu_memory_gib(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                      const MemoryCalibration& calibration) {
  const TensorBytes bytes = tensor_bytes(model, setup);
  const double needed = with_context_gib(bytes, calibration);
  const double cache = bytes.largest * calibration.cached_transients +
                       bytes.activations * calibration.cached_activations +
                       bytes.gradients * calibration.cached_gradients;
  return std::max(needed, std::min(needed + cache / gib, gpu.memory_gib));
}

} // namespace advisor
