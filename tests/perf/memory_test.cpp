#include "advisor/base/units.hpp"
#include "advisor/perf/step/memory.hpp"
#include "catch.hpp"

using namespace advisor;

namespace {

Operator layer_of(double parameters, double kept_bytes, double moved_bytes = 0, int count = 1) {
  return {.kind = OperatorKind::matmul,
          .count = count,
          .parameters = parameters,
          .bytes_fp32 = moved_bytes,
          .saved_bytes_fp32 = kept_bytes};
}

Step step_of_layers(std::vector<Operator> operators, Recipe recipe = {}) {
  ModelDescription model{.operators = std::move(operators)};
  for (const Operator& op : model.operators) {
    model.parameters += op.count * op.parameters;
  }
  recipe.precision = Precision::fp32;
  return lower(model, recipe);
}

double allocated_bytes_of(std::vector<Operator> operators, const Recipe& recipe = {}) {
  return gpu_memory(condensed(step_of_layers(std::move(operators), recipe)), {}).allocated * gib;
}

} // namespace

TEST_CASE("gradients add to the activations only where they are made before those are freed") {
  const Operator wide = layer_of(0, 1000);
  const Operator heavy = layer_of(100, 0);
  constexpr double state = 800; // the weights and their momentum
  CHECK(allocated_bytes_of({heavy, wide}) == Approx(state + 1000));
  CHECK(allocated_bytes_of({wide, heavy}) == Approx(state + 1000 + 400));
  // The last of ten blocks has a tenth of the gradients.
  CHECK(allocated_bytes_of({layer_of(5, 50, 0, 10), layer_of(5, 50, 0, 10)}) ==
        Approx(state + 1000 + 20));
}

TEST_CASE("an early layer's gradients take the room of the later layers' activations") {
  CHECK(allocated_bytes_of({layer_of(0, 100, 500), layer_of(0, 1000)}) == Approx(1100));
  CHECK(allocated_bytes_of({layer_of(0, 100, 1500), layer_of(0, 1000)}) == Approx(1600));
}

TEST_CASE("at a small batch, the peak is in Adam's update") {
  CHECK(allocated_bytes_of({layer_of(100, 10)}, {.optimizer = Optimizer::adamw}) == Approx(2000));
  CHECK(allocated_bytes_of({layer_of(100, 10)}, {.optimizer = Optimizer::adamw_fused}) ==
        Approx(1610));
}

TEST_CASE("a convolution needs a workspace unless its channels are last") {
  Operator conv = layer_of(0, 100, 500);
  conv.kind = OperatorKind::conv;
  CHECK(allocated_bytes_of({conv}) == Approx(1100));
  CHECK(allocated_bytes_of({conv}, {.layout = Layout::nhwc}) == Approx(600));
}

TEST_CASE("what a run needs is its tensors, the context and a margin, whatever is cached") {
  const MemoryCalibration calibration{
      .context_gib = 1, .all_kernels_gib = 0.5, .cached_transients = 5, .margin = 0.1};
  const std::vector layers = {layer_of(0, 8 * gib, 2 * gib)};
  const GpuMemory memory = gpu_memory(step_of_layers(layers), calibration);
  CHECK(memory.cached == Approx(8));
  CHECK(needed_gib(memory, true) == Approx(11));
  CHECK(needed_gib(memory, false) == Approx(12));
  CHECK(gpu_memory(step_of_layers(layers, {.software = Software::pytorch_1}), calibration).needed ==
        Approx(11.5));
}
