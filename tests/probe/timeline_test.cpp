#include "../../src/probe/trace/trace_events.hpp"
#include "advisor/probe/timeline.hpp"
#include "catch.hpp"

#include <random>

using namespace advisor;

namespace {

// Layers that repeat within a step far more often than steps do.
Timeline deep_network(int steps, int validation_kernels) {
  Timeline timeline;
  double now = 0;
  const auto run = [&](const std::string& name, int times = 1) {
    for (int i = 0; i < times; ++i, now += 10) {
      timeline.add_kernel(name, now, 8);
    }
  };
  for (int step = 0; step < steps; ++step) {
    now += 500;
    for (const char* pass : {"forward", "backward"}) {
      for (int layer = 0; layer < 32; ++layer) {
        run(std::string("gemm_") + pass, 3);
        run(std::string("norm_") + pass);
      }
      run(std::string("end_of_") + pass);
    }
    if (step == steps / 4) {
      run("gemm_forward", validation_kernels);
    }
  }
  return timeline;
}

} // namespace

TEST_CASE("overlapping kernels count once, and NCCL's apart from the work") {
  Timeline timeline{.steps = {{0, 100'000}}};
  timeline.add_kernel("ncclKernel_AllReduce", 30'000, 40'000);
  timeline.add_kernel("sm90_xmma_gemm_bf16bf16", 10'000, 30'000);
  timeline.add_kernel("elementwise_kernel", 20'000, 25'000);
  const TraceSummary summary = summarize(timeline);
  CHECK(summary.kernel_ms == Approx(60));
  CHECK(summary.compute_ms == Approx(35));
  CHECK(summary.matrix_ms == Approx(30));
  CHECK(summary.nccl_ms == Approx(40));
  CHECK(summary.longest_gap_ms == Approx(30));
  CHECK(summary.precision == Precision::bf16);
}

TEST_CASE("steps are found without markers, and are not taken for layers or validation") {
  for (const int validation_kernels : {0, 3'000}) {
    Timeline timeline = deep_network(40, validation_kernels);
    keep_steady_steps(timeline);
    const TraceSummary summary = summarize(timeline);
    CHECK(summary.steps >= 20);
    CHECK(summary.kernels == Approx(258));
    CHECK(summary.step_ms == Approx(3.08));
    CHECK(summary.longest_gap_ms == Approx(0.502));
  }
}

TEST_CASE("with gradient accumulation, a step is one batch") {
  for (const int batches : {1, 2, 8}) {
    Timeline timeline;
    double now = 0;
    const auto run = [&](const char* name, int times, double us) {
      for (int i = 0; i < times; ++i, now += us) {
        timeline.add_kernel(name, now, us);
      }
    };
    for (int batch = 0; batch < 48; ++batch) {
      run("forward", 50, 600);
      run("loss", 1, 10);
      run("backward", 100, 600);
      run("add_gradients", batch % batches == 0 ? 0 : 160, 10);
      run("update", batch % batches == batches - 1 ? 9 : 0, 200);
    }
    keep_steady_steps(timeline);
    CHECK(summarize(timeline).step_ms == Approx(91.8).epsilon(0.01));
  }
}

TEST_CASE("a trace's precision comes from its kernels' names, or is left open") {
  const auto precision = [](const char* kernel) {
    Timeline timeline{.steps = {{0, 10}}};
    timeline.add_kernel(kernel, 0, 5);
    return summarize(timeline).precision;
  };
  CHECK(precision("nvjet_tst_256x128_64x4_1x2_h_bz_TNT") == Precision::bf16);
  CHECK(precision("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_TNT") == Precision::bf16);
  CHECK(precision("nvjet_sm100_hsh_128x256_64x6_2x1") == Precision::amp);
  CHECK(precision("cutlass_80_tensorop_s1688gemm_256x64_16x4_nn_align4") == Precision::tf32);
  CHECK(precision("volta_sgemm_64x64_nt") == Precision::fp32);
  CHECK_FALSE(precision("nvjet_sm120_xyz_128x256"));
}

TEST_CASE("kernels with no rhythm have no steps") {
  Timeline timeline;
  std::mt19937 random(1);
  for (int i = 0; i < 3'000; ++i) {
    timeline.add_kernel(std::to_string(random() % 40), 10.0 * i, 5);
  }
  keep_steady_steps(timeline);
  CHECK(timeline.steps.empty());
}

TEST_CASE("the steps found in real traces are those that PyTorch marked") {
  const std::filesystem::path folder = ADVISOR_REFERENCE "/traces";
  if (!std::filesystem::is_directory(folder)) {
    REQUIRE(std::getenv("ADVISOR_REQUIRE_REFERENCE") == nullptr);
    WARN("skipped: no reference material beside the checkout");
    return;
  }
  for (const char* name :
       {"resnet50-v100-workers0", "ddp-a100-overlapping-nccl", "v100-fractional-timestamps"}) {
    Timeline timeline;
    int marked = 0;
    read_trace_events(
        folder / (std::string(name) + ".json.gz"), [](std::string_view) {},
        [&](const TraceEvent& event) {
          if (lower(event.category) == "kernel") {
            timeline.add_kernel(event.name, event.start_us, event.duration_us);
          }
          marked +=
              event.name.starts_with("ProfilerStep#") && !event.category.starts_with("gpu") ? 1 : 0;
        });
    const double kernels_a_step = static_cast<double>(timeline.kernels.size()) / marked;
    keep_steady_steps(timeline);
    CHECK(summarize(timeline).kernels == Approx(kernels_a_step).epsilon(0.01));
  }
}
