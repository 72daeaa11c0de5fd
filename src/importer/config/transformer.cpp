#include "transformer.hpp"

#include "../graph.hpp"

namespace advisor {
namespace {

// Each method adds the kernels of one layer and returns the tensor that it makes.
class Builder {
public:
  Builder(const Transformer& sizes, int input_size) : sizes_(sizes), tokens_(input_size) {
    graph_.input = sizes.patch_side > 0 ? InputKind::image : InputKind::text;
    graph_.input_shape = graph_.input == InputKind::image
                             ? Shape{1, sizes.channels, input_size, input_size}
                             : Shape{1, input_size};
  }

  ModelDescription build() {
    int x = graph_.input == InputKind::image ? embed_patches() : embed_tokens();
    for (std::int64_t layer = 0; layer < sizes_.layers; ++layer) {
      in_block_ = starts_block_ = true;
      x = residual(residual(x, &Builder::attend), &Builder::feed_forward);
    }
    in_block_ = false;
    add_head(sizes_.norm_first ? norm(x) : x);
    ModelDescription model{.input = graph_.input,
                           .position_parameters = position_parameters_,
                           .operators = operators_of(graph_)};
    model.parameters = parameters_of(model.operators);
    return model;
  }

private:
  int add(Node node, std::int64_t parameters = 0) {
    node.op.parameters = static_cast<double>(parameters);
    node.op.in_block = in_block_;
    node.starts_block = std::exchange(starts_block_, false);
    return graph_.add(std::move(node));
  }

  [[nodiscard]] Shape rows_of(std::int64_t width) const { return {1, tokens_, width}; }
  [[nodiscard]] std::int64_t width_of(int x) const { return graph_.shape_of(x).back(); }

  int pointwise(const char* name, std::vector<int> inputs, Keeps keeps, std::int64_t parameters = 0,
                RunsIn runs_in = RunsIn::widest_input) {
    const auto kind = inputs.size() > 1 ? OperatorKind::elementwise : OperatorKind::activation;
    const Shape shape = graph_.shape_of(inputs.front());
    Node node = node_of(kind, name, std::move(inputs), shape);
    node.keeps = keeps;
    node.runs_in = runs_in;
    return add(node, parameters);
  }

  int linear(int x, std::int64_t outputs, bool bias, bool own_weights = true) {
    Node node = node_of(OperatorKind::matmul, bias ? "addmm" : "mm", {x}, rows_of(outputs));
    node.op.weight_shape = {outputs, width_of(x)};
    node.op.macs = elements_of({tokens_, outputs, width_of(x)});
    return add(node, outputs * ((own_weights ? width_of(x) : 0) + (bias ? 1 : 0)));
  }

  int dropout(int x) {
    if (!sizes_.dropout) {
      return x;
    }
    Node node = node_of(OperatorKind::activation, "native_dropout", {x}, graph_.shape_of(x));
    node.keeps = Keeps::nothing;
    node.extra_kept_bytes = 1;
    return add(node);
  }

  int norm(int x) {
    if (!sizes_.llama_style) {
      return add(node_of(OperatorKind::layer_norm, "native_layer_norm", {x}, graph_.shape_of(x)),
                 2 * width_of(x));
    }
    const int squares = pointwise("pow", {x}, Keeps::inputs, 0, RunsIn::fp32);
    const int mean = add(node_of(OperatorKind::reduction, "mean", {squares}, rows_of(1)));
    const int scale = pointwise("rsqrt", {pointwise("add", {mean}, Keeps::nothing)}, Keeps::output);
    return pointwise("mul", {pointwise("mul", {x, scale}, Keeps::inputs)}, Keeps::inputs,
                     width_of(x));
  }

  int activation(int x) {
    if (sizes_.activation == "relu") {
      return pointwise("relu", {x}, Keeps::output);
    }
    if (sizes_.activation != "gelu_new") {
      return pointwise(sizes_.activation.c_str(), {x}, Keeps::inputs);
    }
    // GPT-2 spells out the tanh approximation, a kernel a term.
    const int halved = pointwise("mul", {x}, Keeps::nothing);
    int term = pointwise("pow", {x}, Keeps::inputs, 0, RunsIn::fp32);
    term = pointwise("add", {x, pointwise("mul", {term}, Keeps::nothing)}, Keeps::nothing);
    term = pointwise("tanh", {pointwise("mul", {term}, Keeps::nothing)}, Keeps::output);
    return pointwise("mul", {halved, pointwise("add", {term}, Keeps::nothing)}, Keeps::inputs);
  }

  // The tables of sines are fp32, so the result is too.
  int rotate(int x) {
    const int negated = add(node_of(OperatorKind::copy, "neg", {x}, rows_of(width_of(x) / 2)));
    const int swapped =
        add(node_of(OperatorKind::copy, "cat", {negated, negated}, graph_.shape_of(x)));
    const auto times_table = [&](int tensor) {
      Node node = node_of(OperatorKind::elementwise, "mul", {tensor, 0}, graph_.shape_of(x));
      return add(node);
    };
    return pointwise("add", {times_table(x), times_table(swapped)}, Keeps::nothing);
  }

  int attend(int x) {
    const std::int64_t queries = sizes_.heads * sizes_.head_width;
    const std::int64_t keys = sizes_.key_value_heads * sizes_.head_width;
    std::vector<int> inputs;
    for (const std::int64_t width :
         sizes_.one_projection ? Shape{queries + 2 * keys} : Shape{queries, keys, keys}) {
      inputs.push_back(linear(x, width, sizes_.attention_bias));
    }
    if (sizes_.llama_style) {
      inputs = {rotate(inputs[0]), rotate(inputs[1]), inputs[2]};
    }
    Node node = node_of(OperatorKind::attention, "attention", inputs, rows_of(queries));
    node.op.weight_shape = {tokens_, sizes_.head_width};
    node.op.macs = 2 * elements_of({tokens_, tokens_, queries});
    node.op.causal = sizes_.causal;
    node.macs_growth = 2;
    const bool output_bias = sizes_.llama_style ? sizes_.feed_forward_bias : true;
    return linear(add(node), sizes_.width, output_bias);
  }

  int feed_forward(int x) {
    int inner = activation(linear(x, sizes_.inner_width, sizes_.feed_forward_bias));
    if (sizes_.llama_style) {
      const int gated = linear(x, sizes_.inner_width, sizes_.feed_forward_bias);
      inner = pointwise("mul", {inner, gated}, Keeps::inputs);
    }
    return linear(inner, sizes_.width, sizes_.feed_forward_bias);
  }

  int residual(int x, int (Builder::*branch)(int)) {
    const int change = dropout((this->*branch)(sizes_.norm_first ? norm(x) : x));
    const int sum = pointwise("add", {x, change}, Keeps::nothing);
    return sizes_.norm_first ? sum : norm(sum);
  }

  int embed_tokens() {
    int x = add(node_of(OperatorKind::copy, "embedding", {0}, rows_of(sizes_.embedding_width)),
                sizes_.vocabulary * sizes_.embedding_width);
    if (sizes_.embedding_width != sizes_.width) {
      x = linear(x, sizes_.width, false);
    }
    if (sizes_.positions > 0) {
      x = pointwise("add", {x}, Keeps::nothing, sizes_.positions * sizes_.width, RunsIn::fp32);
    }
    return dropout(sizes_.norm_first ? x : norm(x));
  }

  int embed_patches() {
    const std::int64_t side = tokens_ / sizes_.patch_side;
    Node node = node_of(OperatorKind::conv, "convolution", {0}, {1, sizes_.width, side, side});
    node.op.weight_shape = {sizes_.width, sizes_.channels, sizes_.patch_side, sizes_.patch_side};
    const double weights = elements_of(node.op.weight_shape);
    node.op.macs = weights * static_cast<double>(side * side);
    const int patches = add(node, static_cast<std::int64_t>(weights) + sizes_.width);
    tokens_ = side * side + 1;
    position_parameters_ = elements_of({side, side, sizes_.width});
    const int x =
        add(node_of(OperatorKind::copy, "cat", {patches}, rows_of(sizes_.width)), sizes_.width);
    return pointwise("add", {x}, Keeps::nothing, tokens_ * sizes_.width, RunsIn::fp32);
  }

  void add_head(int x) {
    if (sizes_.head == TaskHead::whole_input) {
      tokens_ = 1;
      Node first = node_of(OperatorKind::copy, "select", {x}, rows_of(sizes_.width));
      const std::size_t from = graph_.nodes.size();
      x = add(first);
      linear(sizes_.norm_first ? x : linear(x, sizes_.width, true), sizes_.labels, true);
      for (std::size_t i = from; i < graph_.nodes.size(); ++i) {
        graph_.nodes[i].growth = graph_.nodes[i].macs_growth = 0;
      }
      return;
    }
    if (sizes_.head == TaskHead::each_token) {
      linear(x, sizes_.labels, true);
      return;
    }
    if (sizes_.head == TaskHead::masked_words) {
      x = norm(activation(linear(x, sizes_.width, true)));
    } else if (sizes_.embedding_width != sizes_.width) {
      x = linear(x, sizes_.embedding_width, false);
    }
    x = linear(x, sizes_.vocabulary, sizes_.head == TaskHead::masked_words,
               !sizes_.tied_embeddings);
    x = add(node_of(OperatorKind::softmax, "_log_softmax", {x}, graph_.shape_of(x)));
    add(node_of(OperatorKind::reduction, "nll_loss_forward", {x}, {1}));
  }

  const Transformer& sizes_;
  std::int64_t tokens_;
  Graph graph_;
  double position_parameters_ = 0;
  bool in_block_ = false;
  bool starts_block_ = false;
};

} // namespace

ModelDescription describe(const Transformer& transformer, int input_size) {
  ModelDescription model = Builder(transformer, input_size).build();
  model.input_size = input_size;
  model.min_input_size = static_cast<int>(std::max<std::int64_t>(transformer.patch_side, 1));
  return model;
}

} // namespace advisor
