#include "layers.hpp"

#include <utility>

namespace advisor::hf {

Node Layers::node(OperatorKind kind, std::string name, std::vector<int> inputs, Shape shape) const {
  Node made = node_of(kind, std::move(name), std::move(inputs), std::move(shape));
  made.growth = made.macs_growth = graph.growth_of(made.inputs.front());
  return made;
}

int Layers::add(Node node, double parameters) {
  node.op.parameters = parameters;
  node.op.in_block = in_block;
  node.op.in_tower = in_tower;
  node.starts_block = std::exchange(starts_block, false);
  return graph.add(std::move(node));
}

int Layers::fixed_input(Shape shape) {
  Node input = node_of(OperatorKind::copy, "input", {}, std::move(shape));
  input.growth = 0;
  input.role = NodeRole::input;
  return graph.add(std::move(input));
}

int Layers::view(int x, std::int64_t rows, std::int64_t width) {
  Node part = node(OperatorKind::copy, "view", {x}, {1, rows, width});
  part.role = NodeRole::view;
  return graph.add(std::move(part));
}

int Layers::first_row(int x) {
  Node first = node(OperatorKind::copy, "select", {x}, {1, 1, width_of(x)});
  first.growth = 0;
  return add(first);
}

int Layers::copy(const char* name, std::vector<int> inputs, std::int64_t rows, std::int64_t width,
                 double parameters) {
  return add(node(OperatorKind::copy, name, std::move(inputs), {1, rows, width}), parameters);
}

int Layers::pointwise(const std::string& name, std::vector<int> inputs, Keeps keeps,
                      double parameters, RunsIn runs_in) {
  const auto kind = inputs.size() > 1 ? OperatorKind::elementwise : OperatorKind::activation;
  const Shape shape = graph.shape_of(inputs.front());
  Node made = node(kind, name, std::move(inputs), shape);
  made.keeps = keeps;
  made.runs_in = runs_in;
  return add(made, parameters);
}

int Layers::linear(int x, std::int64_t outputs, bool bias, Projections projections,
                   bool own_weights) {
  Node made = node(OperatorKind::matmul, bias ? "addmm" : "mm", {x}, {1, rows_of(x), outputs});
  made.op.weight_shape = {outputs, width_of(x)};
  made.op.macs = elements_of({rows_of(x), outputs, width_of(x)});
  made.op.projections = in_block ? projections : Projections{};
  return add(made, elements_of({outputs, (own_weights ? width_of(x) : 0) + (bias ? 1 : 0)}));
}

int Layers::routed_linear(int x, std::int64_t outputs, bool bias, Projections projections,
                          std::int64_t experts) {
  const int y = linear(x, outputs, bias, projections);
  Operator& op = graph.nodes.back().op;
  op.name = "_grouped_mm";
  op.experts = static_cast<int>(experts);
  op.parameters *= static_cast<double>(experts);
  return y;
}

int Layers::convolution(int x, const Shape& weights, Shape output, bool bias) {
  Node made = node(OperatorKind::conv, "convolution", {x}, std::move(output));
  const auto outputs = static_cast<double>(weights.front());
  made.op.weight_shape = weights;
  made.op.macs = elements_of(weights) * elements_of(made.output_shape) / outputs;
  return add(made, elements_of(weights) + (bias ? outputs : 0));
}

int Layers::dropout(const Stack& stack, int x) {
  if (!stack.dropout) {
    return x;
  }
  const int y = pointwise("native_dropout", {x});
  graph.nodes.back().extra_kept_bytes = 1;
  return y;
}

int Layers::norm(Norm kind, int x, std::int64_t groups) {
  if (kind != Norm::layer && kind != Norm::bare_layer) {
    return rms_norm(kind, x, groups);
  }
  return add(node(OperatorKind::layer_norm, "native_layer_norm", {x}, graph.shape_of(x)),
             kind == Norm::layer ? elements_of({2, width_of(x) / groups}) : 0);
}

int Layers::rms_norm(Norm kind, int x, std::int64_t groups) {
  const std::size_t first = graph.nodes.size();
  const auto mean = [&](int of) {
    return add(node(OperatorKind::reduction, "mean", {of}, {1, rows_of(of), groups}));
  };
  if (kind == Norm::centred) {
    x = pointwise("sub", {x, mean(x)});
  }
  const int squares = pointwise("pow", {x}, Keeps::inputs, 0, RunsIn::fp32);
  const int scale = pointwise("rsqrt", {pointwise("add", {mean(squares)})}, Keeps::output);
  // The first product needs only what `pow` and `rsqrt` keep.
  const int y = pointwise("mul", {pointwise("mul", {x, scale})}, Keeps::inputs,
                          elements_of({width_of(x) / groups}));
  for (std::size_t i = first; i < graph.nodes.size() - (kind == Norm::rms ? 1 : 0); ++i) {
    graph.nodes[i].op.widens = true;
  }
  return y;
}

int Layers::activation(const std::string& name, int x) {
  if (name == "relu") {
    return pointwise("relu", {x}, Keeps::output);
  }
  if (name == "quick_gelu") {
    const int gate = pointwise("sigmoid", {pointwise("mul", {x})}, Keeps::output);
    return pointwise("mul", {x, gate}, Keeps::inputs);
  }
  if (name != "gelu_new" && name != "gelu_fast") {
    return pointwise(name == "gelu_pytorch_tanh" ? "gelu" : name, {x}, Keeps::inputs);
  }
  // GPT-2 spells out the tanh approximation, a kernel a term.
  const int halved = pointwise("mul", {x});
  int term = pointwise("pow", {x}, Keeps::inputs, 0, RunsIn::fp32);
  term = pointwise("add", {x, pointwise("mul", {term})});
  term = pointwise("tanh", {pointwise("mul", {term})}, Keeps::output);
  return pointwise("mul", {halved, pointwise("add", {term})}, Keeps::inputs);
}

int Layers::rotate(const Stack& stack, int x, std::int64_t heads) {
  if (stack.rotary_width == 0) {
    return x;
  }
  const std::int64_t rows = rows_of(x);
  const std::int64_t width = heads * stack.rotary_width;
  const int part = width == width_of(x) ? x : columns(x, width);
  const int negated = copy("neg", {part}, rows, width / 2);
  const int swapped = copy("cat", {negated, negated}, rows, width);
  // The tables of sines are fp32, as the model's input is, so the result is too.
  const int straight = pointwise("mul", {part, 0});
  const int turned = pointwise("add", {straight, pointwise("mul", {swapped, 0})});
  return part == x ? turned
                   : copy("cat", {turned, columns(x, width_of(x) - width)}, rows, width_of(x));
}

} // namespace advisor::hf
