#include "model_flags.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/units.hpp"
#include "advisor/importer/importer.hpp"
#include "advisor/output/flags.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

Flag recipe_flag(const RecipeField& field, Text& target) {
  const std::string help(field.rules.help);
  if (field.is_switch) {
    return {flag_of(field.key), "", help, Preset{&target, "true"}};
  }
  if (field.names.empty()) {
    return {flag_of(field.key), "N", help, &target};
  }
  if (field.is_list) {
    return {flag_of(field.key), "LIST", fmt::format("Any of {}; {}", join(field.names, ", "), help),
            &target};
  }
  const std::string others = join({field.names.begin(), field.names.end() - 1}, ", ");
  return {flag_of(field.key), "NAME",
          fmt::format("{} or {}{}{}", others, field.names.back(), help.empty() ? "" : "; ", help),
          &target};
}

} // namespace

std::vector<FlagGroup> describe(ModelFlags& flags) {
  const FlagGroup model{
      "Model",
      {{"--model", "M",
        "A shipped name, ORG/NAME, config.json, FILE.onnx, timm:NAME or FILE.py:FUNC",
        &flags.model},
       {"--input-size", "N", "Image side or sequence length; default: the model's",
        &flags.input_size},
       {"--images", "N",
        "In each sample of a vision-language model; default: 1, or 0 for text data",
        &flags.images}}};
  FlagGroup recipe{"Training recipe", {}};
  FlagGroup adapters{"Adapters", {}};
  FlagGroup splitting{"Splitting the model over GPUs", {}};
  for (const RecipeField& field : recipe_fields()) {
    const bool splits = field.rules.most == max_degree || field.key == "sharding";
    const bool adapts = field.key.starts_with("lora") || field.key == "train_embeddings" ||
                        field.key == "quantize" || field.key == "fp32_frozen";
    FlagGroup& group = splits ? splitting : adapts ? adapters : recipe;
    Text& target = flags.recipe[field.key];
    group.flags.push_back(recipe_flag(field, target));
    if (field.is_switch) {
      group.flags.push_back({flag_of("no-" + std::string(field.key)), "",
                             "Where a profile or a config file has it on",
                             Preset{&target, "false"}});
    }
    for (const Alias& alias : aliases) {
      if (alias.of == field.key) {
        group.flags.push_back({flag_of(alias.key), "", std::string(alias.help),
                               Preset{&target, std::string(alias.value)}});
      }
    }
  }
  return {model, recipe, adapters, splitting};
}

bool states(const ModelFlags& flags, std::string_view key) {
  return flags.recipe.at(key).has_value();
}

void apply_model_flags(const ModelFlags& flags, const Text& python,
                       std::optional<double> time_limit_s, bool has_data, Profile& profile) {
  if (flags.input_size) {
    profile.input_size =
        static_cast<int>(parse_count(*flags.input_size, "--input-size", 1, max_input_size));
  }
  for (const RecipeField& field : recipe_fields()) {
    if (const Text& text = flags.recipe.at(field.key)) {
      field.set(profile.recipe, *text, flag_of(field.key));
      profile.stated.emplace(field.key);
    }
  }
  const Recipe& recipe = profile.recipe;
  if (!states(flags, "lora") && recipe.lora == 0 &&
      (recipe.lora_targets != all_projections || recipe.train_embeddings) &&
      (states(flags, "lora_targets") || states(flags, "train_embeddings"))) {
    throw InputError("--lora-targets and --train-embeddings describe adapters. Add --lora RANK, or "
                     "leave them out.",
                     "lora");
  }
  if (flags.model) {
    ImportOptions options{data_directory() / "profiles", profile.input_size};
    options.python = python.value_or(options.python);
    options.time_limit_s = time_limit_s.value_or(options.time_limit_s);
    options.usual_images = has_data ? 0 : 1;
    if (flags.images) {
      options.images = static_cast<int>(parse_count(*flags.images, "--images", 0, max_images));
    }
    use_model(profile, import_model(*flags.model, options), states(flags, "precision"));
  } else if (flags.images) {
    throw InputError("--images changes how the model is read. Give --model with it.", "images");
  }
}

} // namespace advisor::cli
