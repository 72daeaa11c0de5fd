#include "reading.hpp"

#include <algorithm>

namespace advisor::trainers {
namespace {

constexpr std::size_t most_keys_named = 40;

std::vector<std::string> fit_to_print(const std::set<std::string>& all) {
  std::vector<std::string> keys(all.begin(), all.end());
  keys.resize(std::min(keys.size(), most_keys_named));
  // A secret that lost its key, or its line break, can end up as a key.
  for (std::string& key : keys) {
    key = matches(key, "*hf_*[A-Z]*|*[!A-Za-z0-9_.-]*|*[0-9]*[0-9]*[0-9]*[0-9]*[0-9]*")
              ? key.substr(0, std::min<std::size_t>(key.find_first_of(":= "), 4)) + "..."
              : key;
  }
  return keys;
}

Recipe recipe_of(const RecipeTexts& texts) {
  Recipe recipe;
  for (const auto& [key, value] : texts) {
    recipe_field(key).set(recipe, value, key);
  }
  return recipe;
}

} // namespace

Document& Reading::open(const std::filesystem::path& path) {
  return documents_.emplace_back(Document{.path = path, .root = load_tree(path)});
}

void Reading::turn_on(std::string_view field, bool is_on) {
  if (is_on) {
    set(field, true);
  }
}

void Reading::state(const Section& file, std::string_view field, const std::string& value) {
  const std::string& kept = stated_.emplace(field, value).first->second;
  if (kept != value && !overrides.recipe.contains(field)) {
    warn({"trainer-files-disagree",
          {{"file", file.path().string()}, {"field", field}, {"value", value}, {"kept", kept}},
          std::string(field)});
  }
}

void Reading::state_count(const Section& file, std::string_view keys, std::string_view field) {
  const RecipeRules& rules = recipe_field(field).rules;
  if (const auto value = file.count(keys, rules.least, rules.most)) {
    state(file, field, *value);
  }
}

void Reading::state_products(const Section& file, NumberFormat format) {
  const auto precision = [](NumberFormat products) {
    return products == NumberFormat::fp16 ? Precision::amp : Precision::bf16;
  };
  if (!numbers.products || numbers.is_default) {
    numbers.products = format;
    numbers.is_default = false;
  } else if (numbers.products != format && !overrides.recipe.contains("precision")) {
    warn({"trainer-files-disagree",
          {{"file", file.path().string()},
           {"field", "precision"},
           {"value", precision(format)},
           {"kept", precision(*numbers.products)}},
          "precision"});
  }
}

void Reading::offload(EnumSet<Offloaded> what) {
  offloaded_.insert(what);
  set("offload", recipe_field("offload").get({.offload = offloaded_}).value_or(""));
}

RecipeTexts Reading::texts(RecipeTexts winning) const {
  winning.insert(stated_.begin(), stated_.end());
  winning.insert(defaults_.begin(), defaults_.end());
  return winning;
}

Recipe Reading::recipe() const { return recipe_of(texts(overrides.recipe)); }

void Reading::settle_precision() {
  const Recipe so_far = recipe();
  if (!numbers.products) {
    return;
  }
  if (numbers.products == NumberFormat::fp32) {
    set("precision", numbers.tf32 ? Precision::tf32 : Precision::fp32);
    return;
  }
  const bool is_zero = uses_deepspeed || so_far.sharding == Sharding::zero1;
  const bool upcasts =
      so_far.lora > 0 || (numbers.fsdp_upcasts && so_far.sharding != Sharding::ddp);
  const bool is_true = numbers.loads_16_bits && !is_zero && (numbers.never_upcasts || !upcasts);
  if (numbers.fp8) {
    set("precision", is_true ? Precision::fp8_true : Precision::fp8);
  } else if (numbers.products == NumberFormat::fp16) {
    set("precision", Precision::amp);
  } else {
    set("precision", is_true ? Precision::bf16_true : Precision::bf16);
  }
  // These trainers do not leave a quantized model's other layers in fp32, as PEFT by itself does.
  const bool stays_narrow =
      has_trainer && so_far.quantize != Quantization::none && !is_true && !numbers.loads_32_bits;
  turn_on("half_weights", (uses_deepspeed || stays_narrow) && so_far.sharding == Sharding::ddp);
  turn_on("fp32_frozen", numbers.loads_32_bits && so_far.lora > 0 &&
                             so_far.quantize == Quantization::none && !uses_deepspeed);
}

// Steps are an amount of work only at one global batch. Another micro-batch, as a saving may
// suggest, runs the same job, so only a global batch among the overrides changes a step's size.
void Reading::settle_batch() {
  Recipe own = recipe_of(texts({}));
  if (overrides.recipe.contains("global_batch")) {
    own.global_batch = recipe().global_batch;
  }
  if (job.steps || job.steps_per_epoch) {
    const double replicas = std::max(gpus.value_or(1) / replica_gpus(own), 1);
    const double samples = own.global_batch
                               ? *own.global_batch
                               : replicas * own.batch_size.value_or(1) * own.accumulation;
    if (samples > max_batch) {
      throw InputError({"trainer-batch-too-large", {{"samples", samples}}, "train-config"});
    }
    job.step_samples = static_cast<int>(samples);
    job.steps_are_of_one_gpu = !gpus && !own.global_batch;
    if (gpus && !overrides.recipe.contains("accumulation")) {
      set("global_batch", job.step_samples);
    }
  }
  if (overrides.recipe.contains("accumulation")) {
    stated_.erase("global_batch");
  }
}

TrainerJob Reading::finish() {
  if (overrides.epochs) {
    job.epochs = overrides.epochs;
    job.steps.reset();
  }
  if (overrides.recipe.contains("lora") && recipe().lora == 0) {
    set("quantize", Quantization::none);
    set("train_embeddings", false);
  }
  settle_precision();
  settle_batch();
  job.recipe = texts(overrides.recipe);
  for (const Document& document : documents_) {
    const std::string file = document.path.string();
    if (!document.unmodelled.empty()) {
      warn({"trainer-keys-unmodelled",
            {{"file", file}, {"keys", fit_to_print(document.unmodelled)}},
            "train-config"});
    }
    if (!document.unknown.empty()) {
      warn(
          {"trainer-keys-unknown",
           {{"file", file},
            {"keys", fit_to_print(document.unknown)},
            {"more", document.unknown.size() - std::min(document.unknown.size(), most_keys_named)}},
           "train-config"});
    }
  }
  if (gpus) {
    warn({"trainer-gpus",
          {{"gpus", *gpus}, {"nodes", nodes.value_or(1) > 1 ? nodes.value_or(1) : 0}},
          "train-config",
          Severity::note});
  }
  return job;
}

} // namespace advisor::trainers
