// A block's second branch: one feed-forward layer, or a mixture of them.

#include "layers.hpp"

namespace advisor::hf {
namespace {

int gate_with(Layers& layers, const Stack& stack, int gate, int up) {
  if (!stack.has(Trait::clamped_gate)) {
    return layers.pointwise("mul", {layers.activation(stack.activation, gate), up}, Keeps::inputs);
  }
  gate = layers.activation("quick_gelu", layers.pointwise("clamp", {gate}, Keeps::inputs));
  up = layers.pointwise("add", {layers.pointwise("clamp", {up}, Keeps::inputs)});
  return layers.pointwise("mul", {gate, up}, Keeps::inputs);
}

int gate_halves(Layers& layers, const Stack& stack, int both) {
  const int gate = layers.columns(both, layers.width_of(both) / 2);
  return gate_with(layers, stack, gate, layers.columns(both, layers.width_of(gate)));
}

} // namespace

int add_feed_forward(Layers& layers, const Stack& stack, int x, std::int64_t inner_width) {
  using enum Projection;
  const bool bias = stack.has(Trait::mlp_bias);
  int inner = 0;
  if (!stack.has(Trait::gated)) {
    inner = layers.activation(stack.activation, layers.linear(x, inner_width, bias, {up}));
  } else if (stack.has(Trait::fused_gate_up)) {
    inner = gate_halves(layers, stack, layers.linear(x, 2 * inner_width, bias, {gate, up}));
  } else {
    const int gates = layers.linear(x, inner_width, bias, {gate});
    inner = gate_with(layers, stack, gates, layers.linear(x, inner_width, bias, {up}));
  }
  inner = stack.has(Trait::inner_dropout) ? layers.dropout(stack, inner) : inner;
  return layers.linear(inner, stack.width, bias, {down});
}

// Tokens are sorted by expert, multiplied in one grouped product, and put back.
int add_experts(Layers& layers, const Stack& stack, int x) {
  using enum Projection;
  const Experts& experts = stack.experts;
  const bool bias = stack.has(Trait::clamped_gate); // gpt-oss has both
  const std::int64_t tokens = layers.rows_of(x);
  const std::int64_t routed = tokens * experts.active;

  int scores = layers.linear(x, experts.count, bias);
  scores = layers.add(
      layers.node(OperatorKind::softmax, "_softmax", {scores}, layers.graph.shape_of(scores)));
  const int weights = layers.add(
      layers.node(OperatorKind::reduction, "topk", {scores}, {1, tokens, experts.active}));
  const int order = layers.copy("sort", {weights}, routed, 1);

  int y = layers.copy("index", {x, order}, routed, stack.width);
  y = layers.routed_linear(y, 2 * experts.width, bias, {gate, up}, experts.count);
  y = layers.routed_linear(gate_halves(layers, stack, y), stack.width, bias, {down}, experts.count);
  y = layers.pointwise("mul", {layers.copy("index", {y}, routed, stack.width), weights},
                       Keeps::inputs);
  y = layers.add(layers.node(OperatorKind::reduction, "sum", {y}, {1, tokens, stack.width}));
  if (experts.shared_width == 0) {
    return y;
  }
  int shared = add_feed_forward(layers, stack, x, experts.shared_width);
  if (stack.has(Trait::shared_expert_gate)) {
    const int share = layers.pointwise("sigmoid", {layers.linear(x, 1, false)}, Keeps::output);
    shared = layers.pointwise("mul", {shared, share}, Keeps::inputs);
  }
  return layers.pointwise("add", {y, shared});
}

} // namespace advisor::hf
