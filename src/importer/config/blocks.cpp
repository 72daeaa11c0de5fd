// Attention, and how a block joins it to its feed-forward layer.

#include "layers.hpp"

#include <algorithm>

namespace advisor::hf {
namespace {

class BlockBuilder {
public:
  BlockBuilder(Layers& layers, const Stack& stack, const Context& context)
      : layers_(layers), stack_(stack), context_(context) {}

  int add_all(int x) {
    if (stack_.position_buckets > 0) {
      score_bias_ = position_bias(x);
    }
    for (const Block& block : stack_.blocks) {
      layers_.in_block = layers_.starts_block = true;
      x = add_block(block, x);
    }
    layers_.in_block = false;
    return stack_.wiring == Wiring::norm_sums || stack_.has(Trait::no_final_norm) ? x : norm(x);
  }

private:
  int norm(int x) { return layers_.norm(stack_.norm, x); }

  // T5 adds the padding mask to it, which gives each sample a copy of its own.
  int position_bias(int x) {
    const std::int64_t rows = layers_.rows_of(x);
    Node node = layers_.node(OperatorKind::elementwise, "add", {0}, {1, stack_.heads, rows, rows});
    node.growth = 2;
    return layers_.add(node, elements_of({stack_.position_buckets, stack_.heads}));
  }

  std::vector<int> project(int x, int source) {
    using enum Projection;
    const bool bias = stack_.has(Trait::qkv_bias);
    const std::int64_t queries = stack_.heads * stack_.head_width;
    const std::int64_t keys = stack_.key_value_heads * stack_.head_width;
    if (stack_.has(Trait::fused_qkv)) {
      const int all = layers_.linear(x, queries + 2 * keys, bias, {q, k, v});
      return {layers_.columns(all, queries), layers_.columns(all, keys),
              layers_.columns(all, keys)};
    }
    return {layers_.linear(x, queries, bias, {q}),
            layers_.linear(source, keys, bias && !stack_.has(Trait::no_key_bias), {k}),
            layers_.linear(source, keys, bias, {v})};
  }

  std::vector<int> positioned(std::vector<int> qkv) {
    const std::array heads = {stack_.heads, stack_.key_value_heads};
    for (std::size_t i = 0; i < heads.size(); ++i) {
      if (stack_.has(Trait::head_norms) || stack_.has(Trait::whole_norms)) {
        qkv[i] = layers_.norm(stack_.norm, qkv[i], stack_.has(Trait::head_norms) ? heads[i] : 1);
      }
      qkv[i] = layers_.rotate(stack_, qkv[i], heads[i]);
    }
    return qkv;
  }

  std::vector<int> project_latent(int x) {
    using enum Projection;
    const Latent& latent = stack_.latent;
    const bool bias = stack_.has(Trait::qkv_bias);
    const std::int64_t heads = stack_.heads;
    const std::int64_t unrotated = stack_.head_width - stack_.rotary_width;
    int queries = latent.query_rank > 0 ? norm(layers_.linear(x, latent.query_rank, bias, {q})) : x;
    queries = layers_.linear(queries, heads * stack_.head_width, false, {q});
    const int narrow = layers_.linear(x, latent.key_value_rank + stack_.rotary_width, bias, {k, v});
    const int wide = layers_.linear(norm(layers_.columns(narrow, latent.key_value_rank)),
                                    heads * (unrotated + latent.value_width), false, {k, v});
    queries = layers_.rotate(stack_, queries, heads);
    // All of the heads share one rotated key.
    const int rotated = layers_.rotate(stack_, layers_.columns(narrow, stack_.rotary_width), 1);
    const int keys = layers_.copy("cat", {layers_.columns(wide, heads * unrotated), rotated},
                                  layers_.rows_of(x), heads * stack_.head_width);
    return {queries, keys, layers_.columns(wide, heads * latent.value_width)};
  }

  // `span` is the keys that each query meets, before any mask.
  Node attention(const std::vector<int>& qkv, std::int64_t span) {
    const std::int64_t rows = layers_.rows_of(qkv[0]);
    const std::int64_t value_width = layers_.width_of(qkv[2]) / stack_.key_value_heads;
    Node node = layers_.node(OperatorKind::attention, "attention", qkv,
                             {1, rows, stack_.heads * value_width});
    node.op.weight_shape = {span, stack_.head_width};
    node.op.macs = elements_of({rows, span, stack_.heads, stack_.head_width + value_width});
    node.macs_growth += layers_.graph.growth_of(qkv[1]);
    return node;
  }

  int output_of(const Node& attention) {
    return layers_.linear(layers_.add(attention), stack_.width, stack_.has(Trait::output_bias),
                          {Projection::o});
  }

  int attend(const Block& block, int x) {
    const std::vector<int> qkv =
        stack_.latent.key_value_rank > 0 ? project_latent(x) : positioned(project(x, x));
    std::int64_t span = layers_.rows_of(x);
    if (context_.span > 0) { // an image's windows are cut apart, and need no mask
      span = block.window > 0 ? std::min(block.window, context_.span) : context_.span;
    }
    Node node = attention(qkv, span);
    node.op.causal = stack_.has(Trait::causal);
    node.op.window = context_.span > 0 ? 0 : static_cast<int>(block.window);
    if (score_bias_) {
      node.inputs.push_back(*score_bias_);
    }
    if (stack_.has(Trait::sinks)) {
      layers_.copy("cat", {0}, layers_.rows_of(x), stack_.heads, elements_of({stack_.heads}));
    }
    return output_of(node);
  }

  int feed_forward(const Block& block, int x) {
    return block.has_experts ? add_experts(layers_, stack_, x)
                             : add_feed_forward(layers_, stack_, x, stack_.inner_width);
  }

  template <class Branch> int residual(int x, Branch branch) {
    const Wiring wiring = stack_.wiring;
    int change = branch(wiring == Wiring::norm_inputs || wiring == Wiring::norm_both ? norm(x) : x);
    change = wiring == Wiring::norm_outputs || wiring == Wiring::norm_both ? norm(change) : change;
    change = stack_.has(Trait::scaled_branches) ? layers_.pointwise("mul", {change}) : change;
    const int sum = layers_.pointwise("add", {x, layers_.dropout(stack_, change)});
    return wiring == Wiring::norm_sums ? norm(sum) : sum;
  }

  int add_block(const Block& block, int x) {
    if (stack_.wiring == Wiring::parallel || stack_.wiring == Wiring::parallel_one_norm) {
      const int normed = norm(x);
      const int attended = layers_.dropout(stack_, attend(block, normed));
      const int fed = feed_forward(block, stack_.wiring == Wiring::parallel ? norm(x) : normed);
      const int change = layers_.pointwise("add", {attended, layers_.dropout(stack_, fed)});
      return layers_.pointwise("add", {x, change});
    }
    x = residual(x, [&](int input) { return attend(block, input); });
    if (context_.memory) {
      x = residual(x, [&, memory = *context_.memory](int input) {
        return output_of(attention(project(input, memory), layers_.rows_of(memory)));
      });
    }
    return residual(x, [&](int input) { return feed_forward(block, input); });
  }

  Layers& layers_;
  const Stack& stack_;
  const Context& context_;
  std::optional<int> score_bias_;
};

} // namespace

int add_blocks(Layers& layers, const Stack& stack, int x, const Context& context) {
  return BlockBuilder(layers, stack, context).add_all(x);
}

} // namespace advisor::hf
