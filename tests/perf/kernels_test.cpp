// Which kernel the libraries and the compiler pick, and how a measurement goes to another GPU.

#include "advisor/perf/step/anchor.hpp"
#include "catch.hpp"

#include <cmath>

using namespace advisor;

namespace {

// A terabyte a second, and 100 billion SM cycles.
const Gpu round_card{.architecture = "one",
                     .memory_gb_s = 1000,
                     .fp32_tflops = 10,
                     .tf32_tflops = 50,
                     .fp16_tflops = 100,
                     .sm_count = 100,
                     .clock_ghz = 1};

GpuCalibration without_overheads() {
  GpuCalibration calibration{
      .tensor_half = {0, 0, 0}, .fp32_half = {0, 0, 0}, .weight_traffic = 0, .kernel_floor_us = 0};
  for (KernelCost& cost : calibration.kernels) {
    cost.cycles = 0;
  }
  return calibration;
}

std::vector<double> times_of(const std::vector<Operator>& operators, const Recipe& recipe,
                             const GpuCalibration& calibration = without_overheads(),
                             const Gpu& gpu = round_card) {
  return operator_seconds(lower({.operators = operators}, recipe), operators.size(), gpu,
                          calibration);
}

Operator depthwise_of(std::int64_t window) {
  return {
      .kind = OperatorKind::depthwise_conv, .weight_shape = {96, 1, window, window}, .macs = 1e9};
}

Operator three_by_three(std::int64_t in, std::int64_t out, std::int64_t side = 32) {
  return {.kind = OperatorKind::conv,
          .input_shape = {1, in, side, side},
          .output_shape = {1, out, side, side},
          .weight_shape = {out, in, 3, 3},
          .macs = static_cast<double>(9 * in * out * side * side)};
}

// It moves a gigabyte, and so takes 3 ms.
Operator moving(OperatorKind kind, std::int64_t size) {
  return {.kind = kind,
          .input_shape = {size},
          .output_shape = {size},
          .bytes_fp32 = 1e9,
          .bytes_mixed = 1e9};
}

} // namespace

TEST_CASE("a depthwise convolution is fast only where a tuned kernel takes it") {
  constexpr double plain_s = 6e9 / (5 * 1e11);
  constexpr double tuned_s = 6e9 / (20 * 1e11);
  const auto time = [](std::int64_t window, Precision precision, Layout layout) {
    return times_of({depthwise_of(window)}, {.precision = precision, .layout = layout}).front();
  };
  CHECK(time(5, Precision::amp, Layout::nchw) == Approx(tuned_s));
  CHECK(time(7, Precision::amp, Layout::nchw) == Approx(plain_s));
  CHECK(time(5, Precision::bf16, Layout::nchw) == Approx(plain_s));
  CHECK(time(7, Precision::bf16, Layout::nhwc) == Approx(tuned_s));
  CHECK(time(9, Precision::amp, Layout::nhwc) == Approx(plain_s));
  CHECK(time(3, Precision::tf32, Layout::nhwc) == Approx(plain_s));

  Gpu more_lanes = round_card;
  more_lanes.fp32_tflops *= 2;
  CHECK(times_of({depthwise_of(7)}, {.precision = Precision::fp32}, without_overheads(), more_lanes)
            .front() == Approx(plain_s));
}

TEST_CASE("a ConvNeXt block runs in channels-last without being asked to") {
  const Operator norm = moving(OperatorKind::layer_norm, 1);
  const double asked = times_of({depthwise_of(7)}, {.layout = Layout::nhwc}).front();
  CHECK(times_of({depthwise_of(7), norm}, {}).front() == Approx(asked));
  CHECK(times_of({depthwise_of(7), norm, moving(OperatorKind::batch_norm, 1)}, {}).front() ==
        Approx(4 * asked));
}

TEST_CASE("tensor cores transpose what is not channels-last, unless the compiler has") {
  GpuCalibration calibration = without_overheads();
  calibration.convolutions.transpose_traffic = 2;
  Operator pointwise = moving(OperatorKind::pointwise_conv, 1);
  pointwise.weight_shape = {256, 64, 1, 1};
  const auto time = [&](const Recipe& recipe, const Operator& beside = {}) {
    return times_of({pointwise, beside}, recipe, calibration).front();
  };
  CHECK(time({}) == Approx(0.005));
  CHECK(time({.precision = Precision::tf32}) == Approx(0.003)); // it may do without them
  CHECK(time({.precision = Precision::fp32}) == Approx(0.003));
  CHECK(time({.layout = Layout::nhwc}) == Approx(0.003));
  CHECK(time({.compile = true}, three_by_three(128, 128)) == Approx(0.003));
  CHECK(time({.compile = true}, three_by_three(256, 128)) == Approx(0.005));
  CHECK(time({.compile = true}, {.kind = OperatorKind::grouped_conv}) == Approx(0.005));
  pointwise.weight_shape = {64, 64, 1, 1};
  CHECK(time({.compile = true}) == Approx(0.005));
}

TEST_CASE("groups of an odd width are slow in channels-last") {
  GpuCalibration calibration = without_overheads();
  calibration.convolutions.odd_groups_nhwc_slowdown = 6;
  const auto slowdown = [&](std::int64_t width) {
    const Operator op{.kind = OperatorKind::grouped_conv,
                      .weight_shape = {8 * width, width, 3, 3},
                      .groups = 8,
                      .macs = 1e9};
    return times_of({op}, {.layout = Layout::nhwc}, calibration).front() /
           times_of({op}, {}, calibration).front();
  };
  CHECK(slowdown(32) == Approx(1));
  CHECK(slowdown(24) == Approx(6));
}

TEST_CASE("Winograd's method gains nothing on an image smaller than its tile") {
  const auto gain = [](std::int64_t side) {
    const Operator op = three_by_three(64, 64, side);
    return 16 * 6 * op.macs / 1e13 /
           times_of({op}, {.batch_size = 16, .precision = Precision::fp32}).front();
  };
  CHECK(gain(32) == Approx(1.8));
  CHECK(gain(7) == Approx(1.8 * 49 / 64));
  CHECK(gain(2) == Approx(1));
}

TEST_CASE("Winograd's widened weights are moved in fp32, and not on tensor cores") {
  GpuCalibration calibration = without_overheads();
  calibration.winograd_gain = 1;
  Operator tiny = three_by_three(512, 512, 1);
  tiny.parameters = 9 * 512 * 512;
  const auto time = [&](Precision precision) {
    return times_of({tiny}, {.precision = precision}, calibration).front();
  };
  CHECK(time(Precision::fp32) == Approx(24 * 4 * tiny.parameters / 1e12).epsilon(0.01));
  CHECK(time(Precision::tf32) < time(Precision::fp32) / 10);
}

TEST_CASE("lanes of fp32 beyond 64 to an SM add less than their share") {
  GpuCalibration calibration = without_overheads();
  calibration.lanes_exponent = 0.5;
  const auto time = [&](double lanes) {
    Gpu card = round_card;
    card.fp32_tflops = 2 * lanes * card.sm_count * card.clock_ghz / 1e3;
    return times_of({three_by_three(64, 64)}, {.precision = Precision::fp32}, calibration, card)[0];
  };
  CHECK(time(32) / time(64) == Approx(2));
  CHECK(time(64) / time(128) == Approx(std::sqrt(2.0)));
}

TEST_CASE("a vocabulary that is no multiple of eight slows 16-bit products, until it is padded") {
  GpuCalibration calibration = without_overheads();
  calibration.unaligned_slowdown = 2;
  const auto time = [&](std::int64_t words, const Recipe& recipe) {
    return times_of({{.kind = OperatorKind::matmul, .weight_shape = {words, 768}, .macs = 1e10}},
                    recipe, calibration)
        .front();
  };
  CHECK(time(50257, {}) == Approx(2 * time(50304, {})));
  CHECK(time(50257, {.compile = true}) == Approx(time(50304, {})));
  CHECK(time(50257, {.precision = Precision::tf32}) ==
        Approx(time(50304, {.precision = Precision::tf32})));
}

TEST_CASE("compiling joins small operators to a norm, and a lone GELU still makes its pass") {
  const std::vector<double> times =
      times_of({moving(OperatorKind::matmul, 768), moving(OperatorKind::elementwise, 768),
                moving(OperatorKind::layer_norm, 768), moving(OperatorKind::cast, 768),
                moving(OperatorKind::matmul, 3072), moving(OperatorKind::activation, 3072)},
               {.compile = true});
  CHECK(times[1] == Approx(0.0015)); // the residual is still read
  CHECK(times[2] == Approx(0.003));
  CHECK(times[3] == 0);
  CHECK(times[5] == Approx(0.003));
}

TEST_CASE("a compiled batch norm costs what a generated norm does") {
  GpuCalibration calibration = without_overheads();
  calibration.kernels.at(static_cast<std::size_t>(OperatorKind::layer_norm)).traffic = 4;
  const Operator norm = moving(OperatorKind::batch_norm, 1);
  CHECK(times_of({norm}, {}, calibration).front() == Approx(0.003));
  CHECK(times_of({norm}, {.compile = true}, calibration).front() == Approx(0.004));
}

TEST_CASE("a fused optimizer passes over its state once") {
  const auto update_s = [](Optimizer optimizer) {
    return step_time(lower({.parameters = 1e9}, {.optimizer = optimizer}), round_card, {}).device_s;
  };
  CHECK(update_s(Optimizer::adamw_fused) == Approx(1.2 * 28e9 / 1e12));
  CHECK(update_s(Optimizer::adamw) == Approx(2.5 * 28e9 / 1e12));
}

TEST_CASE("a small surprise is partly its GPU's, and a large one is the code's") {
  const GpuCalibration calibration{.own_error_share = 0.5};
  const Gpu other{.architecture = "another"};
  const auto carried = [&](const Gpu& to, double ratio) {
    return carried_to(to, round_card, {ratio, ratio}, calibration).device;
  };
  CHECK(carried(other, 1.21) == Approx(1.1));
  CHECK(carried(other, 1 / 1.21) == Approx(1 / 1.1));
  CHECK(carried(other, 4) == Approx(4 / std::exp(0.1)));
  CHECK(carried({.architecture = "one"}, 1.21) == Approx(1.21));
}
