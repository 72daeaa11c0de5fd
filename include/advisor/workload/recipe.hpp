#pragma once

// How a step is run. Flags, help, JSON, the schemas, `diff` and the savings that are tried all
// follow from the rows of `Recipe`.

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

enum class Optimizer : std::uint8_t { sgd, adam, adamw, lamb, rmsprop, lion, adam8bit, adafactor };
constexpr auto spellings(Optimizer /*tag*/) {
  return std::to_array<std::string_view>(
      {"sgd", "adam", "adamw", "lamb", "rmsprop", "lion", "adam8bit", "adafactor"});
}

enum class Recompute : std::uint8_t { none, selective, full };
constexpr auto spellings(Recompute /*tag*/) {
  return std::to_array<std::string_view>({"none", "selective", "full"});
}

enum class Sharding : std::uint8_t { ddp, fsdp };
constexpr auto spellings(Sharding /*tag*/) {
  return std::to_array<std::string_view>({"ddp", "fsdp"});
}

// Fused attention never stores the matrix of scores.
enum class Attention : std::uint8_t { fused, plain };
constexpr auto spellings(Attention /*tag*/) {
  return std::to_array<std::string_view>({"fused", "plain"});
}

// A framework's generation, with the cuDNN and cuBLAS of its day.
enum class Software : std::uint8_t { pytorch_2, pytorch_1, tensorflow_1 };
constexpr auto spellings(Software /*tag*/) {
  return std::to_array<std::string_view>({"pytorch-2", "pytorch-1", "tensorflow-1"});
}

inline constexpr int max_batch = 1 << 24;

// What a change of a field does to the model's results. A risky one is offered alone, and joins
// others only where nothing else meets the target; another model is offered only then.
enum class Effect : std::uint8_t { none, slight, risky, another_model };

struct RecipeRules {
  std::string_view help;
  int least = 1; // of a count
  int most = max_batch;
  Effect effect = Effect::none;
  std::string_view offers; // the values that are tried as savings, the most usual first
  bool for_images = false; // these four say where they are tried
  bool for_16_bits = false;
  bool for_several_gpus = false;
  double least_parameters = 0;
};

// What is unset takes the model's customary value.
struct Recipe {
  ADVISOR_RECORD(Recipe, RecipeRules);
  ADVISOR_FIELD(std::optional<int>, batch_size,
                .help = "Per GPU; default: the model's customary one", .effect = Effect::slight);
  ADVISOR_FIELD(std::optional<int>, global_batch,
                .help = "Fixed overall, with accumulation as needed", .effect = Effect::risky);
  ADVISOR_FIELD_FROM(Precision, precision, Precision::amp,
                     .help = "default: amp, or bf16 for a model saved in it",
                     .effect = Effect::risky, .offers = "bf16-true", .for_16_bits = true,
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
  ADVISOR_FIELD(bool, half_weights,
                .help = "The model is in 16 bits, as under DeepSpeed or apex O2",
                .effect = Effect::slight, .offers = "true", .for_16_bits = true);
  ADVISOR_FIELD(Attention, attention, .help = "default: fused");
  ADVISOR_FIELD(Software, software, .help = "default: pytorch-2");

  auto operator<=>(const Recipe&) const = default;
};

// A row of `Recipe`. Its values go in and out as text: a name, a count, or "true" and "false".
struct RecipeField {
  std::string_view key;
  RecipeRules rules;
  std::vector<std::string> names; // none for a count or a switch
  bool is_switch = false;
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

// Whether activations are in 16 bits throughout, with no autocast. FSDP gathers its weights in 16
// bits, and LoRA has no use for an fp32 copy of frozen ones.
constexpr bool runs_in_half(const Recipe& recipe) {
  return is_16_bit(recipe.precision) &&
         (bytes_of(formats_of(recipe.precision).weights) == 2 || recipe.half_weights ||
          recipe.lora > 0 || recipe.sharding == Sharding::fsdp);
}

// Keys that are absent leave `recipe` as it is.
Recipe read_recipe(const JsonView& json, Recipe recipe = {});
Json to_json(const Recipe& recipe);

// A profile, and a plan's workload, keep four fields among their own keys and the rest under
// `training`.
Recipe read_job_recipe(const JsonView& job);
Json job_recipe_json(const Recipe& recipe);

} // namespace advisor
