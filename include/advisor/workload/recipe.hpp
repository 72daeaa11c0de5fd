#pragma once

// How a step is run. Flags, help, JSON, the schemas, `diff` and the savings that are tried all
// follow from the rows of `Recipe`.

#include "advisor/base/enum_set.hpp"
#include "advisor/base/json.hpp"
#include "advisor/base/record.hpp"
#include "advisor/workload/precision.hpp"

#include <compare>
#include <functional>
#include <optional>

namespace advisor {

enum class Layout : std::uint8_t { nchw, nhwc };
constexpr auto spellings(Layout /*tag*/) {
  return std::to_array<std::string_view>({"nchw", "nhwc"});
}

enum class Optimizer : std::uint8_t {
  sgd,
  adam,
  adamw,
  lamb,
  rmsprop,
  lion,
  adam8bit,
  adafactor,
  adamw_fused
};
constexpr auto spellings(Optimizer /*tag*/) {
  return std::to_array<std::string_view>(
      {"sgd", "adam", "adamw", "lamb", "rmsprop", "lion", "adam8bit", "adafactor", "adamw-fused"});
}

enum class Recompute : std::uint8_t { none, selective, full };
constexpr auto spellings(Recompute /*tag*/) {
  return std::to_array<std::string_view>({"none", "selective", "full"});
}

// What the replicas divide among them: nothing; the optimizer's state; the gradients too; the
// weights too; or all three, within each node.
enum class Sharding : std::uint8_t { ddp, zero1, zero2, fsdp, hsdp };
constexpr auto spellings(Sharding /*tag*/) {
  return std::to_array<std::string_view>({"ddp", "zero1", "zero2", "fsdp", "hsdp"});
}

enum class Quantization : std::uint8_t { none, nf4, int8 };
constexpr auto spellings(Quantization /*tag*/) {
  return std::to_array<std::string_view>({"none", "nf4", "int8"});
}

// A block's linear layers. A feed-forward layer without a gate has only the last two.
enum class Projection : std::uint8_t { q, k, v, o, gate, up, down };
constexpr auto spellings(Projection /*tag*/) {
  return std::to_array<std::string_view>({"q", "k", "v", "o", "gate", "up", "down"});
}
using Projections = EnumSet<Projection>;
inline constexpr Projections all_projections = {Projection::q,   Projection::k,    Projection::v,
                                                Projection::o,   Projection::gate, Projection::up,
                                                Projection::down};

// Those that a layer's name stands for, ours or as PEFT and the trainers spell it. Empty if none.
Projections projections_named(std::string_view name);

enum class Offloaded : std::uint8_t { optimizer, parameters, activations };
constexpr auto spellings(Offloaded /*tag*/) {
  return std::to_array<std::string_view>({"optimizer", "parameters", "activations"});
}

enum class TrainingGoal : std::uint8_t { sft, dpo };
constexpr auto spellings(TrainingGoal /*tag*/) {
  return std::to_array<std::string_view>({"sft", "dpo"});
}

// Whether it is a method, such as GRPO, that generates text as it trains.
bool generates_text(std::string_view method);

// Fused attention never stores the matrix of scores.
enum class Attention : std::uint8_t { fused, plain };
constexpr auto spellings(Attention /*tag*/) {
  return std::to_array<std::string_view>({"fused", "plain"});
}

// A framework's generation, with the cuDNN and cuBLAS of its day. Liger is PyTorch 2 with Triton
// kernels for what lies between the products, and Megatron any stack that is hand-fused throughout.
enum class Software : std::uint8_t { pytorch_2, pytorch_1, tensorflow_1, liger, megatron };
constexpr auto spellings(Software /*tag*/) {
  return std::to_array<std::string_view>(
      {"pytorch-2", "pytorch-1", "tensorflow-1", "liger", "megatron"});
}

inline constexpr int max_batch = 1 << 24;
inline constexpr int max_degree = 1024; // of each kind of parallelism

// What a change of a field does to the model's results. A risky one is offered alone, and joins
// others only where nothing else meets the target; another model is offered only then.
enum class Effect : std::uint8_t { none, slight, risky, another_model };

struct RecipeRules {
  std::string_view help;
  int least = 1; // of a count
  int most = max_batch;
  Effect effect = Effect::none;
  std::string_view offers; // the values that are tried as savings, the most usual first
  bool for_images = false; // these five say where they are tried
  bool for_language = false;
  bool for_16_bits = false;
  bool for_several_gpus = false;
  double least_parameters = 0;
};

// What is unset takes the model's customary value.
struct Recipe {
  ADVISOR_RECORD(Recipe, RecipeRules);
  ADVISOR_FIELD(std::optional<int>, batch_size, .help = "Of one GPU or model replica, in one pass",
                .effect = Effect::slight);
  ADVISOR_FIELD(std::optional<int>, global_batch,
                .help = "Fixed overall, with accumulation as needed", .effect = Effect::risky);
  ADVISOR_FIELD_FROM(int, accumulation, 1,
                     .help = "Passes to an update, where no global batch is fixed",
                     .effect = Effect::risky);
  ADVISOR_FIELD_FROM(Precision, precision, Precision::amp,
                     .help = "default: amp, or bf16 for a model saved in it",
                     .effect = Effect::risky, .offers = "bf16-true,fp8", .for_16_bits = true,
                     .least_parameters = 3e8);
  ADVISOR_FIELD(Layout, layout, .help = "default: nchw", .offers = "nhwc", .for_images = true,
                .for_16_bits = true);
  ADVISOR_FIELD(std::optional<Optimizer>, optimizer, .effect = Effect::risky);
  ADVISOR_FIELD(Recompute, recompute, .help = "what backward runs again; default: none",
                .offers = "none,full,selective");
  ADVISOR_FIELD(Sharding, sharding, .help = "default: ddp", .offers = "fsdp",
                .for_several_gpus = true, .least_parameters = 3e8);
  ADVISOR_FIELD(int, lora, .help = "Rank of adapters on the blocks' linear layers; 0 trains it all",
                .least = 0, .most = 4096, .effect = Effect::another_model, .offers = "16");
  ADVISOR_FIELD_FROM(Projections, lora_targets, all_projections,
                     .help = "or PEFT's names; default: all", .effect = Effect::another_model);
  ADVISOR_FIELD(bool, train_embeddings,
                .help = "Beside the adapters, train the embeddings and the head in full",
                .effect = Effect::another_model);
  ADVISOR_FIELD(Quantization, quantize, .help = "the frozen weights under adapters",
                .effect = Effect::risky, .offers = "nf4", .for_language = true,
                .least_parameters = 3e8);
  ADVISOR_FIELD(bool, half_weights,
                .help = "The model is in 16 bits, as under DeepSpeed or apex O2",
                .effect = Effect::slight, .offers = "true", .for_16_bits = true);
  ADVISOR_FIELD(bool, fp32_frozen, .help = "The frozen weights under adapters stay in fp32");
  ADVISOR_FIELD(bool, fp32_gradients,
                .help = "A 16-bit model sums its gradients in an fp32 buffer, as in nanotron");
  ADVISOR_FIELD(Attention, attention, .help = "default: fused");
  ADVISOR_FIELD(Software, software, .help = "default: pytorch-2");
  ADVISOR_FIELD(bool, compile, .help = "The model runs under torch.compile");
  ADVISOR_FIELD(bool, fused_loss, .help = "The loss never holds all of the logits");
  ADVISOR_FIELD(bool, packing, .help = "Samples are packed to the full length, not padded",
                .effect = Effect::slight, .offers = "true", .for_language = true);
  ADVISOR_FIELD(bool, pad_to_length, .help = "Every batch is padded to the full length");
  ADVISOR_FIELD(EnumSet<Offloaded>, offload, .help = "what is kept in host memory");
  ADVISOR_FIELD_FROM(int, tp, 1, .help = "Tensor parallelism, with sequence parallelism",
                     .most = max_degree);
  ADVISOR_FIELD_FROM(int, pp, 1, .help = "Pipeline stages", .most = max_degree);
  ADVISOR_FIELD_FROM(int, virtual_stages, 1, .help = "Interleaved parts of each pipeline stage",
                     .most = max_degree);
  ADVISOR_FIELD_FROM(int, cp, 1, .help = "Context parallelism", .most = max_degree);
  ADVISOR_FIELD_FROM(int, ep, 1, .help = "Expert parallelism, among the replicas",
                     .most = max_degree);
  ADVISOR_FIELD(TrainingGoal, objective, .help = "default: sft, which covers pre-training",
                .effect = Effect::another_model);

  auto operator<=>(const Recipe&) const = default;
};

// A row of `Recipe`. Its values go in and out as text: a name, a count, names with commas, or
// "true" and "false".
struct RecipeField {
  std::string_view key;
  RecipeRules rules;
  std::vector<std::string> names; // none for a count or a switch
  bool is_switch = false;
  bool is_list = false;
  bool can_be_unset = false;
  std::function<std::optional<std::string>(const Recipe&)> get;
  // Throws an InputError that names `input`.
  std::function<void(Recipe&, std::string_view value, std::string_view input)> set;
};
const std::vector<RecipeField>& recipe_fields();

// With dashes or underscores. Throws an InputError if there is none.
const RecipeField& recipe_field(std::string_view key);

struct Setting {
  const RecipeField* field = nullptr;
  std::string value;
};

// What must be set in `from` to make it `to`.
std::vector<Setting> changes_between(const Recipe& from, const Recipe& to);
Recipe with_settings(Recipe recipe, const std::vector<Setting>& settings);
std::vector<std::string> as_assignments(const std::vector<Setting>& settings); // key=value

// Throws an InputError if its fields contradict each other.
void check_recipe(const Recipe& recipe);

constexpr bool shards_weights(const Recipe& recipe) { return recipe.sharding >= Sharding::fsdp; }

// The GPUs that hold one copy of the model between them, and work on one micro-batch.
constexpr int replica_gpus(const Recipe& recipe) { return recipe.tp * recipe.pp * recipe.cp; }

// Whether each GPU has only a part of what a checkpoint holds.
constexpr bool divides_state(const Recipe& recipe) {
  return recipe.sharding != Sharding::ddp || recipe.tp * recipe.pp > 1;
}

constexpr bool updates_on_host(const Recipe& recipe) {
  return recipe.offload.meets({Offloaded::optimizer, Offloaded::parameters});
}

// Whether the chains of small operators between the products each run as one kernel.
constexpr bool fuses_kernels(const Recipe& recipe) {
  return recipe.compile || recipe.software == Software::liger ||
         recipe.software == Software::megatron;
}

// Whether activations are in 16 bits throughout, with no autocast. FSDP gathers its weights in 16
// bits, and ZeRO and Megatron keep the fp32 ones in the optimizer. LoRA has no use for an fp32 copy
// of frozen ones, but PEFT widens all that is not quantized of a model that is.
constexpr bool runs_in_half(const Recipe& recipe) {
  return is_16_bit(recipe.precision) &&
         (bytes_of(formats_of(recipe.precision).weights) == 2 || recipe.half_weights ||
          (recipe.lora > 0 && recipe.quantize == Quantization::none && !recipe.fp32_frozen) ||
          recipe.fp32_gradients || recipe.sharding != Sharding::ddp ||
          recipe.software == Software::megatron || updates_on_host(recipe));
}

// Keys that are absent leave `recipe` as it is.
Recipe read_recipe(const JsonView& json, Recipe recipe = {});
Json to_json(const Recipe& recipe);

// A profile, and a plan's workload, keep four fields among their own keys and the rest under
// `training`.
Recipe read_job_recipe(const JsonView& job);
Json job_recipe_json(const Recipe& recipe);

} // namespace advisor
