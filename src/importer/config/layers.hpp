#pragma once

// The kernels of PyTorch's and transformers' small modules. Each method adds those of one, and
// returns the tensor that it makes: one sample's rows, which are tokens or patches, by a width.

#include "../graph.hpp"
#include "transformer.hpp"

namespace advisor::hf {

class Layers {
public:
  Graph graph;
  bool in_block = false;
  bool starts_block = false; // for the next node
  bool in_tower = false;

  [[nodiscard]] std::int64_t rows_of(int x) const { return graph.shape_of(x).at(1); }
  [[nodiscard]] std::int64_t width_of(int x) const { return graph.shape_of(x).back(); }

  // A node that grows with the input as its first operand does.
  [[nodiscard]] Node node(OperatorKind kind, std::string name, std::vector<int> inputs,
                          Shape shape) const;
  int add(Node node, double parameters = 0);

  // Pixels or sound, whose size does not follow the sequence's.
  int fixed_input(Shape shape);
  // A part of a tensor, or the same values in another shape. It runs no kernel.
  int view(int x, std::int64_t rows, std::int64_t width);
  int columns(int x, std::int64_t width) { return view(x, rows_of(x), width); }
  // A copy of the first row, as pooling takes it.
  int first_row(int x);
  int copy(const char* name, std::vector<int> inputs, std::int64_t rows, std::int64_t width,
           double parameters = 0);

  int pointwise(const std::string& name, std::vector<int> inputs, Keeps keeps = Keeps::nothing,
                double parameters = 0, RunsIn runs_in = RunsIn::widest_input);
  int linear(int x, std::int64_t outputs, bool bias, Projections projections = {},
             bool own_weights = true);
  // Each row goes through one of `experts` layers.
  int routed_linear(int x, std::int64_t outputs, bool bias, Projections projections,
                    std::int64_t experts);
  int convolution(int x, const Shape& weights, Shape output, bool bias);
  int dropout(const Stack& stack, int x);
  // Over each of `groups` parts of a row, which share their weights.
  int norm(Norm kind, int x, std::int64_t groups = 1);
  int activation(const std::string& name, int x);
  // Rotary positions, on `stack.rotary_width` of each head.
  int rotate(const Stack& stack, int x, std::int64_t heads);

private:
  int rms_norm(Norm kind, int x, std::int64_t groups);
};

// What the blocks attend to besides their own rows.
struct Context {
  std::int64_t span = 0;     // where the rows are those of several images: the rows of one
  std::optional<int> memory; // an encoder's output
};

// All of a stack's blocks, and the norm after them.
int add_blocks(Layers& layers, const Stack& stack, int x, const Context& context = {});

int add_feed_forward(Layers& layers, const Stack& stack, int x, std::int64_t inner_width);
int add_experts(Layers& layers, const Stack& stack, int x);

// From the pixels of `images` square images, one below another, to the first block's input.
int embed_patches(Layers& layers, const Stack& stack, int pixels, std::int64_t images);

void add_tower(Layers& layers, const Tower& tower);

} // namespace advisor::hf
