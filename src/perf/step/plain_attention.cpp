// Under plain attention, each fused kernel becomes the separate ones that older code runs.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {
namespace {

struct Extras {
  bool dropout = false;
  bool cap = false;     // on the scores, as in Gemma 2, which also has one on its logits
  bool widened = false; // the softmax is in fp32 even in a 16-bit model, as in transformers
};

// Under autocast the softmax widens the scores, and they are narrowed again for the second product.
std::vector<Operator> plain_operators(const Operator& fused, Extras extras) {
  std::vector<Operator> operators;
  const double scores = fused.macs / 2 / summed_length(fused);
  const auto add = [&](OperatorKind kind, double fp32, double mixed, double saved_fp32,
                       double saved_mixed) -> Operator& {
    return operators.emplace_back(Operator{.kind = kind,
                                           .count = fused.count,
                                           .bytes_fp32 = fp32 * scores,
                                           .bytes_mixed = mixed * scores,
                                           .saved_bytes_fp32 = saved_fp32 * scores,
                                           .saved_bytes_mixed = saved_mixed * scores,
                                           .macs_exponent = fused.macs_exponent,
                                           .bytes_exponent = fused.macs_exponent,
                                           .in_block = fused.in_block});
  };
  for (const bool second : {false, true}) {
    Operator& product = add(OperatorKind::batched_matmul, 4, 2, 0, 0);
    product.macs = fused.macs / 2;
    product.bytes_fp32 += fused.bytes_fp32 / 2;
    product.bytes_mixed += fused.bytes_mixed / 2;
    product.weight_shape = fused.weight_shape;
    if (second) {
      std::ranges::reverse(product.weight_shape);
      product.saved_bytes_fp32 = fused.saved_bytes_fp32;
      product.saved_bytes_mixed = fused.saved_bytes_mixed;
    }
  }
  add(OperatorKind::activation, 8, 4, 0, 0).fusable = true; // the scale
  if (extras.cap) {
    add(OperatorKind::activation, 16, 8, 0, 0).fusable = true; // a division and a product
    add(OperatorKind::activation, 8, 4, 4, 2).fusable = true;  // with a tanh between them
  }
  add(OperatorKind::softmax, 8, 6, 4, 4).widens = extras.widened;
  add(OperatorKind::cast, 0, 6, 0, 2).widens = extras.widened;
  if (extras.dropout || extras.widened) {
    add(OperatorKind::activation, 8, 4, 0, 0).fusable = true; // text has a mask too
  }
  if (extras.dropout) {
    add(OperatorKind::activation, 9, 9, 5, 1);
  }
  return operators;
}

} // namespace

void unfuse_attention(Step& step, const ModelDescription& model) {
  if (step.recipe.attention == Attention::fused) {
    return;
  }
  const auto has = [&](const char* name) {
    return std::ranges::count(model.operators, name, &Operator::name) > 0;
  };
  const bool dropout = model.input == InputKind::text && has("native_dropout");
  const Extras extras{dropout, model.needs_plain_attention && has("tanh"),
                      step.is_language && step.recipe.software != Software::megatron};
  const auto is_fused = [&](const auto& part) {
    return model.operators[part.source].kind == OperatorKind::attention;
  };
  std::erase_if(step.kernels, is_fused);
  std::erase_if(step.tensors, is_fused);
  for (std::size_t i = 0; i < model.operators.size(); ++i) {
    if (const Operator& fused = model.operators[i]; fused.kind == OperatorKind::attention) {
      for (const Operator& op : plain_operators(fused, extras)) {
        add_operator(step, op, i, fused.in_block || !has_blocks(model));
      }
    }
  }
}

} // namespace advisor
