// The techniques of language training, against figures that can be worked out on paper.

#include "advisor/perf/step/device.hpp"
#include "catch.hpp"
#include "language.hpp"

using namespace advisor;

namespace {

constexpr double llama_width = 1024;
constexpr double llama_layers = 8;
constexpr double llama_tokens = 2048;
constexpr double block_weights = llama_layers * llama_width * llama_width * (2.5 + 12);

const ModelDescription& llama() {
  static const ModelDescription model = language_model("llama", 1024, 8, 2048);
  return model;
}

const ModelDescription& mixtral() {
  static const ModelDescription model = language_model(
      "mixtral", 1024, 8, 2048, R"(, "num_local_experts": 8, "num_experts_per_tok": 2)");
  return model;
}

Step step_of(Recipe recipe, Ranks ranks = {}, const ModelDescription& model = llama()) {
  recipe.batch_size = recipe.batch_size.value_or(1);
  recipe.precision = recipe.precision == Precision::amp ? Precision::bf16 : recipe.precision;
  Step step = lower_passes(model, recipe);
  add_state(step, ranks);
  return step;
}

double held_bytes(const Step& step, std::initializer_list<Lifetime> lifetimes, bool of_state) {
  double bytes = 0;
  for (const Tensor& tensor : step.tensors) {
    const bool wanted = std::ranges::count(lifetimes, tensor.lifetime) > 0 &&
                        (tensor.role != TensorRole::activations) == of_state;
    bytes += wanted ? tensor.bytes : 0;
  }
  return bytes;
}

double lasting_state(const Step& step) {
  return held_bytes(step, {Lifetime::whole_step, Lifetime::after_backward}, true);
}

double training_flops(const Step& step) {
  double flops = 0;
  for (const Kernel& kernel : step.kernels) {
    flops += kernel.count * kernel.flops * (kernel.forwards + kernel.backwards);
  }
  return flops;
}

const Collective& first_of(const Step& step, CollectiveKind kind) {
  const auto found = std::ranges::find(step.collectives, kind, &Collective::kind);
  REQUIRE(found != step.collectives.end());
  return *found;
}

const SyncCalibration no_latency{.nvlink_latency_us = 0,
                                 .rdma_latency_us = 0,
                                 .language = {.overlap = 1, .straggler = 0, .hop_us = 0}};
const Links two_nodes{.gpus_per_node = 8,
                      .nodes = 2,
                      .domain = 8,
                      .inside_gb_s = 400,
                      .between_gb_s = 80,
                      .rdma = true,
                      .host_gb_s = 20};

} // namespace

TEST_CASE("each stage of ZeRO divides one more part of the state") {
  const auto each = [](Sharding sharding, Ranks ranks) {
    return lasting_state(step_of({.sharding = sharding}, ranks)) / llama().parameters;
  };
  CHECK(each(Sharding::ddp, {1}) == Approx(16));
  CHECK(each(Sharding::zero1, {16, 8}) == Approx(4 + 12.0 / 16));
  CHECK(each(Sharding::zero2, {16, 8}) == Approx(2 + 14.0 / 16));
  CHECK(each(Sharding::fsdp, {16, 8}) == Approx(1));
  CHECK(each(Sharding::hsdp, {16, 8}) == Approx(2));
  CHECK(lasting_state(step_of({.sharding = Sharding::zero1, .software = Software::megatron},
                              {16})) == Approx((6 + 12.0 / 16) * llama().parameters));
}

TEST_CASE("adapters go on their targets, and a quantized base takes half a byte a weight") {
  const Step attention = step_of({.lora = 8, .lora_targets = {Projection::q, Projection::v}});
  CHECK(attention.trained_parameters == Approx(8 * llama_layers * llama_width * (2 + 1.25)));
  const double wide = lasting_state(step_of({.precision = Precision::bf16_true, .lora = 8}));
  const double narrow = lasting_state(
      step_of({.precision = Precision::bf16_true, .lora = 8, .quantize = Quantization::nf4}));
  CHECK(wide - narrow == Approx(block_weights * (2 - 33.0 / 64)));
  CHECK(step_of({.lora = 8, .train_embeddings = true}).trained_parameters -
            step_of({.lora = 8}).trained_parameters ==
        Approx(2 * 32000 * llama_width));
}

TEST_CASE("a fused loss holds an eighth of the logits") {
  const double logits = 4 * llama_tokens * 32000;
  CHECK(held_bytes(step_of({}), {Lifetime::at_loss}, false) == Approx(logits));
  CHECK(held_bytes(step_of({.fused_loss = true}), {Lifetime::at_loss}, false) ==
        Approx(logits / 8));
}

TEST_CASE("DPO runs two sequences, each through the reference too") {
  const Step plain = step_of({.precision = Precision::bf16_true});
  const Step paired = step_of({.precision = Precision::bf16_true, .objective = TrainingGoal::dpo});
  CHECK(training_flops(paired) == Approx(training_flops(plain) * 2 * 4 / 3));
  CHECK(lasting_state(paired) - lasting_state(plain) == Approx(2 * llama().parameters));
  CHECK(lasting_state(step_of({.lora = 8, .objective = TrainingGoal::dpo})) ==
        Approx(lasting_state(step_of({.lora = 8}))));
}

TEST_CASE("splitting a replica loses no work, and divides its state") {
  const Step whole = step_of({.software = Software::megatron});
  const Step cut = step_of({.software = Software::megatron, .tp = 4}, {4});
  CHECK(4 * training_flops(cut) == Approx(training_flops(whole)));
  CHECK(4 * lasting_state(cut) == Approx(lasting_state(whole)));
  CHECK(first_of(cut, CollectiveKind::all_reduce).bytes ==
        Approx(4 * llama_layers * llama_tokens * llama_width * 2));
  const Step ringed = step_of({.software = Software::megatron, .cp = 2}, {2});
  CHECK(2 * training_flops(ringed) == Approx(training_flops(whole)));
  CHECK(lasting_state(ringed) == Approx(lasting_state(whole)));
  const Step staged = step_of({.software = Software::megatron, .pp = 2}, {2, 2, 8});
  CHECK(2 * training_flops(staged) >= training_flops(whole));
  CHECK(held_bytes(staged, {Lifetime::in_pipeline}, false) > 0);
}

TEST_CASE("experts cost what their tokens use, and are divided by expert parallelism") {
  const double dense = training_flops(step_of({}));
  const double second_expert = 3 * 2 * llama_tokens * llama_layers * 12 * llama_width * llama_width;
  CHECK(training_flops(step_of({}, {}, mixtral())) == Approx(dense + second_expert).epsilon(1e-3));
  const Recipe megatron{.software = Software::megatron};
  Recipe spread = megatron;
  spread.ep = 4;
  const Step step = step_of(spread, {4}, mixtral());
  CHECK(lasting_state(step_of(megatron, {4}, mixtral())) - lasting_state(step) ==
        Approx(18 * 6 * llama_layers * 12 * llama_width * llama_width));
  CHECK(first_of(step, CollectiveKind::all_to_all).bytes ==
        Approx(4 * llama_layers * 2 * llama_tokens * llama_width * 2));
}

TEST_CASE("a collective is timed on the link that its group crosses") {
  const auto seconds = [](CollectiveKind kind, int ranks, int stride) {
    return collective_seconds({kind, 1e9, ranks, stride}, two_nodes, no_latency);
  };
  CHECK(seconds(CollectiveKind::all_gather, 8, 1) == Approx(7.0 / 8 / 400));
  CHECK(seconds(CollectiveKind::all_gather, 16, 1) == Approx(15.0 / 16 / 80));
  CHECK(seconds(CollectiveKind::all_gather, 2, 8) ==
        Approx(0.5 / 10)); // eight such share a network
  CHECK(seconds(CollectiveKind::all_to_all, 16, 1) == Approx(0.5 / 10));
  CHECK(seconds(CollectiveKind::send, 2, 4) == Approx(1.0 / 400));
  CHECK(seconds(CollectiveKind::send, 2, 8) == Approx(1.0 / 10));
  CHECK(seconds(CollectiveKind::host_copy, 1, 1) == Approx(1.0 / 20));
}

TEST_CASE("a pipeline idles for one pass a further stage, less when it is interleaved") {
  Links fast = two_nodes;
  fast.inside_gb_s = fast.between_gb_s = 1e12;
  CHECK(waits_of(step_of({.pp = 4}, {4, 4, 16}), 1, fast, no_latency).exposed_s == Approx(3));
  CHECK(waits_of(step_of({.pp = 4, .virtual_stages = 2}, {4, 4, 16}), 1, fast, no_latency)
            .exposed_s == Approx(1.5));
}

TEST_CASE("what is offloaded leaves the GPU for the host") {
  const Step optimizer = step_of({.sharding = Sharding::zero2, .offload = {Offloaded::optimizer}});
  CHECK(lasting_state(optimizer) == Approx(2 * llama().parameters));
  CHECK(tensor_bytes(optimizer).on_host == Approx(18 * llama().parameters));
  CHECK(optimizer.update_bytes == 0);
  CHECK(lasting_state(step_of({.offload = {Offloaded::parameters}})) == 0);
  const Step activations = step_of(
      {.recompute = Recompute::full, .half_weights = true, .offload = {Offloaded::activations}});
  CHECK(tensor_bytes(activations).on_host == Approx(llama_layers * llama_tokens * llama_width * 2));
}

TEST_CASE("time follows each batch's longest sample, and memory the longest of all") {
  ModelDescription model = llama();
  model.lengths = {.parts = {128, 512}, .longest = 1024};
  const auto sequences = [&](const Recipe& recipe) { return step_of(recipe, {}, model).sequences; };
  CHECK(sequences({}).length_share * llama_tokens == Approx(320));
  CHECK(sequences({.batch_size = 2}).length_share * llama_tokens ==
        Approx(0.25 * 128 + 0.75 * 512));
  CHECK(sequences({.packing = true}).samples == Approx(0.99 * llama_tokens / 320));
  CHECK(sequences({.pad_to_length = true}).length_share == 1);
  CHECK(tensor_bytes(step_of({}, {}, model)).activations ==
        Approx(tensor_bytes(step_of({}, {}, rescaled(llama(), 1024))).activations));
  model.lengths = {.parts = {1200, 1400}, .longest = 1400}; // no two share a row
  CHECK(sequences({.packing = true}).samples == 1);
  model.lengths = {.parts = {4096, 12288}, .longest = 12288}; // documents that run on
  CHECK(sequences({.packing = true}).samples == Approx(0.25));
}

TEST_CASE("a sliding window skips the scores outside it") {
  const auto attention_flops = [](const std::string& window) {
    const Step step = step_of(
        {}, {}, language_model("mistral", 1024, 8, 8192, R"(, "sliding_window": )" + window));
    return std::ranges::find(step.kernels, OperatorKind::attention, &Kernel::kind)->flops;
  };
  CHECK(attention_flops("2048") == Approx(attention_flops("null") * 7 / 16));
}
