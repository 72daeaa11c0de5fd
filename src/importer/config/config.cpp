// A Hugging Face config.json, of a family that is described here.

#include "../routes.hpp"
#include "advisor/workload/profile.hpp"
#include "family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace advisor {
namespace hf {
namespace {

constexpr std::int64_t usual_tokens = 2048; // a config gives the longest, which few train at
constexpr std::int64_t usual_encoder_tokens = 512;
constexpr double max_parameters = 1e14;

// Code from a model's own repository adds these to a family's config, and their work with them.
void refuse_additions(const Keys& keys, const Family& family) {
  std::vector<const char*> added = {"vision_config", "mm_vision_tower", "audio_config",
                                    "audio_processor", "add_cross_attention"};
  if (family.experts.count == 0) {
    added.insert(added.end(), {"num_experts", "num_local_experts", "n_routed_experts"});
  }
  for (const char* key : added) {
    const auto value = keys.json().find(key);
    if (value && value->dump() != "false" && value->dump() != "0" && value->dump() != "1") {
      value->fail({"config-adds-layers"});
    }
  }
}

std::optional<Transformer> read_transformer(const Keys& keys, const std::string& type) {
  const Family* family = find_family(decoder_families(), type);
  family = family != nullptr ? family : find_family(encoder_families(), type);
  if (family == nullptr) {
    return read_vision_language(keys);
  }
  // These classes keep one half of the model.
  if (family->encoder != nullptr &&
      (keys.names_class("EncoderModel") || keys.names_class("CausalLM") ||
       keys.names_class("AudioClassification") || keys.names_class("TokenClassification"))) {
    return std::nullopt;
  }
  refuse_additions(keys, *family);
  Transformer model{.stack = read_stack(*family, keys.json())};
  model.tied_embeddings = keys.flag("tie_word_embeddings", model.stack.has(Trait::tied));
  if (family->encoder != nullptr) {
    model.encoder = family->encoder(*family, keys.json());
    model.stack.traits.insert(Trait::causal);
  }
  return model;
}

void read_head(Transformer& model, const Keys& keys) {
  const auto labels = keys.json().find("id2label");
  const std::int64_t usual_labels = keys.text("model_type", "") == "bart" ? 3 : 2;
  model.labels =
      keys.size("num_labels",
                labels ? std::max<std::int64_t>(std::ssize(labels->members()), 1) : usual_labels);
  const bool decoder = model.stack.has(Trait::causal);
  const bool words = !decoder && model.stack.vocabulary > 0;
  if (keys.names_class("QuestionAnswering") || keys.names_class("TokenClassification")) {
    model.head = TaskHead::each_token;
  } else if (words && keys.names_class("MaskedLM")) {
    model.head = TaskHead::masked_words;
  } else if (words && keys.names_class("PreTraining")) {
    model.head = TaskHead::words_and_sentence;
  } else if (!decoder || keys.names_class("SequenceClassification")) {
    model.head = TaskHead::whole_input;
  }
}

std::int64_t image_tokens(const Transformer& model) {
  return model.tower ? model.tower->images * model.tower->tokens_an_image() : 0;
}

int usual_size(const Transformer& model) {
  const Stack& stack = model.stack;
  if (stack.patch_side > 0) {
    return static_cast<int>(stack.longest);
  }
  const std::int64_t usual =
      std::min(stack.longest, stack.has(Trait::causal) ? usual_tokens : usual_encoder_tokens);
  const auto with_images = std::bit_ceil(static_cast<std::uint64_t>(image_tokens(model) + 1));
  return static_cast<int>(
      std::clamp<std::int64_t>(static_cast<std::int64_t>(with_images), usual, max_input_size));
}

void add_image_findings(ModelDescription& model, const Transformer& transformer,
                        const ImportOptions& options) {
  if (!transformer.tower) {
    return;
  }
  const Tower& tower = *transformer.tower;
  model.image_tokens =
      static_cast<int>(std::min<std::int64_t>(image_tokens(transformer), max_input_size));
  if (image_tokens(transformer) > model.input_size) {
    const Finding crowded{"images-exceed-sequence",
                          {{"tokens", image_tokens(transformer)}, {"size", model.input_size}},
                          "input-size"};
    if (options.images) {
      throw InputError(crowded);
    }
    model.warnings.push_back(crowded);
  }
  if (options.images) {
    return;
  }
  model.warnings.push_back(
      tower.images == 0
          ? Finding{"no-images-assumed", {}, "images", Severity::note}
          : Finding{"one-image-assumed",
                    {{"side", tower.stack.longest}, {"tokens", tower.tokens_an_image()}},
                    "images",
                    Severity::note});
}

std::optional<ModelDescription> described(const Keys& keys, const ImportOptions& options) {
  const std::string type = keys.text("model_type", "");
  if (type.empty()) {
    keys.json().fail({"no-model-type"});
  }
  std::optional<Transformer> found = read_transformer(keys, type);
  if (!found) {
    return std::nullopt;
  }
  Transformer& transformer = *found;
  const Stack& stack = transformer.stack;
  read_head(transformer, keys);
  if (transformer.tower) {
    transformer.tower->images = options.images.value_or(options.usual_images);
  }
  const int size = options.input_size.value_or(usual_size(transformer));
  if (size < stack.patch_side) {
    keys.json().fail({"smaller-than-patch", {{"size", size}, {"patch_side", stack.patch_side}}});
  }
  ModelDescription model = describe(transformer, size);
  if (model.parameters > max_parameters) {
    keys.json().fail({"too-many-parameters", {{"parameters", model.parameters}}});
  }
  const bool masked = transformer.head == TaskHead::masked_words ||
                      transformer.head == TaskHead::words_and_sentence;
  model.source =
      fmt::format("a {} config{}", type, masked ? in_words({"with-masked-word-head"}) : "");
  if (stack.positions > 0 && size > stack.longest) {
    model.warnings.push_back({"too-many-tokens", {{"size", size}}, "input-size"});
  }
  add_image_findings(model, transformer, options);
  return model;
}

} // namespace
} // namespace hf

void read_weight_format(const JsonView& config, ModelDescription& model) {
  // The outer config is read last, and wins.
  for (const JsonView& part : {config.find("text_config").value_or(config), config}) {
    const hf::Keys keys(part);
    if (const std::string dtype = keys.text("dtype", keys.text("torch_dtype", ""));
        dtype.ends_with("float16")) {
      model.saved_in = dtype.ends_with("bfloat16") ? Precision::bf16 : Precision::amp;
    }
  }
  if (config.find("quantization_config")) {
    model.warnings.push_back({"quantized-config", {}, "model"});
  }
}

std::optional<ModelDescription> import_config(const JsonView& config,
                                              const ImportOptions& options) {
  std::optional<ModelDescription> model = hf::described(hf::Keys(config), options);
  if (!model) {
    return std::nullopt;
  }
  read_weight_format(config, *model);
  return with_usual_recipe(std::move(*model));
}

} // namespace advisor
