#include "advisor/perf/step/memory.hpp"

#include "advisor/base/units.hpp"

#include <algorithm>

namespace advisor {
namespace {

// What is held at one moment. The state is plain arithmetic, and the activations are an estimate.
struct Moment {
  double state = 0;
  double activations = 0;
};

// A language model's peak is at one of four moments, and what it holds differs much between them.
GpuMemory by_moment(const Step& step, const MemoryCalibration& calibration, double z) {
  const LanguageMemory& fitted = calibration.language;
  const double logit_copies = fitted.logit_copies.at(stack_of(step.recipe));
  Moment at_loss;
  Moment backward_starts;
  Moment backward_ends;
  Moment at_update;
  double gathered = 0;
  double largest = 0;
  for (const Tensor& tensor : step.tensors) {
    const bool is_state = tensor.role != TensorRole::activations;
    const auto hold = [&](std::initializer_list<Moment*> moments, double copies = 1) {
      for (Moment* moment : moments) {
        (is_state ? moment->state : moment->activations) += copies * tensor.bytes;
      }
    };
    switch (tensor.lifetime) {
    case Lifetime::whole_step:
      hold({&at_loss, &backward_starts, &backward_ends, &at_update});
      break;
    case Lifetime::until_backward:
      hold({&at_loss, &backward_starts});
      break;
    case Lifetime::one_block:
      hold({&backward_starts, &backward_ends});
      at_loss.state += tensor.role == TensorRole::weights ? tensor.bytes : 0;
      gathered += is_state ? tensor.bytes : 0;
      break;
    case Lifetime::one_kernel:
      largest = std::max(largest, tensor.bytes);
      break;
    case Lifetime::at_loss:
      hold({&at_loss}, logit_copies);
      break;
    case Lifetime::in_pipeline:
      hold({&backward_starts});
      break;
    case Lifetime::end_of_backward:
      hold({&backward_ends});
      break;
    case Lifetime::after_backward:
      hold({&backward_ends, &at_update});
      break;
    case Lifetime::at_update:
      hold({&at_update});
      break;
    case Lifetime::on_host:
      break;
    }
  }
  backward_starts.activations += largest * fitted.transient_factor;
  backward_ends.activations += largest * fitted.transient_factor;
  const auto peak_gib = [&](double more_activations) {
    double peak = 0;
    for (const Moment& moment : {at_loss, backward_starts, backward_ends, at_update}) {
      peak = std::max(peak, moment.state + moment.activations * (1 + more_activations));
    }
    return peak / gib;
  };
  const double allocated = peak_gib(0);
  const double margin = gathered > 0 ? fitted.sharded_margin : fitted.margin;
  const double most_activations =
      std::max({at_loss.activations, backward_starts.activations, backward_ends.activations});
  return {allocated,
          (most_activations * fitted.cached_activations + gathered * fitted.cached_gathered) / gib,
          allocated + calibration.context_gib, peak_gib(margin * z / z_90) - allocated};
}

} // namespace

TensorBytes tensor_bytes(const Step& step) {
  constexpr std::array by_role = {&TensorBytes::weights, &TensorBytes::gradients,
                                  &TensorBytes::optimizer, &TensorBytes::activations};
  TensorBytes bytes;
  for (const Tensor& tensor : step.tensors) {
    if (tensor.lifetime == Lifetime::one_kernel) {
      bytes.largest = std::max(bytes.largest, tensor.bytes);
    } else if (tensor.lifetime == Lifetime::on_host) {
      bytes.on_host += tensor.bytes;
    } else if (tensor.lifetime != Lifetime::at_update) { // the activations are gone by then
      bytes.*by_role.at(static_cast<std::size_t>(tensor.role)) += tensor.bytes;
    }
  }
  return bytes;
}

GpuMemory gpu_memory(const Step& step, const MemoryCalibration& calibration, double z) {
  if (step.is_language) {
    return by_moment(step, calibration, z);
  }
  // In other models the activations outweigh the rest, so all is taken to be held at once.
  const TensorBytes bytes = tensor_bytes(step);
  const double allocated = (bytes.weights + bytes.gradients + bytes.optimizer +
                            bytes.activations * calibration.saved_factor +
                            bytes.largest * calibration.transient_factor) /
                           gib;
  const double cached = bytes.largest * calibration.cached_transients +
                        bytes.activations * calibration.cached_activations +
                        bytes.gradients * calibration.cached_gradients;
  const double needed = allocated + calibration.context_gib;
  return {allocated, cached / gib, needed, needed * (factor_at(calibration.spread, z) - 1)};
}

double shown_gib(const GpuMemory& memory, const Gpu& gpu) {
  return std::max(memory.needed, std::min(memory.needed + memory.cached, gpu.memory_gib));
}

} // namespace advisor
