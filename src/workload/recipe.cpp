#include "advisor/workload/recipe.hpp"

#include "advisor/base/units.hpp"

#include <map>

namespace advisor {
namespace {

template <class Value> struct Unwrapped {
  using Type = Value;
};
template <class Value> struct Unwrapped<std::optional<Value>> {
  using Type = Value;
};

template <class Value>
concept IsEnumSet = requires { typename Value::Member; };

template <class Value> std::string value_text(Value value) {
  if constexpr (IsEnumSet<Value>) {
    std::vector<std::string> members;
    for (const std::string_view name : spellings(typename Value::Member{})) {
      if (value.contains(parse_name<typename Value::Member>(name, ""))) {
        members.emplace_back(name);
      }
    }
    return members.empty() ? "none" : join(members, ",");
  } else if constexpr (std::is_enum_v<Value>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else {
    return std::to_string(value);
  }
}

enum class Switch : std::uint8_t { off, on };
constexpr auto spellings(Switch /*tag*/) {
  return std::to_array<std::string_view>({"false", "true"});
}

template <class Set> Set parse_set(std::string_view text, std::string_view input) {
  const std::vector<std::string> names = split(replaced(std::string(text), " ", ","), ',');
  Set set;
  for (const std::string& name : names.empty() ? std::vector<std::string>{""} : names) {
    if constexpr (std::is_same_v<Set, Projections>) {
      const Projections named = projections_named(name);
      set.insert(named.empty() ? Projections{parse_name<Projection>(name, input)} : named);
    } else if (fold(name) != "none") {
      set.insert(parse_name<typename Set::Member>(name, input));
    }
  }
  return set;
}

template <class Value>
Value parse_value(std::string_view text, std::string_view input, const RecipeRules& rules) {
  if constexpr (IsEnumSet<Value>) {
    return parse_set<Value>(text, input);
  } else if constexpr (std::is_enum_v<Value>) {
    if (std::is_same_v<Value, TrainingGoal> && generates_text(text)) {
      throw InputError({"generates-text", {{"method", text}}, "objective"});
    }
    if (std::is_same_v<Value, Sharding> && fold(text) == "zero3") {
      text = name_of(Sharding::fsdp);
    }
    return parse_name<Value>(text, input);
  } else if constexpr (std::is_same_v<Value, bool>) {
    return parse_name<Switch>(text, input) == Switch::on;
  } else {
    return static_cast<Value>(parse_count(text, input, rules.least, rules.most));
  }
}

template <class Member> RecipeField row_of(const FieldOf<Member Recipe::*, RecipeRules>& field) {
  using Value = typename Unwrapped<Member>::Type;
  RecipeField row{.key = field.name,
                  .rules = field.rules,
                  .is_switch = std::is_same_v<Value, bool>,
                  .is_list = IsEnumSet<Value>,
                  .can_be_unset = !std::is_same_v<Value, Member>};
  if constexpr (IsEnumSet<Value>) {
    const auto names = spellings(typename Value::Member{});
    row.names.assign(names.begin(), names.end());
  } else if constexpr (std::is_enum_v<Value>) {
    const auto names = spellings(Value{});
    row.names.assign(names.begin(), names.end());
  }
  row.get = [field](const Recipe& recipe) {
    const std::optional<Value> value = recipe.*field.access;
    return value ? std::optional(value_text(*value)) : std::nullopt;
  };
  row.set = [field](Recipe& recipe, std::string_view text, std::string_view input) {
    recipe.*field.access = parse_value<Value>(text, input, field.rules);
  };
  return row;
}

void read_field(const RecipeField& field, const JsonView& value, Recipe& recipe) {
  const std::string text = field.is_switch ? value_text(value.flag())
                           : field.names.empty()
                               ? value_text(value.integer(field.rules.least, field.rules.most))
                               : value.text();
  try {
    field.set(recipe, text, "value");
  } catch (const InputError& error) {
    value.fail(error.finding());
  }
}

Json field_json(const RecipeField& field, const Recipe& recipe) {
  const auto text = field.get(recipe);
  return !text                 ? Json()
         : field.is_switch     ? Json(text == "true")
         : field.names.empty() ? Json(whole_number(*text))
                               : Json(*text);
}

const std::map<std::string_view, std::string>& keys_in_a_job() {
  static const std::map<std::string_view, std::string> keys = {{"batch_size", "batch_per_gpu"},
                                                               {"global_batch", "global_batch"},
                                                               {"precision", "precision"},
                                                               {"layout", "layout"}};
  return keys;
}

// The first release had other keys for these two.
Recipe read_first_keys(const JsonView& training) {
  Recipe recipe;
  recipe.recompute =
      training.flag_or_false("activation_checkpointing") ? Recompute::full : Recompute::none;
  if (const auto rank = training.find("lora_rank")) {
    read_field(recipe_field("lora"), *rank, recipe);
  }
  return recipe;
}

} // namespace

Projections projections_named(std::string_view name) {
  using enum Projection;
  // Folded, and without the "proj" that most of them end in.
  static const std::map<std::string, Projections, std::less<>> known = {
      {"q", {q}},
      {"k", {k}},
      {"v", {v}},
      {"o", {o}},
      {"gate", {gate}},
      {"up", {up}},
      {"down", {down}},
      {"query", {q}},
      {"key", {k}},
      {"value", {v}},
      {"out", {o}},
      {"output", {o}},
      {"qa", {q}},
      {"qb", {q}},
      {"kvaprojwithmqa", {k, v}},
      {"kvb", {k, v}},
      {"qkv", {q, k, v}},
      {"querykeyvalue", {q, k, v}},
      {"cattn", {q, k, v}},
      {"c", {o, down}},
      {"cfc", {up}},
      {"dense", {o}},
      {"gateup", {gate, up}},
      {"fc1", {up}},
      {"fc2", {down}},
      {"w1", {gate}},
      {"w2", {down}},
      {"w3", {up}},
      {"wi", {up}},
      {"wi0", {gate}},
      {"wi1", {up}},
      {"wo", {down}},
      {"densehto4h", {up}},
      {"dense4htoh", {down}},
      {"all", all_projections},
      {"alllinear", all_projections}};
  constexpr std::string_view ending = "proj";
  std::string folded = fold(name.substr(name.rfind('.') + 1));
  folded.resize(folded.size() - (folded.ends_with(ending) ? ending.size() : 0));
  const auto found = known.find(folded);
  return found != known.end() ? found->second : Projections{};
}

bool generates_text(std::string_view method) {
  constexpr auto methods =
      std::to_array<std::string_view>({"rl", "rlhf", "ppo", "grpo", "gspo", "gdpo", "dapo", "rloo",
                                       "reinforce", "onlinedpo", "xpo", "nashmd"});
  return std::ranges::count(methods, fold(method)) > 0;
}

const std::vector<RecipeField>& recipe_fields() {
  static const std::vector<RecipeField> fields = [] {
    std::vector<RecipeField> rows;
    for_each_field<Recipe>([&](const auto& field) { rows.push_back(row_of(field)); });
    return rows;
  }();
  return fields;
}

const RecipeField& recipe_field(std::string_view key) {
  std::vector<std::string> keys;
  for (const RecipeField& field : recipe_fields()) {
    if (fold(field.key) == fold(key)) {
      return field;
    }
    keys.push_back(replaced(std::string(field.key), "_", "-"));
  }
  throw_unknown("setting", key, keys);
}

std::vector<Setting> changes_between(const Recipe& from, const Recipe& to) {
  std::vector<Setting> settings;
  for (const RecipeField& field : recipe_fields()) {
    if (const auto value = field.get(to); value && value != field.get(from)) {
      settings.push_back({&field, *value});
    }
  }
  return settings;
}

Recipe with_settings(Recipe recipe, const std::vector<Setting>& settings) {
  for (const auto& [field, value] : settings) {
    field->set(recipe, value, field->key);
  }
  return recipe;
}

std::vector<std::string> as_assignments(const std::vector<Setting>& settings) {
  std::vector<std::string> texts(settings.size());
  std::ranges::transform(settings, texts.begin(), [](const Setting& setting) {
    return replaced(std::string(setting.field->key), "_", "-") + "=" + setting.value;
  });
  return texts;
}

void check_recipe(const Recipe& recipe) {
  if (recipe.global_batch && recipe.batch_size && *recipe.global_batch % *recipe.batch_size != 0) {
    throw InputError({"batches-do-not-divide",
                      {{"global", recipe.global_batch}, {"batch", recipe.batch_size}},
                      "global-batch"});
  }
}

Recipe read_recipe(const JsonView& json, Recipe recipe) {
  for (const RecipeField& field : recipe_fields()) {
    if (const auto value = json.find(field.key)) {
      read_field(field, *value, recipe);
    }
  }
  return recipe;
}

Json to_json(const Recipe& recipe) {
  Json json = Json::object();
  for (const RecipeField& field : recipe_fields()) {
    json.set(std::string(field.key), field_json(field, recipe));
  }
  return json;
}

Recipe read_job_recipe(const JsonView& job) {
  const auto training = job.find("training");
  Recipe recipe = training ? read_recipe(*training, read_first_keys(*training)) : Recipe{};
  for (const auto& [key, in_job] : keys_in_a_job()) {
    if (const RecipeField& field = recipe_field(key); !field.can_be_unset || job.find(in_job)) {
      read_field(field, job[in_job], recipe);
    }
  }
  return recipe;
}

Json job_recipe_json(const Recipe& recipe) {
  Json job = Json::object();
  Json training = Json::object();
  for (const RecipeField& field : recipe_fields()) {
    if (const auto own = keys_in_a_job().find(field.key); own != keys_in_a_job().end()) {
      job.set(own->second, field_json(field, recipe));
    } else {
      training.set(std::string(field.key), field_json(field, recipe));
    }
  }
  return job.set("training", training);
}

} // namespace advisor
