#include "advisor/perf/step/memory.hpp"

#include "advisor/base/units.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

double context_gib(const Recipe& recipe, const MemoryCalibration& calibration) {
  const bool is_older =
      recipe.software == Software::pytorch_1 || recipe.software == Software::tensorflow_1;
  return calibration.context_gib + (is_older ? calibration.all_kernels_gib : 0);
}

// Bytes, in all and by what they are for.
struct Held {
  double bytes = 0;
  ByRole by_role{};

  void add(TensorRole role, double more) {
    bytes += more;
    by_role.at(static_cast<std::size_t>(role)) += more;
  }

  void add(const Held& other, double share = 1) {
    bytes += share * other.bytes;
    std::ranges::transform(by_role, other.by_role, by_role.begin(),
                           [&](double ours, double theirs) { return ours + share * theirs; });
  }

  [[nodiscard]] ByRole gib_by_role() const {
    ByRole scaled{};
    std::ranges::transform(by_role, scaled.begin(), [](double each) { return each / gib; });
    return scaled;
  }
};

// What is held at one moment. The state is plain arithmetic, and the activations are an estimate.
struct Moment {
  Held state;
  double activations = 0;
  double kept = 0; // of those, what lies still from the forward pass to the backward one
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
    const bool is_kept = !is_state && (tensor.lifetime == Lifetime::until_backward ||
                                       tensor.lifetime == Lifetime::in_pipeline);
    const auto hold = [&](std::initializer_list<Moment*> moments, double copies = 1) {
      for (Moment* moment : moments) {
        moment->state.add(tensor.role, is_state ? copies * tensor.bytes : 0);
        moment->activations += is_state ? 0 : copies * tensor.bytes;
        moment->kept += is_kept ? tensor.bytes : 0;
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
      at_loss.state.add(tensor.role, tensor.role == TensorRole::weights ? tensor.bytes : 0);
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
  const double passing_margin = gathered > 0 ? fitted.sharded_margin : fitted.margin;
  const std::array moments = {&at_loss, &backward_starts, &backward_ends, &at_update};
  const auto peak_gib = [&](double margins) {
    double peak = 0;
    for (const Moment* moment : moments) {
      const double margin =
          moment->kept * fitted.margin + (moment->activations - moment->kept) * passing_margin;
      peak = std::max(peak, moment->state.bytes + moment->activations + margins * margin);
    }
    return peak / gib;
  };
  const double allocated = peak_gib(0);
  const Moment& fullest = *std::ranges::max(
      moments, {}, [](const Moment* moment) { return moment->state.bytes + moment->activations; });
  Held held = fullest.state;
  held.add(TensorRole::activations, fullest.activations);
  const double most_activations =
      std::max({at_loss.activations, backward_starts.activations, backward_ends.activations});
  return {allocated,
          (most_activations * fitted.cached_activations + gathered * fitted.cached_gathered) / gib,
          allocated + context_gib(step.recipe, calibration), peak_gib(z / z_90) - allocated,
          held.gib_by_role()};
}

// The tensors that `Step::backward` leaves out, by when they are held.
struct BesideActivations {
  Held whole_step;
  Held both_passes;
  Held freed_by_backward; // the weights' 16-bit copies
  Held made_by_backward;
  Held at_update;
};

BesideActivations beside_activations(const Step& step) {
  BesideActivations bytes;
  for (const Tensor& tensor : step.tensors) {
    const double state = tensor.role == TensorRole::activations ? 0 : tensor.bytes;
    switch (tensor.lifetime) {
    case Lifetime::whole_step:
      bytes.whole_step.add(tensor.role, tensor.bytes);
      break;
    case Lifetime::until_backward:
      bytes.freed_by_backward.add(tensor.role, state);
      break;
    case Lifetime::one_block:
      bytes.both_passes.add(tensor.role, state);
      break;
    case Lifetime::in_pipeline:
      bytes.both_passes.add(tensor.role, tensor.bytes);
      break;
    case Lifetime::end_of_backward:
    case Lifetime::after_backward:
      bytes.made_by_backward.add(tensor.role, tensor.bytes);
      break;
    case Lifetime::at_update:
      bytes.at_update.add(tensor.role, tensor.bytes);
      break;
    case Lifetime::one_kernel:
    case Lifetime::at_loss:
    case Lifetime::on_host:
      break;
    }
  }
  return bytes;
}

// Other models' layers differ in size, so their peak can come anywhere in the backward pass.
GpuMemory along_backward(const Step& step, const MemoryCalibration& calibration, double z) {
  const BesideActivations state = beside_activations(step);
  const double at_update = state.made_by_backward.bytes + state.at_update.bytes;
  const TensorBytes all = tensor_bytes(step);
  const double made_by_forward =
      all.weights + all.gradients + all.optimizer + all.activations - state.made_by_backward.bytes;
  // Blocks that are run again cast their weights again, so autocast's copies end with forward.
  const bool recomputes = step.recipe.recompute != Recompute::none;
  Held peak = state.made_by_backward;
  peak.add(state.at_update);
  for (const BackwardMoment& moment : step.backward) {
    const bool has_copies = !recomputes || &moment == &step.backward.back();
    Held held = state.both_passes;
    held.add(TensorRole::activations, moment.activation_bytes);
    held.add(state.freed_by_backward, has_copies ? 1 - moment.share_done : 0);
    held.add(state.made_by_backward, moment.share_done);
    peak = held.bytes > peak.bytes ? held : peak;
  }
  peak.add(state.whole_step);
  const double allocated = peak.bytes;
  // The allocator keeps the blocks of the forward pass, and later tensors fit only some of them.
  const double reserved =
      std::max(allocated, made_by_forward + all.largest * calibration.cached_transients +
                              at_update * calibration.cached_gradients) +
      all.activations * calibration.cached_activations;
  return {allocated / gib, (reserved - allocated) / gib,
          allocated / gib + context_gib(step.recipe, calibration),
          allocated / gib * calibration.margin * z / z_90, peak.gib_by_role()};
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
  return step.is_language ? by_moment(step, calibration, z) : along_backward(step, calibration, z);
}

double shown_gib(const GpuMemory& memory, const Gpu& gpu) {
  return std::max(memory.needed, std::min(memory.needed + memory.cached, gpu.memory_gib));
}

} // namespace advisor
