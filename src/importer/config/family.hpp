#pragma once

// A family is what transformers takes for granted about a `model_type`: the defaults of its config
// class, and the choices that its modelling code makes.

#include "keys.hpp"
#include "transformer.hpp"

namespace advisor::hf {

// Zero is a size that follows from the others.
struct Sizes {
  int vocabulary = 0;
  int width = 0;
  int inner_width = 0;
  int layers = 0;
  int heads = 0;
  int key_value_heads = 0;
  int head_width = 0;
  int longest = 0; // sequence, or the side of an image
  int patch_side = 0;
};

// A key that turns traits on.
struct TraitKey {
  std::string_view key;
  Traits traits;
  bool by_default = false;
};

// Which layers have the window, where the config has no `layer_types`.
enum class Sliding : std::uint8_t { never, all, all_but_nth, each_nth, from_nth, even_before_nth };

struct WindowRule {
  Sliding layers = Sliding::never;
  int tokens = 0;
  int n = 0;
  bool opt_in = false; // by `use_sliding_window`
};

struct ExpertRule {
  int count = 0;
  int active = 0;
  int width = 0;        // zero where it is the dense layers'
  int shared = 0;       // experts that every token passes
  int dense_layers = 0; // at the start
};

struct DropoutRule {
  std::string_view key;
  double share = 0;
};

constexpr Traits with(Traits traits, Traits more) {
  traits.insert(more);
  return traits;
}

inline constexpr Traits biases = {Trait::qkv_bias, Trait::output_bias, Trait::mlp_bias};
inline constexpr Traits llama_like = {Trait::causal, Trait::rotary, Trait::gated};

struct Family {
  std::string_view type;
  Sizes sizes;
  Traits traits = llama_like;
  std::vector<TraitKey> switches;
  Norm norm = Norm::rms;
  Wiring wiring = Wiring::norm_inputs;
  std::string_view activation = "silu";
  double rotary_share = 1;
  DropoutRule dropout;
  WindowRule window;
  ExpertRule experts;
  std::vector<Spelling> spellings;
  void (*adjust)(Stack&, const Keys&) = nullptr; // for what no other family has
  Stack (*encoder)(const Family&, const JsonView&) = nullptr;
};

const std::vector<Family>& decoder_families();
const std::vector<Family>& encoder_families(); // alone, or with a decoder

// Null if there is none.
const Family* find_family(const std::vector<Family>& families, std::string_view type);

Stack read_stack(const Family& family, const JsonView& json);

// Empty unless the model and both of its parts are of known families.
std::optional<Transformer> read_vision_language(const Keys& keys);

} // namespace advisor::hf
