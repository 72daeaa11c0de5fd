// An image encoder, and the projector that makes tokens of its output.

#include "layers.hpp"

#include <algorithm>

namespace advisor::hf {
namespace {

// Its output is thrown away, but it is built and run.
void add_pooling_head(Layers& layers, const Stack& stack, int x, std::int64_t images) {
  layers.linear(x, 2 * stack.width, true);
  const int probe = layers.copy("repeat", {layers.view(x, images, stack.width)}, images,
                                stack.width, elements_of({stack.width}));
  const int pooled = layers.linear(layers.linear(probe, stack.width, true), stack.width, true);
  add_feed_forward(layers, stack, layers.norm(stack.norm, pooled), stack.inner_width);
}

int two_layers(Layers& layers, const Tower& tower, int x, std::int64_t inner_width) {
  x = layers.activation("gelu", layers.linear(x, inner_width, tower.bias));
  return layers.linear(x, tower.output_width, tower.bias);
}

void add_projector(Layers& layers, const Tower& tower, int x, std::int64_t images) {
  const Stack& stack = tower.stack;
  const std::int64_t tokens = images * tower.tokens_an_image();
  const std::int64_t merged_width = stack.width * tower.merge * tower.merge;
  switch (tower.projector) {
  case Projector::linear:
    layers.linear(x, tower.output_width, true);
    break;
  case Projector::two_layers:
    two_layers(layers, tower, layers.view(x, tokens, tower.taps * stack.width), tower.output_width);
    break;
  case Projector::pooled:
    x = layers.add(layers.node(OperatorKind::pool, "avg_pool2d", {x}, {1, tokens, stack.width}));
    layers.linear(layers.norm(Norm::wide_rms, x), tower.output_width, false);
    break;
  case Projector::shuffled:
    layers.linear(layers.copy("clone", {x}, tokens, merged_width), tower.output_width, false);
    break;
  case Projector::merged:
    two_layers(layers, tower, layers.view(layers.norm(stack.norm, x), tokens, merged_width),
               merged_width);
    // Those for the earlier layers normalize after they merge.
    for (std::int64_t tap = 1; tap < tower.taps; ++tap) {
      two_layers(layers, tower, layers.norm(stack.norm, layers.view(x, tokens, merged_width)),
                 merged_width);
    }
    break;
  case Projector::merged_linear:
    x = layers.copy("im2col", {layers.norm(Norm::rms, x)}, tokens, merged_width);
    x = layers.view(layers.linear(x, stack.width, false), tokens, tower.taps * stack.width);
    two_layers(layers, tower, x, tower.output_width);
    break;
  }
}

void run_tower(Layers& layers, const Tower& tower, std::int64_t images) {
  const Stack& stack = tower.stack;
  const int pixels = layers.fixed_input({1, stack.channels, images * stack.longest, stack.longest});
  int x = embed_patches(layers, stack, pixels, images);
  x = add_blocks(layers, stack, x, {.span = layers.rows_of(x) / images});
  if (stack.has(Trait::pooling_head)) {
    add_pooling_head(layers, stack, x, images);
  }
  add_projector(layers, tower, x, images);
}

} // namespace

int embed_patches(Layers& layers, const Stack& stack, int pixels, std::int64_t images) {
  const std::int64_t side = layers.width_of(pixels) / stack.patch_side;
  int x =
      layers.convolution(pixels, {stack.width, stack.channels, stack.patch_side, stack.patch_side},
                         {1, stack.width, images * side, side}, stack.has(Trait::patch_bias));
  std::int64_t rows = side * side;
  if (stack.has(Trait::class_token)) {
    ++rows;
    x = layers.copy("cat", {x}, images * rows, stack.width, elements_of({stack.width}));
  } else {
    x = layers.view(x, images * rows, stack.width);
  }
  if (stack.has(Trait::learned_positions)) {
    const double table = elements_of({stack.positions > 0 ? stack.positions : rows, stack.width});
    x = layers.pointwise("add", {x}, Keeps::nothing, table, RunsIn::fp32);
  }
  return stack.has(Trait::embedding_norm) ? layers.norm(stack.norm, x) : x;
}

void add_tower(Layers& layers, const Tower& tower) {
  layers.in_tower = true;
  if (tower.images > 0) {
    run_tower(layers, tower, tower.images);
  } else { // one operator that does no work holds the weights
    Layers apart{.graph = {.input = InputKind::text, .input_shape = {1, 1}}};
    run_tower(apart, tower, 1);
    layers.copy("idle_tower", {layers.fixed_input({1, 0, 0})}, 0, 0,
                parameters_of(operators_of(apart.graph)));
  }
  layers.in_tower = false;
}

} // namespace advisor::hf
