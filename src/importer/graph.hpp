#pragma once

// Builds a description from a graph of tensors, by the rules that PyTorch's autocast and autograd
// follow on a GPU, so that it agrees with one that was traced.

#include "advisor/workload/model.hpp"

#include <vector>

namespace advisor {

using Shape = std::vector<std::int64_t>;

double elements_of(const Shape& shape);

// What an operator keeps for the backward pass.
enum class Keeps : std::uint8_t { nothing, inputs, output, both };

// What autocast runs an operator in.
enum class RunsIn : std::uint8_t { widest_input, half, fp32 };

// A view shares the memory of its input, and a further input comes from the loader. Neither runs.
enum class NodeRole : std::uint8_t { kernel, view, input };

struct Node {
  Operator op; // its kind, name, weights and MACs over the whole batch; the rest is filled in
  std::vector<int> inputs;
  Shape output_shape;
  int growth = 1;      // the output's size is this power of the number of pixels or tokens
  int macs_growth = 1; // and so are the MACs
  Keeps keeps = Keeps::nothing;
  RunsIn runs_in = RunsIn::widest_input;
  double extra_kept_bytes = 0; // an output element: a dropout mask, a pool's indices
  bool starts_block = false;
  NodeRole role = NodeRole::kernel;
};

// Tensor 0 is the model's input, and node n makes tensor n + 1.
struct Graph {
  InputKind input = InputKind::image;
  Shape input_shape; // the batch first
  std::vector<Node> nodes;

  int add(Node node);
  [[nodiscard]] const Shape& shape_of(int tensor) const;
  [[nodiscard]] int growth_of(int tensor) const;
};

// A node with the customs of its kind: what it keeps, and what it runs in.
Node node_of(OperatorKind kind, std::string name, std::vector<int> inputs, Shape output_shape);

// Adds the casts, works out bytes, and merges equal operators. Nameless nodes are left out.
std::vector<Operator> operators_of(const Graph& graph);

double parameters_of(const std::vector<Operator>& operators);

} // namespace advisor
