// A Hugging Face config.json. A size that the file leaves out takes its family's default, as it
// does in transformers.

#include "../routes.hpp"
#include "advisor/base/files.hpp"
#include "transformer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace advisor {
namespace {

constexpr std::size_t max_config_bytes = 16U << 20U;
constexpr int max_width = 1 << 22;
constexpr int max_layers = 1024;
constexpr int usual_tokens = 2048; // a config gives the longest sequence, which few train at

class Config {
public:
  explicit Config(JsonView json) : json_(std::move(json)) {}

  [[nodiscard]] std::int64_t size(std::string_view key, std::int64_t fallback,
                                  int most = max_width) const {
    for (const auto& [name, value] : json_.members()) {
      // Only these take null to mean that they follow from the others.
      const bool derived = key == "n_inner" || key == "num_key_value_heads" || key == "head_dim" ||
                           key == "word_embed_proj_dim";
      if (name == key && !(derived && value.is_null())) {
        return value.integer(1, most);
      }
    }
    return fallback;
  }
  [[nodiscard]] bool flag(std::string_view key, bool fallback) const {
    const auto value = json_.find(key);
    return value ? value->flag() : fallback;
  }
  [[nodiscard]] std::string text(std::string_view key, const std::string& fallback) const {
    const std::string value = lower(trim(json_.text_or_empty(key)));
    return value.empty() ? fallback : value;
  }
  [[nodiscard]] bool has_class(std::string_view part) const {
    return join(json_.texts("architectures"), " ").find(part) != std::string::npos;
  }
  [[nodiscard]] const JsonView& json() const { return json_; }

private:
  JsonView json_;
};

struct Family {
  Transformer transformer;
  std::int64_t own_size = 0; // of the input
};

Transformer with_sizes(const Config& config, std::int64_t width, std::int64_t layers,
                       std::int64_t heads) {
  return {.width = config.size("hidden_size", width),
          .layers = config.size("num_hidden_layers", layers, max_layers),
          .heads = config.size("num_attention_heads", heads)};
}

Family bert(const Config& config) {
  Transformer model = with_sizes(config, 768, 12, 12);
  const std::int64_t longest = config.size("max_position_embeddings", 512);
  model.inner_width = config.size("intermediate_size", 3072);
  model.vocabulary = config.size("vocab_size", 30522);
  model.positions = longest + config.size("type_vocab_size", 2);
  model.activation = config.text("hidden_act", "gelu");
  model.norm_first = false;
  model.dropout = config.json().number_or("hidden_dropout_prob", 0.1) > 0;
  model.head = config.has_class("MaskedLM") || config.has_class("PreTraining")
                   ? TaskHead::masked_words
                   : TaskHead::whole_input;
  return {model, std::min<std::int64_t>(longest, 512)};
}

Family gpt2(const Config& config) {
  Transformer model = with_sizes(config, config.size("n_embd", 768),
                                 config.size("n_layer", 12, max_layers), config.size("n_head", 12));
  model.inner_width = config.size("n_inner", 4 * model.width);
  model.vocabulary = config.size("vocab_size", 50257);
  model.positions = config.size("n_positions", 1024);
  model.activation = config.text("activation_function", "gelu_new");
  model.causal = model.one_projection = true;
  model.dropout = config.json().number_or("resid_pdrop", 0.1) > 0;
  return {model, model.positions};
}

Family opt(const Config& config) {
  Transformer model = with_sizes(config, 768, 12, 12);
  const std::int64_t longest = config.size("max_position_embeddings", 2048);
  model.inner_width = config.size("ffn_dim", 3072);
  model.vocabulary = config.size("vocab_size", 50272);
  model.embedding_width = config.size("word_embed_proj_dim", model.width);
  model.positions = longest + 2;
  model.activation = config.text("activation_function", "relu");
  model.causal = true;
  model.norm_first = config.flag("do_layer_norm_before", true);
  model.dropout = config.json().number_or("dropout", 0.1) > 0;
  return {model, longest};
}

Family llama(const Config& config) {
  const std::string type = config.text("model_type", "llama");
  if (type != "llama") { // its relatives have defaults of their own, so none is taken
    for (const char* key : {"hidden_size", "num_hidden_layers", "num_attention_heads",
                            "intermediate_size", "vocab_size"}) {
      static_cast<void>(config.json()[key]);
    }
  }
  Transformer model = with_sizes(config, 4096, 32, 32);
  model.key_value_heads = config.size("num_key_value_heads", model.heads);
  model.head_width = config.size("head_dim", 0);
  model.inner_width = config.size("intermediate_size", 11008);
  model.vocabulary = config.size("vocab_size", 32000);
  model.activation = "silu"; // or a fused GELU, which costs the same
  model.causal = model.llama_style = true;
  model.attention_bias = config.flag("attention_bias", type == "qwen2");
  model.feed_forward_bias = config.flag("mlp_bias", false);
  model.tied_embeddings = config.flag("tie_word_embeddings", type.starts_with("gemma"));
  return {model, config.size("max_position_embeddings", 2048, 1 << 30)};
}

Family vit(const Config& config) {
  Transformer model = with_sizes(config, 768, 12, 12);
  model.inner_width = config.size("intermediate_size", 3072);
  model.patch_side = config.size("patch_size", 16, 4096);
  model.channels = config.size("num_channels", 3, 4096);
  model.activation = config.text("hidden_act", "gelu");
  model.attention_bias = config.flag("qkv_bias", true);
  model.dropout = config.json().number_or("hidden_dropout_prob", 0) > 0;
  model.head = TaskHead::whole_input;
  return {model, config.size("image_size", 224, 1 << 14)};
}

const std::map<std::string, Family (*)(const Config&)> families = {
    {"bert", bert},   {"roberta", bert}, {"xlm-roberta", bert}, {"gpt2", gpt2},
    {"opt", opt},     {"llama", llama},  {"mistral", llama},    {"qwen2", llama},
    {"qwen3", llama}, {"gemma", llama},  {"gemma2", llama},     {"phi3", llama},
    {"vit", vit}};

Family family_of(const Config& config) {
  const std::string type = config.text("model_type", "");
  const auto found = families.find(type);
  if (found == families.end()) {
    std::vector<std::string> known;
    known.reserve(families.size());
    for (const auto& family : families) {
      known.push_back(family.first);
    }
    config.json().fail({"unknown-model-type", {{"type", type}, {"known", known}}});
  }
  return found->second(config);
}

// Code from a model's own repository adds these to a family's config, and their work with them.
void refuse_additions(const Config& config) {
  for (const char* key : {"num_experts", "num_local_experts", "n_routed_experts", "vision_config",
                          "mm_vision_tower", "audio_config", "add_cross_attention"}) {
    const auto value = config.json().find(key);
    if (value && value->dump() != "false" && value->dump() != "0" && value->dump() != "1") {
      value->fail({"config-adds-layers"});
    }
  }
}

// What follows from the other sizes, and the head that the class names.
void complete(Transformer& model, const Config& config) {
  if (model.head_width == 0 && model.width % model.heads != 0) {
    config.json().fail({"width-does-not-divide", {{"width", model.width}, {"heads", model.heads}}});
  }
  model.head_width = model.head_width > 0 ? model.head_width : model.width / model.heads;
  model.key_value_heads = model.key_value_heads > 0 ? model.key_value_heads : model.heads;
  model.embedding_width = model.embedding_width > 0 ? model.embedding_width : model.width;
  model.tied_embeddings = config.flag("tie_word_embeddings", model.tied_embeddings);
  const auto labels = config.json().find("id2label");
  model.labels = config.size("num_labels", labels ? std::ssize(labels->members()) : 2);
  if (config.has_class("QuestionAnswering") || config.has_class("TokenClassification")) {
    model.head = TaskHead::each_token;
  } else if (config.has_class("SequenceClassification")) {
    model.head = TaskHead::whole_input;
  }
}

} // namespace

ModelDescription import_config(const std::filesystem::path& path, const ImportOptions& options) {
  const Config config(JsonView::parse_python(read_text(path, max_config_bytes), path.string()));
  auto [transformer, own_size] = family_of(config);
  refuse_additions(config);
  complete(transformer, config);
  const bool text = transformer.patch_side == 0;
  const int size = options.input_size.value_or(
      static_cast<int>(text ? std::min<std::int64_t>(own_size, usual_tokens) : own_size));
  if (size < transformer.patch_side) {
    config.json().fail(
        {"smaller-than-patch", {{"size", size}, {"patch_side", transformer.patch_side}}});
  }
  ModelDescription model = describe(transformer, size);
  model.source = fmt::format(
      "a {} config{}", config.text("model_type", ""),
      transformer.head == TaskHead::masked_words ? in_words({"with-masked-word-head"}) : "");
  const std::string dtype = config.text("dtype", config.text("torch_dtype", ""));
  if (dtype.ends_with("float16")) {
    model.saved_in = dtype.ends_with("bfloat16") ? Precision::bf16 : Precision::amp;
  }
  if (transformer.positions > 0 && size > transformer.positions) {
    model.warnings.push_back({"too-many-tokens", {{"size", size}}, "input-size"});
  }
  if (config.json().number_or("sliding_window", size) < size &&
      config.flag("use_sliding_window", true)) {
    model.warnings.push_back({"sliding-window", {}, "model"});
  }
  if (config.json().find("quantization_config")) {
    model.warnings.push_back({"quantized-config", {}, "model"});
  }
  return with_usual_recipe(std::move(model));
}

} // namespace advisor
