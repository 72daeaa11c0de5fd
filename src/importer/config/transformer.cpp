// From the input through the embeddings and the stacks to the head and its loss.

#include "transformer.hpp"

#include "layers.hpp"

#include <algorithm>

namespace advisor::hf {
namespace {

int embed_tokens(Layers& layers, const Stack& stack, bool own_table) {
  const double table = own_table ? elements_of({stack.vocabulary, stack.embedding_width}) : 0;
  int x = layers.copy("embedding", {0}, layers.rows_of(0), stack.embedding_width, table);
  if (stack.has(Trait::scaled_embeddings)) {
    x = layers.pointwise("mul", {x});
  }
  if (stack.embedding_width != stack.width) {
    x = layers.linear(x, stack.width, false);
  }
  if (stack.positions > 0) {
    x = layers.pointwise("add", {x}, Keeps::nothing, elements_of({stack.positions, stack.width}),
                         RunsIn::fp32);
  }
  return layers.dropout(stack, stack.has(Trait::embedding_norm) ? layers.norm(stack.norm, x) : x);
}

// Whisper's: two convolutions over a spectrogram that is always padded to its full length.
int embed_sound(Layers& layers, const Stack& stack) {
  const std::int64_t width = stack.width;
  int x = layers.fixed_input({1, stack.channels, 2 * stack.longest});
  x = layers.convolution(x, {width, stack.channels, 3}, {1, width, 2 * stack.longest}, true);
  x = layers.convolution(layers.activation("gelu", x), {width, width, 3}, {1, width, stack.longest},
                         true);
  x = layers.view(layers.activation("gelu", x), stack.longest, width);
  return layers.dropout(stack,
                        layers.pointwise("add", {x}, Keeps::nothing,
                                         elements_of({stack.positions, width}), RunsIn::fp32));
}

void add_classifier(Layers& layers, const Transformer& model, int x, std::int64_t labels) {
  const Stack& stack = model.stack;
  if (stack.has(Trait::causal) && !model.encoder) { // it scores every token, and reads the last
    layers.linear(x, labels, false);
    return;
  }
  x = layers.first_row(x);
  layers.linear(stack.has(Trait::pooler) ? layers.linear(x, stack.width, true) : x, labels, true);
}

void add_vocabulary_head(Layers& layers, const Transformer& model, int x) {
  const Stack& stack = model.stack;
  const bool masked = model.head != TaskHead::vocabulary;
  if (masked) {
    x = layers.activation(stack.activation, layers.linear(x, stack.width, true));
    x = layers.norm(stack.norm, x);
  }
  x = layers.linear(x, stack.vocabulary, masked || stack.has(Trait::head_bias), {},
                    !model.tied_embeddings);
  if (stack.has(Trait::scaled_logits)) {
    x = layers.pointwise("mul", {x});
  }
  if (stack.has(Trait::capped_logits)) {
    x = layers.pointwise("tanh", {layers.pointwise("div", {x})}, Keeps::output);
    x = layers.pointwise("mul", {x});
  }
  x = layers.add(layers.node(OperatorKind::softmax, "_log_softmax", {x}, layers.graph.shape_of(x)));
  layers.add(layers.node(OperatorKind::reduction, "nll_loss_forward", {x}, {1}));
}

void add_head(Layers& layers, const Transformer& model, int x) {
  if (model.stack.vocabulary > 0 && model.stack.embedding_width != model.stack.width) {
    x = layers.linear(x, model.stack.embedding_width, false);
  }
  switch (model.head) {
  case TaskHead::whole_input:
    add_classifier(layers, model, x, model.labels);
    break;
  case TaskHead::each_token:
    layers.linear(x, model.labels, true);
    break;
  case TaskHead::words_and_sentence:
    add_classifier(layers, model, x, 2);
    [[fallthrough]];
  default:
    add_vocabulary_head(layers, model, x);
  }
}

int add_text_stacks(Layers& layers, const Transformer& model) {
  if (model.tower) {
    add_tower(layers, *model.tower);
  }
  Context context;
  const bool hears = model.encoder && model.encoder->channels > 0;
  if (model.encoder) {
    const Stack& encoder = *model.encoder;
    context.memory =
        add_blocks(layers, encoder,
                   hears ? embed_sound(layers, encoder) : embed_tokens(layers, encoder, true));
  }
  const int x = embed_tokens(layers, model.stack, !model.encoder || hears);
  return add_blocks(layers, model.stack, x, context);
}

} // namespace

ModelDescription describe(const Transformer& transformer, int input_size) {
  const Stack& stack = transformer.stack;
  const bool image = stack.patch_side > 0;
  ModelDescription model{.input = image ? InputKind::image : InputKind::text,
                         .input_size = input_size,
                         .min_input_size =
                             static_cast<int>(std::max<std::int64_t>(stack.patch_side, 1)),
                         .from_config = true,
                         .heads = static_cast<int>(stack.heads),
                         .key_value_heads = static_cast<int>(stack.key_value_heads),
                         .needs_plain_attention = stack.has(Trait::eager_attention)};
  Layers layers{.graph = {.input = model.input,
                          .input_shape = image ? Shape{1, stack.channels, input_size, input_size}
                                               : Shape{1, input_size}}};
  if (image) {
    const std::int64_t side = input_size / stack.patch_side;
    model.position_parameters = elements_of({side, side, stack.width});
  }
  add_head(layers, transformer,
           image ? add_blocks(layers, stack, embed_patches(layers, stack, 0, 1))
                 : add_text_stacks(layers, transformer));
  model.operators = operators_of(layers.graph);
  model.parameters = parameters_of(model.operators);
  return model;
}

} // namespace advisor::hf
