#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cctype>

namespace advisor::trainers {
namespace {

struct OptimizerRow {
  std::string_view names; // folded
  Optimizer optimizer;
  bool is_exact = true;
};

// The first row that fits counts.
constexpr auto optimizer_rows = std::to_array<OptimizerRow>({
    {"adamw|adamwtorch|adamwhf", Optimizer::adamw},
    {"adam", Optimizer::adam},
    {"adamwtorchfused|adamwapexfused|fusedadam|cpuadam|deepspeedcpuadam", Optimizer::adamw_fused},
    {"adam*8bit|pagedadam*8bit|adamwtorchfp8|adamwfp8", Optimizer::adam8bit},
    {"lion|lion32bit|pagedlion|pagedlion32bit", Optimizer::lion},
    {"adafactor", Optimizer::adafactor},
    {"sgd", Optimizer::sgd},
    {"lamb", Optimizer::lamb},
    {"rmsprop|rmspropbnb|rmspropbnb32bit", Optimizer::rmsprop},
    {"*4bit*|*8bit*", Optimizer::adam8bit, false},
    {"*adafactor*|came*", Optimizer::adafactor, false},
    {"*muon*|*dion*|adagrad|*sgd|*lomo", Optimizer::sgd, false},
    {"pagedadam*", Optimizer::adamw_fused, false},
    {"*", Optimizer::adamw, false},
});

// A regular expression is taken to name the layers that its words name.
std::vector<std::string> layer_names(std::string text) {
  const bool is_pattern = text.find_first_of("(|*[\\") != std::string::npos;
  std::ranges::replace_if(
      text,
      [&](unsigned char c) { return is_pattern ? std::isalnum(c) == 0 && c != '_' : c == ' '; },
      ',');
  std::vector<std::string> names = split(text, ',');
  std::erase_if(names,
                [&](const auto& name) { return is_pattern && projections_named(name).empty(); });
  return names.empty() ? std::vector{text} : names;
}

} // namespace

void set_plain_training(Reading& reading) {
  reading.has_trainer = true;
  for (const std::string& key :
       split("accumulation|recompute|lora|train_embeddings|quantize|attention|software|compile|"
             "fused_loss|packing|pad_to_length|offload",
             '|')) {
    reading.set(key, recipe_field(key).get({}).value_or(""));
  }
}

void set_no_parallelism(Reading& reading) {
  for (const std::string_view key : {"tp", "pp", "cp", "ep"}) {
    reading.set(key, 1);
  }
}

NearestOptimizer nearest_optimizer(const std::string& name) {
  const OptimizerRow& row = *std::ranges::find_if(
      optimizer_rows, [&](const OptimizerRow& each) { return matches(fold(name), each.names); });
  return {row.optimizer, row.is_exact};
}

void read_optimizer(const std::string& name, Reading& reading) {
  const NearestOptimizer row = nearest_optimizer(name);
  reading.set("optimizer", row.optimizer);
  std::erase_if(reading.job.findings,
                [](const Finding& earlier) { return earlier.code == "trainer-optimizer"; });
  if (!row.is_exact && !reading.overrides.recipe.contains("optimizer")) {
    reading.warn({"trainer-optimizer", {{"name", name}, {"nearest", row.optimizer}}, "optimizer"});
  }
}

int lora_rank(const Section& file, std::string_view keys, int absent) {
  return file.count(keys, 1, recipe_field("lora").rules.most).value_or(absent);
}

void set_lora_targets(Projections targets, Reading& reading) {
  reading.set("lora_targets",
              recipe_field("lora_targets").get({.lora_targets = targets}).value_or(""));
}

void read_lora_targets(const Section& file, std::string_view keys, Projections absent,
                       Reading& reading) {
  Projections targets;
  for (const std::string& text : file.texts(keys)) {
    for (const std::string& name : layer_names(text)) {
      targets.insert(projections_named(name));
      if (projections_named(name).empty()) {
        file.name_unmodelled(keys);
        absent = all_projections;
      }
    }
  }
  set_lora_targets(targets.empty() ? absent : targets, reading);
}

void read_modules_to_save(const Section& file, std::string_view keys, Reading& reading) {
  for (const std::string& name : split(join(file.texts(keys), ","), ',')) {
    if (matches(name, "*embed*|*lm_head|wte")) {
      reading.set("train_embeddings", true);
    } else if (!matches(name, "*norm*|score")) { // which are too small to matter
      file.name_unmodelled(keys);
    }
  }
}

void refuse_method(const std::string& method) {
  if (generates_text(method)) {
    throw InputError({"generates-text", {{"method", method}}, "train-config"});
  }
  throw InputError({"trainer-method-refused", {{"method", method}}, "train-config"});
}

void price_as_dpo(const std::string& method, Reading& reading) {
  reading.set("objective", TrainingGoal::dpo);
  if (!reading.overrides.recipe.contains("objective")) {
    reading.warn({"trainer-priced-as-dpo", {{"method", method}}, "objective"});
  }
}

} // namespace advisor::trainers
