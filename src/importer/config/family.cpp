// Reads a config by its family's description.

#include "family.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::hf {
namespace {

constexpr int max_positions = 1 << 30;
constexpr int max_experts = 1 << 16;

bool slides(const WindowRule& rule, std::int64_t n, std::int64_t layer) {
  switch (rule.layers) {
  case Sliding::all_but_nth:
    return (layer + 1) % n != 0;
  case Sliding::each_nth:
    return (layer + 1) % n == 0;
  case Sliding::from_nth:
    return layer >= n;
  case Sliding::even_before_nth:
    return layer % 2 == 0 && layer < n;
  default:
    return true;
  }
}

void read_windows(Stack& stack, const WindowRule& rule, const Keys& keys) {
  if (rule.layers == Sliding::never || (rule.opt_in && !keys.flag("use_sliding_window", false))) {
    return;
  }
  const std::int64_t tokens = keys.size_or_zero("sliding_window", rule.tokens, max_positions);
  const std::vector<std::string> types = keys.json().texts("layer_types");
  if (!types.empty() && types.size() < stack.blocks.size()) {
    keys.json()["layer_types"].fail(
        {"too-few-layer-types", {{"types", types.size()}, {"layers", stack.blocks.size()}}});
  }
  const bool periodic = rule.layers == Sliding::all_but_nth || rule.layers == Sliding::each_nth;
  const std::int64_t n = periodic && types.empty() ? keys.size("sliding_window_pattern", rule.n)
                                                   : keys.size_or_zero("max_window_layers", rule.n);
  for (std::size_t i = 0; i < stack.blocks.size(); ++i) {
    const bool sliding = types.empty() ? slides(rule, n, static_cast<std::int64_t>(i))
                                       : types[i] == "sliding_attention";
    stack.blocks[i].window = sliding ? tokens : 0;
  }
}

void read_experts(Stack& stack, const ExpertRule& rule, const Keys& keys) {
  Experts& experts = stack.experts;
  experts.count = keys.size_or_zero("num_experts", rule.count, max_experts);
  if (experts.count == 0) {
    return;
  }
  experts.active = keys.size_or_zero("num_experts_per_tok", rule.active, max_experts);
  if (experts.active == 0 || experts.active > experts.count) {
    keys.json().fail({"bad-active-experts", {{"experts", experts.count}}});
  }
  experts.width =
      rule.width > 0 ? keys.size("moe_intermediate_size", rule.width) : stack.inner_width;
  if (rule.shared > 0) {
    experts.shared_width =
        experts.width * keys.size_or_zero("n_shared_experts", rule.shared, max_experts);
  }
  const std::int64_t first = keys.size_or_zero("first_k_dense_replace", rule.dense_layers);
  const std::int64_t step = keys.size("decoder_sparse_step", 1);
  const std::vector<int> dense = keys.layers("mlp_only_layers", {});
  for (int layer = 0; Block & block : stack.blocks) {
    block.has_experts =
        layer >= first && (layer + 1) % step == 0 && std::ranges::count(dense, layer) == 0;
    ++layer;
  }
}

void read_heads(Stack& stack, const Family& family, const Keys& keys) {
  const Sizes& sizes = family.sizes;
  stack.heads = keys.size("num_attention_heads", sizes.heads);
  // The older families have no such keys, and take no notice of them.
  if (stack.has(Trait::rotary)) {
    stack.key_value_heads = keys.size_or_zero("num_key_value_heads", sizes.key_value_heads);
  }
  if (stack.has(Trait::rotary) || sizes.head_width > 0) {
    stack.head_width = keys.size_or_zero("head_dim", sizes.head_width);
  }
  double share = keys.number("partial_rotary_factor", family.rotary_share, 1);
  if (const auto rope = keys.json().find("rope_parameters")) {
    share = Keys(*rope).number("partial_rotary_factor", share, 1);
  }
  if (family.adjust != nullptr) {
    family.adjust(stack, keys);
  }
  if (stack.head_width == 0 && stack.width % stack.heads != 0 &&
      (stack.width < stack.heads || stack.key_value_heads == 0)) {
    keys.json().fail({"width-does-not-divide", {{"width", stack.width}, {"heads", stack.heads}}});
  }
  stack.head_width = stack.head_width > 0 ? stack.head_width : stack.width / stack.heads;
  stack.key_value_heads = stack.key_value_heads > 0 ? stack.key_value_heads : stack.heads;
  if (stack.heads % stack.key_value_heads != 0) {
    keys.json().fail({"heads-do-not-group",
                      {{"heads", stack.heads}, {"key_value_heads", stack.key_value_heads}}});
  }
  if (stack.has(Trait::rotary) && stack.rotary_width == 0) {
    stack.rotary_width = std::llround(share * static_cast<double>(stack.head_width));
  }
}

} // namespace

const Family* find_family(const std::vector<Family>& families, std::string_view type) {
  const auto found = std::ranges::find(families, type, &Family::type);
  return found == families.end() ? nullptr : &*found;
}

Stack read_stack(const Family& family, const JsonView& json) {
  const Keys keys(json, family.spellings);
  const Sizes& sizes = family.sizes;
  Stack stack{.traits = family.traits,
              .norm = family.norm,
              .wiring = family.wiring,
              .activation = keys.text("hidden_act", family.activation),
              .dropout = !family.dropout.key.empty() &&
                         keys.number(family.dropout.key, family.dropout.share, 1) > 0,
              .width = keys.size("hidden_size", sizes.width)};
  for (const TraitKey& each : family.switches) {
    stack.traits.insert(keys.flag(each.key, each.by_default) ? each.traits : Traits{});
  }
  stack.inner_width = sizes.inner_width > 0 ? keys.size("intermediate_size", sizes.inner_width)
                                            : keys.size_or_zero("intermediate_size", 0);
  stack.inner_width = stack.inner_width > 0 ? stack.inner_width : 4 * stack.width;
  stack.blocks.resize(
      static_cast<std::size_t>(keys.size("num_hidden_layers", sizes.layers, max_layers)));
  if (sizes.patch_side > 0) {
    stack.patch_side = keys.size("patch_size", sizes.patch_side, 4096);
    stack.channels = keys.size("num_channels", 3, 4096);
    stack.longest = keys.size("image_size", sizes.longest, 1 << 14);
  } else {
    stack.vocabulary = keys.size("vocab_size", sizes.vocabulary);
    stack.embedding_width = stack.width;
    stack.longest = keys.size("max_position_embeddings", sizes.longest, max_positions);
    stack.positions = stack.has(Trait::learned_positions) ? stack.longest : 0;
  }
  read_windows(stack, family.window, keys);
  if (family.experts.count > 0) {
    read_experts(stack, family.experts, keys);
  }
  read_heads(stack, family, keys);
  return stack;
}

} // namespace advisor::hf
