#include "advisor/base/locations.hpp"
#include "advisor/base/units.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/step/memory.hpp"
#include "advisor/perf/step/sync.hpp"
#include "catch.hpp"

using namespace advisor;

namespace {

const GpuCalibration ideal{
    .tensor_half = {0, 0, 0}, .fp32_half = {0, 0, 0}, .weight_traffic = 0, .kernel_floor_us = 0};
const Gpu card{
    .memory_gb_s = 1000, .fp32_tflops = 10, .fp16_tflops = 100, .sm_count = 1e9, .clock_ghz = 1};
const Operator matmul{
    .kind = OperatorKind::matmul, .weight_shape = {4096, 4096}, .macs = 1e10, .in_block = true};

double seconds(const Operator& op, Precision precision, Recipe recipe = {}) {
  recipe.batch_size = 10;
  recipe.precision = precision;
  return operator_seconds(lower({.operators = {op}}, recipe), 1, card, ideal).front();
}

// Ten blocks of a million parameters. In mixed precision each keeps 100 MB a sample and takes 10.
ModelDescription ten_blocks() {
  return {.parameters = 1e7,
          .optimizer = Optimizer::adam,
          .operators = {{.kind = OperatorKind::matmul,
                         .count = 10,
                         .weight_shape = {1000, 1000},
                         .parameters = 1e6,
                         .saved_bytes_fp32 = 1.6e8,
                         .saved_bytes_mixed = 1e8,
                         .in_block = true,
                         .block_input_bytes = 1e7}}};
}

} // namespace

TEST_CASE("a kernel takes the longer of its arithmetic and its traffic") {
  CHECK(seconds(matmul, Precision::fp32) == Approx(0.06));
  CHECK(seconds(matmul, Precision::tf32) == Approx(0.06)); // this GPU has no tf32
  CHECK(seconds(matmul, Precision::amp) == Approx(0.006));
  CHECK(seconds({.kind = OperatorKind::activation, .bytes_fp32 = 2e9, .bytes_mixed = 1e9},
                Precision::amp) == Approx(0.03));
}

TEST_CASE("checkpointing adds a pass, LoRA saves one, and causal attention does half the work") {
  CHECK(seconds(matmul, Precision::amp, {.recompute = Recompute::full}) == Approx(0.008));
  CHECK(seconds(matmul, Precision::amp, {.lora = 8}) == Approx(0.004));
  CHECK(seconds({.kind = OperatorKind::attention,
                 .weight_shape = {512, 64},
                 .macs = 1e10,
                 .causal = true},
                Precision::amp) == Approx(0.003));
}

TEST_CASE("memory is weights, gradients, state and activations, by the way of training") {
  const auto bytes = [](Recipe recipe, int gpus = 1) {
    recipe.batch_size = 2;
    return tensor_bytes(lower(ten_blocks(), recipe, gpus));
  };
  const TensorBytes plain = bytes({});
  CHECK(plain.weights == Approx(6e7)); // with their 16-bit casts
  CHECK(plain.gradients == Approx(4e7));
  CHECK(plain.optimizer == Approx(8e7));
  CHECK(plain.activations == Approx(2e9));
  CHECK(bytes({}, 4).gradients == Approx(8e7));
  CHECK(bytes({.optimizer = Optimizer::adam8bit}).optimizer == Approx(2e7));
  CHECK(bytes({.recompute = Recompute::full}).activations == Approx(2 * (10 * 1e7 + 1e8)));
  CHECK(bytes({.half_weights = true}).activations == Approx(1.6e9));

  const TensorBytes sharded = bytes({.sharding = Sharding::fsdp}, 4);
  CHECK(sharded.optimizer == Approx(2e7));
  CHECK(sharded.weights == Approx(1e7 + 2 * 2e6)); // two blocks are gathered

  const TensorBytes adapted = bytes({.lora = 5});
  CHECK(adapted.optimizer == Approx(8 * 1e5));
  CHECK(adapted.weights == Approx(2e7 + 6 * 1e5));
}

TEST_CASE("the allocator's cache never makes a job too large for its GPU") {
  const MemoryCalibration hungry{.cached_activations = 40};
  const GpuMemory memory = gpu_memory(lower(ten_blocks(), {}), hungry);
  CHECK(shown_gib(memory, {.memory_gib = 80}) == Approx(memory.needed + 4e10 / gib));
  CHECK(shown_gib(memory, {.memory_gib = 2}) == Approx(2));
  CHECK(shown_gib(memory, {.memory_gib = 1}) == Approx(memory.needed));
}

TEST_CASE("FSDP exchanges in every step, and DDP once an update") {
  Recipe recipe{.batch_size = 1, .global_batch = 8};
  const auto sent_in_an_update = [&] {
    const Step step = lower(ten_blocks(), recipe, 2);
    return waits_of(step, 0, {.gpus_per_node = 2, .domain = 2, .inside_gb_s = 1e-9},
                    {.nvlink_latency_us = 0})
        .busy_s;
  };
  CHECK(sent_in_an_update() == Approx(4e7));
  CHECK(lower(ten_blocks(), recipe, 1).collectives.empty());
  recipe.sharding = Sharding::fsdp;
  CHECK(sent_in_an_update() == Approx(4 * 3e7));
}

TEST_CASE("bf16-true keeps weights, gradients and state in 16 bits, with no copies") {
  const Recipe recipe{.batch_size = 2, .precision = Precision::bf16_true};
  const Step step = lower(ten_blocks(), recipe, 2);
  const TensorBytes alone = tensor_bytes(lower(ten_blocks(), recipe));
  CHECK(alone.weights == Approx(2e7));
  CHECK(alone.gradients == Approx(2e7));
  CHECK(alone.optimizer == Approx(4e7));
  CHECK(alone.activations == Approx(1.6e9));
  CHECK(step.collectives.front().bytes == Approx(2e7));
  CHECK(step.checkpoint_bytes == Approx(6e7));
}

TEST_CASE("selective recomputation keeps the products' outputs, and runs the rest again") {
  const Recipe recipe{.batch_size = 2, .recompute = Recompute::selective};
  const Operator gelu{
      .kind = OperatorKind::activation, .bytes_fp32 = 2e9, .bytes_mixed = 1e9, .in_block = true};
  CHECK(seconds(matmul, Precision::amp, recipe) == Approx(0.006));
  CHECK(seconds(gelu, Precision::amp, recipe) == Approx(0.04));
  ModelDescription model = ten_blocks();
  model.operators.front().macs = 1e10; // ten million outputs, of two bytes each
  CHECK(tensor_bytes(lower(model, recipe)).activations == Approx(2 * (10 * (1e7 + 2e7) + 1e8)));
  model.operators.front().macs = 1e11; // more than it keeps without
  CHECK(tensor_bytes(lower(model, recipe)).activations == Approx(2e9));
}

TEST_CASE("a driver's name for a GPU finds it in the catalog, or nothing") {
  const Catalog catalog = load_catalog(data_directory() / "catalogs");
  const auto id = [&](const char* name, double memory_gib) {
    const Gpu* gpu = match_device(catalog, name, memory_gib);
    return gpu != nullptr ? gpu->id : "";
  };
  CHECK(id("Tesla V100-DGXS-32GB", 31.7) == "v100-sxm2-32gb");
  CHECK(id("Tesla V100-PCIE-16GB", 0) == "v100-pcie-16gb");
  CHECK(id("NVIDIA A100-PG509-200", 39.4) == "a100-sxm4-40gb");
  CHECK(id("NVIDIA A100 80GB PCIe", 79.2) == "a100-pcie-80gb");
  CHECK(id("NVIDIA H100 80GB HBM3", 79.1) == "h100-sxm5-80gb");
  CHECK(id("NVIDIA H100 PCIe", 79.1) == "h100-pcie-80gb");
  CHECK(id("NVIDIA H100 NVL", 93.1) == "h100-nvl");
  CHECK(id("NVIDIA A10G", 22) == "a10g");
  CHECK(id("NVIDIA RTX PRO 6000 Blackwell Server Edition", 95) == "rtx-pro-6000");
  CHECK(id("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 4.8).empty());
  CHECK(id("NVIDIA GeForce RTX 4070", 12).empty());
  CHECK(id("", 16).empty());
}
