// The families with an encoder. Where a decoder follows it, the row describes the decoder, and
// `encoder` says how the encoder differs.

#include "family.hpp"

namespace advisor::hf {
namespace {

void read_token_types(Stack& stack, const Keys& keys) {
  stack.positions += keys.size("type_vocab_size", 2);
}

void read_t5(Stack& stack, const Keys& keys, std::string_view usual_layer) {
  const std::string layer = keys.text("feed_forward_proj", usual_layer);
  stack.activation = layer == "gated-gelu" ? "gelu_new" : layer.substr(layer.find('-') + 1);
  stack.traits.insert(layer.starts_with("gated-") ? Traits{Trait::gated} : Traits{});
  stack.position_buckets = keys.size("relative_attention_num_buckets", 32);
}

// The same row under the encoder's keys. Its tokens see one another.
Stack encoder_of(Family family, const JsonView& json, const std::vector<Spelling>& spellings) {
  std::erase_if(family.spellings,
                [](const Spelling& each) { return each.own.find("decoder") != std::string::npos; });
  family.spellings.insert(family.spellings.end(), spellings.begin(), spellings.end());
  return read_stack(family, json);
}

Stack t5_encoder(const Family& family, const JsonView& json) {
  return encoder_of(family, json, {});
}

Stack bart_encoder(const Family& family, const JsonView& json) {
  return encoder_of(family, json,
                    {{"num_hidden_layers", "encoder_layers"},
                     {"num_attention_heads", "encoder_attention_heads"},
                     {"intermediate_size", "encoder_ffn_dim"}});
}

Stack whisper_encoder(const Family& family, const JsonView& json) {
  Stack stack = bart_encoder(family, json);
  const Keys keys(json);
  stack.channels = keys.size("num_mel_bins", 80);
  stack.positions = stack.longest = keys.size("max_source_positions", 1500);
  return stack;
}

std::vector<Family> described_encoders() {
  using enum Trait;
  constexpr Traits bert = with(biases, {learned_positions, embedding_norm, tied, pooler});
  const auto like_bert = [&](std::string_view type, int vocabulary) {
    return Family{.type = type,
                  .sizes = {vocabulary, 768, 3072, 12, 12, 0, 0, 512},
                  .traits = bert,
                  .norm = Norm::layer,
                  .wiring = Wiring::norm_sums,
                  .activation = "gelu",
                  .dropout = {"hidden_dropout_prob", 0.1},
                  .adjust = read_token_types};
  };
  const std::vector<Spelling> t5_keys = {
      {"hidden_size", "d_model"},          {"head_dim", "d_kv"},
      {"intermediate_size", "d_ff"},       {"num_attention_heads", "num_heads"},
      {"num_hidden_layers", "num_layers"}, {"num_hidden_layers", "num_decoder_layers"}};
  const std::vector<Spelling> bart_keys = {{"hidden_size", "d_model"},
                                           {"hidden_act", "activation_function"},
                                           {"num_hidden_layers", "decoder_layers"},
                                           {"num_attention_heads", "decoder_attention_heads"},
                                           {"intermediate_size", "decoder_ffn_dim"},
                                           {"max_position_embeddings", "max_target_positions"}};
  // clang-format off
  return {
    like_bert("bert", 30522),
    like_bert("roberta", 50265),
    like_bert("xlm-roberta", 30522),
    {.type = "distilbert", .sizes = {30522, 768, 3072, 6, 12, 0, 0, 512}, .traits = bert,
     .norm = Norm::layer, .wiring = Wiring::norm_sums, .activation = "gelu",
     .dropout = {"dropout", 0.1},
     .spellings = {{"hidden_size", "dim"}, {"intermediate_size", "hidden_dim"},
                   {"num_hidden_layers", "n_layers"}, {"num_attention_heads", "n_heads"},
                   {"hidden_act", "activation"}}},
    {.type = "vit", .sizes = {0, 768, 3072, 12, 12, 0, 0, 224, 16},
     .traits = {output_bias, mlp_bias, learned_positions, class_token, patch_bias},
     .switches = {{"qkv_bias", {qkv_bias}, true}}, .norm = Norm::layer, .activation = "gelu",
     .dropout = {"hidden_dropout_prob"}},

    {.type = "t5", .sizes = {32128, 512, 2048, 6, 8, 0, 64, 512},
     .traits = {tied, inner_dropout, pooler}, .dropout = {"dropout_rate", 0.1},
     .spellings = t5_keys,
     .adjust = [](Stack& stack, const Keys& keys) { read_t5(stack, keys, "relu"); },
     .encoder = t5_encoder},
    {.type = "mt5", .sizes = {250112, 512, 1024, 8, 6, 0, 64, 512},
     .traits = {tied, inner_dropout, pooler}, .dropout = {"dropout_rate", 0.1},
     .spellings = t5_keys,
     .adjust = [](Stack& stack, const Keys& keys) { read_t5(stack, keys, "gated-gelu"); },
     .encoder = t5_encoder},
    {.type = "bart", .sizes = {50265, 1024, 4096, 12, 16, 0, 0, 1024}, .traits = bert,
     .norm = Norm::layer, .wiring = Wiring::norm_sums, .activation = "gelu",
     .dropout = {"dropout", 0.1}, .spellings = bart_keys,
     .adjust = [](Stack& stack, const Keys& /*keys*/) { stack.positions += 2; },
     .encoder = bart_encoder},
    {.type = "whisper", .sizes = {51865, 384, 1536, 4, 6, 0, 0, 448},
     .traits = with(biases, {no_key_bias, learned_positions, tied}), .norm = Norm::layer,
     .activation = "gelu", .dropout = {"dropout"}, .spellings = bart_keys,
     .encoder = whisper_encoder}};
  // clang-format on
}

} // namespace

const std::vector<Family>& encoder_families() {
  static const std::vector<Family> families = described_encoders();
  return families;
}

} // namespace advisor::hf
