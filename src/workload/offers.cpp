#include "advisor/workload/offers.hpp"

#include "advisor/workload/suitability.hpp"

#include <algorithm>

namespace advisor {

namespace {

// The usual trainers pack neither pairs, nor images, nor an encoder's input.
bool can_be_packed(const ModelDescription& model, const Recipe& recipe) {
  return recipe.objective == TrainingGoal::sft &&
         std::ranges::none_of(model.operators, [](const Operator& op) {
           return op.kind == OperatorKind::attention && !op.causal;
         });
}

// Whether the change could gain anything, and is known to.
bool is_worth_trying(const ModelDescription& model, const Recipe& from, const Recipe& to) {
  return !why_unsuited(model, to) &&
         (to.packing == from.packing || (model.lengths && can_be_packed(model, from))) &&
         (to.half_weights == from.half_weights || !runs_in_half(from)) &&
         (!formats_of(to.precision).fp8_layers || is_language_model(model));
}

} // namespace

Offers offers_for(const ModelDescription& model, const Recipe& recipe) {
  Offers offers;
  for (const RecipeField& field : recipe_fields()) {
    const RecipeRules& rules = field.rules;
    // A value that the user chose, such as a rank, is not traded for another.
    const bool chosen =
        (field.names.empty() || field.key == "quantize") && field.get(recipe) != field.get({});
    std::vector<Setting> values;
    for (const std::string& value : split(rules.offers, ',')) {
      if (value != field.get(recipe) &&
          is_worth_trying(model, recipe, with_settings(recipe, {{&field, value}}))) {
        values.push_back({&field, value});
      }
    }
    if (!values.empty() && !chosen && (!rules.for_images || model.input == InputKind::image) &&
        (!rules.for_language || is_language_model(model)) &&
        (!rules.for_16_bits || is_16_bit(recipe.precision)) &&
        model.parameters >= rules.least_parameters) {
      offers.push_back(values);
    }
  }
  return offers;
}

std::vector<std::vector<Setting>> combinations_of(const Offers& offers) {
  std::vector<std::vector<Setting>> all = {{}};
  for (const std::vector<Setting>& values : offers) {
    const std::size_t without = all.size();
    for (const Setting& value : values) {
      for (std::size_t i = 0; i < without; ++i) {
        std::vector<Setting> settings = all[i];
        settings.push_back(value);
        all.push_back(std::move(settings));
      }
    }
  }
  std::ranges::stable_sort(all, {}, [](const std::vector<Setting>& settings) {
    return std::pair(effect_of(settings), settings.size());
  });
  return all;
}

Effect effect_of(const std::vector<Setting>& changes) {
  Effect most = Effect::none;
  for (const Setting& setting : changes) {
    most = std::max(most, setting.field->rules.effect);
  }
  return most;
}

bool suits_one_gpu(const std::vector<Setting>& changes) {
  return std::ranges::none_of(
      changes, [](const Setting& setting) { return setting.field->rules.for_several_gpus; });
}

} // namespace advisor
