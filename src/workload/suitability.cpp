#include "advisor/workload/suitability.hpp"

#include <algorithm>

namespace advisor {
namespace {

std::optional<Finding> why_not_split(const ModelDescription& model, const Recipe& recipe) {
  const int blocks = blocks_in(model);
  const bool attends =
      std::ranges::count(model.operators, OperatorKind::attention, &Operator::kind) > 0;
  if (replica_gpus(recipe) > 1 && (blocks == 0 || (recipe.tp * recipe.cp > 1 && !attends))) {
    return Finding{"cannot-be-split", {{"model", model.name}}, "model"};
  }
  const int shared = std::max(model.key_value_heads, 1); // fewer than the GPUs are copied
  if (model.heads % recipe.tp != 0 || (shared % recipe.tp != 0 && recipe.tp % shared != 0)) {
    return Finding{"heads-do-not-divide",
                   {{"tp", recipe.tp}, {"heads", model.heads}, {"key_value_heads", shared}},
                   "tp"};
  }
  if (const int parts = recipe.pp * recipe.virtual_stages; recipe.pp > 1 && parts > blocks + 2) {
    return Finding{
        "too-many-stages", {{"stages", parts}, {"blocks", blocks}}, "pp"}; // two for its ends
  }
  if (model.input_size % recipe.cp != 0) {
    return Finding{
        "length-does-not-divide", {{"cp", recipe.cp}, {"length", model.input_size}}, "cp"};
  }
  if (const int experts = experts_in(model);
      recipe.ep > 1 && (experts == 0 || experts % recipe.ep != 0)) {
    return Finding{"experts-do-not-divide", {{"ep", recipe.ep}, {"experts", experts}}, "ep"};
  }
  return std::nullopt;
}

} // namespace

int blocks_in(const ModelDescription& model) {
  int blocks = 0;
  for (const Operator& op : model.operators) {
    blocks += op.block_input_bytes > 0 && !op.in_tower ? op.count : 0;
  }
  return blocks;
}

int experts_in(const ModelDescription& model) {
  int experts = 0;
  for (const Operator& op : model.operators) {
    experts = std::max(experts, op.experts);
  }
  return experts;
}

std::optional<Finding> why_unsuited(const ModelDescription& model, const Recipe& recipe) {
  if (recipe.quantize != Quantization::none && recipe.lora == 0) {
    return Finding{"quantized-without-adapters", {{"format", recipe.quantize}}, "quantize"};
  }
  if (recipe.quantize != Quantization::none && formats_of(recipe.precision).fp8_layers) {
    return Finding{"quantized-and-fp8", {}, "quantize"};
  }
  const auto text_only = std::to_array<std::pair<bool, const char*>>(
      {{recipe.packing, "packing"},
       {recipe.cp > 1, "cp"},
       {recipe.objective == TrainingGoal::dpo, "objective"}});
  for (const auto& [asked, field] : text_only) {
    if (asked && model.input != InputKind::text) {
      return Finding{"only-for-text", {{"field", field}, {"model", model.name}}, field};
    }
  }
  return why_not_split(model, recipe);
}

} // namespace advisor
