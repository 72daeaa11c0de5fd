// The families that put an image encoder, the tower, before a language model. Each part has its own
// config inside the model's, and its own family.

#include "family.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::hf {
namespace {

// Qwen's towers take an image at its own size. This many patches along a side make 256 tokens.
constexpr int usual_patches_a_side = 32;
constexpr int max_merge = 64;

struct VisionLanguage {
  std::string_view type;
  std::string_view text_type; // these two hold where the part does not name its own
  std::string_view tower_type;
  Projector projector = Projector::linear;
  bool tied = false;
  bool ties_as_text = false; // older files have the key in the language model's config
  bool fixed_parts = false;  // whatever types the parts name
  std::string_view text;     // these two stand in for a part's config that is absent
  std::string_view tower;
};

void read_qwen_patches(Stack& stack, const Keys& keys) {
  stack.channels = keys.size("in_channels", 3, 4096) * keys.size("temporal_patch_size", 2, 64);
  stack.longest = keys.size("image_size", usual_patches_a_side * stack.patch_side, 1 << 14);
}

void read_qwen2_tower(Stack& stack, const Keys& keys) {
  read_qwen_patches(stack, keys);
  stack.width = keys.size("embed_dim", 1280); // its `hidden_size` is the projector's output
  stack.inner_width = std::max<std::int64_t>(
      std::llround(keys.number("mlp_ratio", 4, 64) * static_cast<double>(stack.width)), 1);
}

void read_qwen2_5_tower(Stack& stack, const Keys& keys) {
  read_qwen_patches(stack, keys);
  const std::int64_t side = keys.size("window_size", 112, 1 << 14) / stack.patch_side;
  const std::vector<int> full = keys.layers("fullatt_block_indexes", {7, 15, 23, 31});
  for (int layer = 0; Block & block : stack.blocks) {
    block.window = std::ranges::count(full, layer++) > 0 ? 0 : side * side;
  }
}

void read_qwen3_tower(Stack& stack, const Keys& keys) {
  read_qwen_patches(stack, keys);
  stack.positions = keys.size("num_position_embeddings", 2304);
}

std::vector<Family> described_towers() {
  using enum Trait;
  constexpr Traits siglip = with(biases, {learned_positions, patch_bias});
  constexpr Traits qwen = with(biases, {rotary, fused_qkv, no_final_norm});
  const std::vector<Spelling> qwen_keys = {{"num_hidden_layers", "depth"},
                                           {"num_attention_heads", "num_heads"}};
  // clang-format off
  return {
    {.type = "clip_vision_model", .sizes = {0, 768, 3072, 12, 12, 0, 0, 224, 32},
     .traits = with(biases, {learned_positions, class_token, embedding_norm}), .norm = Norm::layer,
     .activation = "quick_gelu"},
    {.type = "siglip_vision_model", .sizes = {0, 768, 3072, 12, 12, 0, 0, 224, 16},
     .traits = siglip, .switches = {{"vision_use_head", {pooling_head}, true}},
     .norm = Norm::layer, .activation = "gelu"},
    {.type = "idefics3_vision", .sizes = {0, 1152, 3072, 12, 16, 0, 0, 224, 32}, .traits = siglip,
     .norm = Norm::layer, .activation = "gelu"},
    {.type = "pixtral", .sizes = {0, 1024, 4096, 24, 16, 0, 0, 1024, 16},
     .traits = {rotary, gated, embedding_norm, no_final_norm}, .activation = "gelu"},
    {.type = "qwen2_vl_vision", .sizes = {0, 1280, 0, 32, 16, 0, 0, 0, 14}, .traits = qwen,
     .norm = Norm::layer, .activation = "quick_gelu", .spellings = qwen_keys,
     .adjust = read_qwen2_tower},
    {.type = "qwen2_5_vl_vision", .sizes = {0, 3584, 3420, 32, 16, 0, 0, 0, 14},
     .traits = with(qwen, {gated}), .spellings = qwen_keys, .adjust = read_qwen2_5_tower},
    {.type = "qwen3_vl_vision", .sizes = {0, 1152, 4304, 27, 16, 0, 0, 0, 16},
     .traits = with(qwen, {learned_positions, patch_bias}), .norm = Norm::layer,
     .activation = "gelu", .spellings = qwen_keys, .adjust = read_qwen3_tower}};
  // clang-format on
}

// clang-format off
constexpr auto vision_language_families = std::to_array<VisionLanguage>({
  {.type = "llava", .text_type = "llama", .tower_type = "clip_vision_model",
   .projector = Projector::two_layers, .ties_as_text = true,
   .tower = R"({"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24,
                "num_attention_heads": 16, "image_size": 336, "patch_size": 14})"},
  {.type = "paligemma", .text_type = "gemma", .tower_type = "siglip_vision_model", .tied = true,
   .text = R"({"hidden_size": 2048, "intermediate_size": 16384, "num_hidden_layers": 18,
               "num_attention_heads": 8, "num_key_value_heads": 1, "vocab_size": 257152})",
   .tower = R"({"hidden_size": 1152, "intermediate_size": 4096, "num_hidden_layers": 27,
                "num_attention_heads": 16, "patch_size": 14, "vision_use_head": false})"},
  {.type = "gemma3", .text_type = "gemma3_text", .tower_type = "siglip_vision_model",
   .projector = Projector::pooled, .tied = true, .fixed_parts = true},
  {.type = "mistral3", .text_type = "mistral", .tower_type = "pixtral",
   .projector = Projector::merged_linear, .tied = true,
   .text = R"({"hidden_size": 5120, "intermediate_size": 32768, "num_hidden_layers": 40,
               "head_dim": 128, "vocab_size": 131072, "sliding_window": null})",
   .tower = R"({"image_size": 1540, "patch_size": 14})"},
  {.type = "idefics3", .text_type = "llama", .tower_type = "idefics3_vision",
   .projector = Projector::shuffled},
  {.type = "smolvlm", .text_type = "llama", .tower_type = "idefics3_vision",
   .projector = Projector::shuffled},
  {.type = "qwen2_vl", .text_type = "qwen2_vl_text", .tower_type = "qwen2_vl_vision",
   .projector = Projector::merged, .ties_as_text = true, .fixed_parts = true},
  {.type = "qwen2_5_vl", .text_type = "qwen2_5_vl_text", .tower_type = "qwen2_5_vl_vision",
   .projector = Projector::merged, .ties_as_text = true, .fixed_parts = true},
  {.type = "qwen3_vl", .text_type = "qwen3_vl_text", .tower_type = "qwen3_vl_vision",
   .projector = Projector::merged, .fixed_parts = true},
  {.type = "qwen3_vl_moe", .text_type = "qwen3_vl_moe_text", .tower_type = "qwen3_vl_vision",
   .projector = Projector::merged, .fixed_parts = true}});
// clang-format on

JsonView part_of(const Keys& keys, const std::string& key, std::string_view fallback) {
  const auto part = keys.json().find(key);
  return part ? *part : JsonView::parse(fallback.empty() ? "{}" : fallback, key);
}

std::int64_t layers_read(const Keys& keys) {
  const auto layers = keys.json().find("vision_feature_layer");
  const bool several = layers && layers->dump().starts_with('[');
  return several ? std::max<std::int64_t>(std::ssize(keys.layers("vision_feature_layer", {})), 1)
                 : 1;
}

void read_projector(Tower& tower, const Keys& keys, const Keys& tower_keys,
                    std::string_view tower_type) {
  switch (tower.projector) {
  case Projector::linear:
    tower.output_width = keys.size("projection_dim", 2048);
    break;
  case Projector::two_layers:
    tower.bias = keys.flag("multimodal_projector_bias", true);
    tower.taps = layers_read(keys);
    break;
  case Projector::pooled: {
    const auto side = static_cast<std::int64_t>(std::sqrt(keys.size("mm_tokens_per_image", 256)));
    tower.merge = std::max<std::int64_t>(tower.patches_a_side() / side, 1);
    break;
  }
  case Projector::shuffled:
    tower.merge = keys.size("scale_factor", 2, max_merge);
    break;
  case Projector::merged:
    tower.merge = tower_keys.size("spatial_merge_size", 2, max_merge);
    tower.output_width =
        tower_keys.size(tower_type == "qwen2_vl_vision" ? "hidden_size" : "out_hidden_size", 3584);
    if (tower_type == "qwen3_vl_vision") {
      tower.taps += std::ssize(tower_keys.layers("deepstack_visual_indexes", {8, 16, 24}));
    }
    break;
  case Projector::merged_linear:
    tower.bias = keys.flag("multimodal_projector_bias", false);
    tower.merge = keys.size("spatial_merge_size", 2, max_merge);
    tower.taps = layers_read(keys);
    break;
  }
}

} // namespace

std::optional<Transformer> read_vision_language(const Keys& keys) {
  static const std::vector<Family> towers = described_towers();
  const auto* const row = std::ranges::find(vision_language_families, keys.text("model_type", ""),
                                            &VisionLanguage::type);
  if (row == vision_language_families.end()) {
    return std::nullopt;
  }
  // Qwen2-VL's published files have the language model's keys at the top.
  const bool flat = row->type.starts_with("qwen2") && !keys.json().find("text_config");
  const Keys text_keys(flat ? keys.json() : part_of(keys, "text_config", row->text));
  const Keys tower_keys(part_of(keys, "vision_config", row->tower));
  const bool fixed_tower = row->fixed_parts || row->projector == Projector::shuffled;
  const Family* text = find_family(decoder_families(),
                                   row->fixed_parts ? std::string(row->text_type)
                                                    : text_keys.text("model_type", row->text_type));
  const Family* image =
      find_family(towers, fixed_tower ? std::string(row->tower_type)
                                      : tower_keys.text("model_type", row->tower_type));
  if (text == nullptr || image == nullptr) {
    return std::nullopt;
  }
  Transformer model{.stack = read_stack(*text, text_keys.json())};
  Tower tower{.stack = read_stack(*image, tower_keys.json()),
              .projector = row->projector,
              .output_width = model.stack.width};
  read_projector(tower, keys, tower_keys, image->type);
  if (tower.tokens_an_image() == 0) {
    tower_keys.json().fail(
        {"tower-makes-no-tokens",
         {{"side", tower.stack.longest}, {"least", tower.merge * tower.stack.patch_side}}});
  }
  model.tower = std::move(tower);
  model.tied_embeddings =
      keys.flag("tie_word_embeddings", row->tied) ||
      (row->ties_as_text && text_keys.flag("tie_word_embeddings", model.stack.has(Trait::tied)));
  return model;
}

} // namespace advisor::hf
