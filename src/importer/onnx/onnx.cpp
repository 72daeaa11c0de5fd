// From an ONNX graph to the kernels that PyTorch would run to train it. Exporters take fused
// operators apart and fold others away, so much of this puts them together again.

#include "../routes.hpp"
#include "advisor/workload/profile.hpp"
#include "onnx_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

using Names = std::set<std::string>;

const Names views = {"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity",
                     "Cast",    "Split",     "Slice",   "Expand",  "CastLike",  "Dropout"};
const Names linear_pointwise = {"Add", "Sub", "Neg", "Sum", "Mean"}; // their gradients need nothing
const Names pointwise = {
    "Mul",  "Div",   "Pow",         "Sqrt",      "Reciprocal", "Erf",      "Exp",      "Log",
    "Abs",  "Tanh",  "Sigmoid",     "Relu",      "LeakyRelu",  "PRelu",    "Elu",      "Selu",
    "Clip", "Gelu",  "HardSigmoid", "HardSwish", "Mish",       "Softplus", "Swish",    "Sin",
    "Cos",  "Where", "IsNaN",       "Equal",     "Less",       "Greater",  "Not",      "And",
    "Or",   "Min",   "Max",         "Floor",     "FastGelu",   "BiasGelu", "QuickGelu"};
const std::vector<std::pair<OperatorKind, Names>> other_kinds = {
    {OperatorKind::batch_norm, {"BatchNormalization"}},
    {OperatorKind::layer_norm,
     {"LayerNormalization", "GroupNormalization", "InstanceNormalization", "RMSNormalization"}},
    {OperatorKind::softmax, {"Softmax", "LogSoftmax"}},
    {OperatorKind::pool, {"MaxPool", "AveragePool", "LpPool", "Resize", "Upsample"}},
    {OperatorKind::reduction,
     {"GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin",
      "ReduceL2", "ArgMax", "CumSum"}},
    {OperatorKind::copy,
     {"Concat", "Pad", "Gather", "GatherND", "GatherElements", "Tile", "DepthToSpace",
      "SpaceToDepth"}}};

// These move or pick values, and multiply no matrices, whatever they read.
const Names light = {"ScatterND",
                     "ScatterElements",
                     "Scatter",
                     "GridSample",
                     "RoiAlign",
                     "MaxRoiPool",
                     "TopK",
                     "NonMaxSuppression",
                     "Compress",
                     "OneHot",
                     "Trilu",
                     "MaxUnpool",
                     "ReverseSequence",
                     "RotaryEmbedding",
                     "STFT",
                     "DFT",
                     "Xor",
                     "Mod",
                     "GreaterOrEqual",
                     "LessOrEqual",
                     "Range",
                     "Col2Im",
                     "QuantizeLinear",
                     "DequantizeLinear",
                     "SequenceAt",
                     "SequenceConstruct",
                     "SequenceInsert",
                     "SoftmaxCrossEntropyLoss",
                     "NegativeLogLikelihoodLoss"};
const Names layers = {"Conv", "ConvTranspose", "Gemm", "BatchNormalization"};

[[noreturn]] void refuse(const Finding& problem) {
  throw InputError({"uncostable-graph", {{"problem", problem}}, "model"});
}

// So an output that is taken to be like the input is right.
bool keeps_shape(const std::string& type) {
  return pointwise.contains(type) || type.ends_with("Normalization") || type == "Attention" ||
         type == "Cast" || type == "CastLike" || type == "Dropout";
}

bool changes_shape(const std::string& type) {
  const auto has_type = [&](const auto& kind) { return kind.second.contains(type); };
  return !keeps_shape(type) && (views.contains(type) || std::ranges::any_of(other_kinds, has_type));
}

// A product of activations and what has been done to it since, which may turn out to be attention.
struct Scores {
  std::vector<int> tensors; // the product first
  bool softmaxed = false;
};

class Converter {
public:
  explicit Converter(const OnnxGraph& onnx) : onnx_(onnx) {
    const OnnxTensor& input = onnx.tensors.at(onnx.inputs.front());
    graph_.input_shape = input.shape;
    const auto batch = graph_.input_shape.begin() + static_cast<std::ptrdiff_t>(onnx.batch_axis);
    std::rotate(graph_.input_shape.begin(), batch, batch + 1);
    graph_.input = input.shape.size() == (input.floating ? 4 : 2)
                       ? (input.floating ? InputKind::image : InputKind::text)
                       : InputKind::other;
    tensor_of_[onnx.inputs.front()] = 0;
    for (const std::string& name : onnx.inputs) {
      if (onnx.tensors.at(name).floating && !tensor_of_.contains(name)) { // masks are no work
        tensor_of_[name] = graph_.add(node_of(OperatorKind::copy, "input", {0}, shape_of(name)));
      }
    }
    for (const auto& [name, tensor] : onnx.tensors) {
      if (tensor.weight) {
        weights_of_[name] = {name};
      }
    }
    restores_batch_norm_ = batch_norm_was_folded();
    for (const OnnxNode& node : onnx.nodes) {
      convert(node);
    }
    add_token_loss();
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] bool restores_batch_norm() const { return restores_batch_norm_; }
  [[nodiscard]] const Names& guessed_types() const { return guessed_types_; }

private:
  [[nodiscard]] const Shape& shape_of(const std::string& name) const {
    return onnx_.tensors.at(name).shape;
  }
  [[nodiscard]] const Shape& input_shape(const OnnxNode& node, std::size_t input,
                                         std::size_t least_rank) const {
    if (input >= node.inputs.size() || node.inputs[input].empty() ||
        shape_of(node.inputs[input]).size() < least_rank) {
      throw InputError({"open-shapes", {{"type", node.type}}, "model"});
    }
    return shape_of(node.inputs[input]);
  }
  Node& maker_of(int tensor) { return graph_.nodes.at(static_cast<std::size_t>(tensor) - 1); }
  [[nodiscard]] int last_tensor() const { return static_cast<int>(graph_.nodes.size()); }

  // Networks that are deep, branched or depthwise do not train without normalization.
  [[nodiscard]] bool batch_norm_was_folded() const {
    constexpr int deepest_plain_network = 16; // VGG-19's convolutions
    int convolutions = 0;
    bool telltale = false;
    for (const OnnxNode& node : onnx_.nodes) {
      if (node.type.ends_with("Normalization") || node.type == "Erf" || node.type == "Gelu") {
        return false;
      }
      if (node.type == "Conv" && node.inputs.size() == 3) {
        ++convolutions;
        telltale = telltale || node.inputs[2].starts_with("onnx::Conv") ||
                   node.inputs[2].ends_with("weight_bias") || node.integer("group", 1) > 2;
      }
    }
    return telltale || convolutions > deepest_plain_network;
  }

  double take_parameters(const OnnxNode& node) {
    double count = 0;
    // What follows is a running mean, or a first state.
    const std::size_t trained = node.type == "BatchNormalization" ? 3
                                : node.is_recurrent()             ? 4
                                                                  : node.inputs.size();
    for (std::size_t i = 0; i < std::min(trained, node.inputs.size()); ++i) {
      const std::string& name = node.inputs[i];
      if (layers.contains(node.type) && !name.empty() && !tensor_of_.contains(name) &&
          weights_of_[name].empty()) {
        weights_of_[name] = {name}; // so small that it looked like any constant
      }
      for (const std::string& weight : weights_of_[name]) {
        count += counted_.insert(weight).second ? elements_of(shape_of(weight)) : 0;
      }
    }
    return count;
  }

  Node start(OperatorKind kind, const OnnxNode& source, const std::vector<int>& inputs) {
    Node node = node_of(kind, source.type, inputs, shape_of(source.outputs.front()));
    node.op.parameters = take_parameters(source);
    node.growth = 0;
    for (const int input : inputs) {
      node.growth = std::max(node.growth, graph_.growth_of(input));
    }
    // With one position left a sample, a tensor no longer grows with the input.
    const Shape& shape = node.output_shape;
    if ((shape.size() <= 2 && graph_.input == InputKind::image) ||
        (shape.size() == 4 && shape[2] == 1 && shape[3] == 1)) {
      node.growth = 0;
    }
    node.macs_growth = node.growth;
    return node;
  }

  int add_convolution(const OnnxNode& source, const std::vector<int>& inputs) {
    const Shape& weights = input_shape(source, 1, 3);
    const auto groups =
        static_cast<int>(std::min<std::int64_t>(source.integer("group", 1), 1 << 30));
    const double window = elements_of({weights.begin() + 2, weights.end()});
    const OperatorKind kind =
        groups > 1 ? (weights[1] == 1 ? OperatorKind::depthwise_conv : OperatorKind::grouped_conv)
                   : (window == 1 ? OperatorKind::pointwise_conv : OperatorKind::conv);
    Node node = start(kind, source, inputs);
    node.op.input_shape = input_shape(source, 0, 3);
    node.op.weight_shape = weights;
    node.op.groups = groups;
    node.op.macs = summed_length(node.op) *
                   elements_of(source.type == "Conv" ? node.output_shape : node.op.input_shape);
    const int output = graph_.add(node);
    // Squeeze-and-excitation's convolutions see one position, and have biases of their own.
    if (!restores_batch_norm_ || source.inputs.size() < 3 || node.growth == 0) {
      return output;
    }
    Node norm =
        node_of(OperatorKind::batch_norm, "BatchNormalization", {output}, node.output_shape);
    norm.op.parameters = static_cast<double>(weights.front()); // the bias stands for the other half
    return graph_.add(norm);
  }

  int add_product(const OnnxNode& source, const std::vector<int>& inputs) {
    const Shape& left = input_shape(source, 0, 1);
    const bool of_activations =
        tensor_of_.contains(source.inputs[0]) && tensor_of_.contains(source.inputs.back());
    const auto scores = scores_.find(inputs.front());
    if (of_activations && scores != scores_.end() && scores->second.softmaxed) {
      return fuse_attention(source, scores->second, inputs.back());
    }
    Node node =
        start(of_activations ? OperatorKind::batched_matmul : OperatorKind::matmul, source, inputs);
    const std::int64_t depth = source.integer("transA", 0) != 0 ? left.front() : left.back();
    node.op.weight_shape = {node.output_shape.empty() ? 1 : node.output_shape.back(), depth};
    node.op.macs = elements_of(node.output_shape) * static_cast<double>(depth);
    // Attention within windows has them before its heads, where the batch would be.
    const bool global = left.size() != 4 || left.front() == graph_.input_shape.front();
    if (of_activations && global && node.growth == 1) {
      node.growth = node.macs_growth = 2;
    }
    const int output = graph_.add(node);
    if (of_activations) {
      scores_[output] = {{output}};
    }
    return output;
  }

  // At each step, every gate multiplies the input and the last state by its weights.
  int add_recurrence(const OnnxNode& source, const std::vector<int>& inputs) {
    const Shape& sequence = input_shape(source, 0, 3);
    const Shape& forward = input_shape(source, 1, 3);
    const Shape& recurrent = input_shape(source, 2, 3);
    Node node = start(OperatorKind::matmul, source, inputs);
    node.output_shape = {sequence[0], forward[0], sequence[1], recurrent[2]};
    node.op.weight_shape = {forward[1], forward[2] + recurrent[2]};
    node.op.macs =
        elements_of({sequence[0], sequence[1]}) * (elements_of(forward) + elements_of(recurrent));
    node.keeps = Keeps::both;
    node.extra_kept_bytes = 2 * static_cast<double>(forward[1]) /
                            std::max(1.0, static_cast<double>(recurrent[2])); // the gates
    return graph_.add(node);
  }

  int add_einsum(const OnnxNode& source, const std::vector<int>& inputs) {
    const auto sum = contraction_of(source, onnx_);
    if (!sum) {
      refuse({"uncostable-einsum", {{"equation", source.equation}}});
    }
    const bool of_activations =
        tensor_of_.contains(source.inputs.front()) && tensor_of_.contains(source.inputs.back());
    const double depth = sum->macs / std::max(1.0, elements_of(sum->output));
    Node node = start(sum->macs == 0   ? OperatorKind::reduction
                      : depth <= 1     ? OperatorKind::elementwise
                      : of_activations ? OperatorKind::batched_matmul
                                       : OperatorKind::matmul,
                      source, inputs);
    if (multiplies_matrices(node.op.kind)) {
      node.op.weight_shape = {sum->output.empty() ? 1 : sum->output.back(),
                              std::llround(std::min(depth, 1e15))};
      node.op.macs = sum->macs;
      node.macs_growth = of_activations && node.growth > 0 ? 2 : node.growth;
    }
    return graph_.add(node);
  }

  int fuse_attention(const OnnxNode& source, const Scores& scores, int values) {
    const Node product = maker_of(scores.tensors.front());
    std::set<int> inputs(product.inputs.begin(), product.inputs.end());
    inputs.insert(values);
    Node node = start(OperatorKind::attention, source, {inputs.begin(), inputs.end()});
    node.op.name = "Attention";
    node.op.weight_shape = product.op.weight_shape;
    node.op.macs = product.op.macs + elements_of(node.output_shape) *
                                         static_cast<double>(product.op.weight_shape.front());
    node.macs_growth = product.macs_growth;
    for (const int tensor : scores.tensors) {
      maker_of(tensor).op.name.clear();
    }
    return graph_.add(node);
  }

  int add_attention(const OnnxNode& source, std::vector<int> inputs) {
    const Shape& keys = input_shape(source, 1, 3);
    inputs.resize(std::min<std::size_t>(inputs.size(), 3));
    Node node = start(OperatorKind::attention, source, inputs);
    const std::int64_t heads = std::max<std::int64_t>(source.integer("kv_num_heads", 1), 1);
    node.op.weight_shape = {keys[keys.size() - 2], keys.back() / (keys.size() == 3 ? heads : 1)};
    node.op.macs =
        2 * elements_of(node.output_shape) * static_cast<double>(node.op.weight_shape[0]);
    node.op.causal = source.integer("is_causal", 0) != 0;
    node.macs_growth = 2;
    return graph_.add(node);
  }

  // A chain of pointwise nodes and means that all stem from one tensor is a GELU, a SiLU or a norm.
  [[nodiscard]] bool continues_chain(const std::vector<int>& inputs) const {
    return chain_ == last_tensor() && std::ranges::count(inputs, chain_) > 0 &&
           std::ranges::all_of(inputs, [&](int input) {
             return input == chain_ || input == graph_.nodes.back().inputs.front();
           });
  }

  int extend_chain(const OnnxNode& source) {
    const Node& chain = graph_.nodes.back();
    const bool norm = source.type == "ReduceMean" || chain.op.kind != OperatorKind::activation;
    Node joined =
        start(norm ? OperatorKind::layer_norm : OperatorKind::activation, source, chain.inputs);
    joined.op.name = norm ? "LayerNormalization" : "Activation";
    joined.op.parameters += chain.op.parameters;
    graph_.nodes.back() = joined;
    return chain_;
  }

  int add_pointwise(const OnnxNode& source, const std::vector<int>& inputs) {
    const int first = inputs.front();
    if (continues_chain(inputs)) {
      return extend_chain(source);
    }
    const auto is_number = [&](const std::string& name) {
      return elements_of(shape_of(name)) == 1;
    };
    if ((source.type == "Mul" || source.type == "Div") && is_number(source.inputs.back())) {
      return first; // a scale that the exporter took out of attention or GELU
    }
    if (source.type == "Add" && inputs.size() == 1 && first > 0 && first == last_tensor() &&
        maker_of(first).op.kind == OperatorKind::matmul) { // its bias
      maker_of(first).op.parameters += take_parameters(source);
      return first;
    }
    Node node = start(inputs.size() == 1 ? OperatorKind::activation : OperatorKind::elementwise,
                      source, inputs);
    node.keeps = linear_pointwise.contains(source.type) ? Keeps::nothing
                 : source.type == "Relu"                ? Keeps::output
                                                        : Keeps::inputs;
    const int output = graph_.add(node);
    chain_ = inputs.size() == 1 && node.keeps == Keeps::inputs ? output : -1;
    return output;
  }

  int add_other(const OnnxNode& source, const std::vector<int>& inputs) {
    const auto known = std::ranges::find_if(
        other_kinds, [&](const auto& entry) { return entry.second.contains(source.type); });
    const Shape& shape = shape_of(source.outputs.front());
    const bool last_axis_mean = source.type == "ReduceMean" && shape.size() == 3 && shape[2] == 1;
    if (last_axis_mean && continues_chain(inputs)) {
      return extend_chain(source);
    }
    Node node =
        start(known == other_kinds.end() ? OperatorKind::other : known->first, source, inputs);
    node.extra_kept_bytes = source.type == "MaxPool" ? sizeof(std::int64_t) : 0;
    // With one tensor and no matrix of weights, its memory traffic is all of its work.
    const auto is_matrix = [&](const std::string& name) {
      return !tensor_of_.contains(name) && shape_of(name).size() >= 2;
    };
    const auto is_operand = [&](const std::string& name) {
      return !name.empty() && (tensor_of_.contains(name) || is_matrix(name));
    };
    if (node.op.kind == OperatorKind::other && !light.contains(source.type) &&
        !source.type.ends_with("Normalization") &&
        std::ranges::count_if(source.inputs, is_operand) > 1) {
      refuse({"uncostable-node", {{"type", source.type}}});
    }
    const int output = graph_.add(node);
    chain_ = last_axis_mean ? output : -1;
    return output;
  }

  // A view makes no tensor, unless it must first be made contiguous.
  int add_view(const OnnxNode& source, int input) {
    const bool copies = source.type == "Reshape" && transposed_.contains(source.inputs.front()) &&
                        (input == 0 || !multiplies_matrices(maker_of(input).op.kind));
    if (source.type == "Transpose") {
      transposed_.insert(source.outputs.front());
    }
    return copies ? graph_.add(start(OperatorKind::copy, source, {input})) : input;
  }

  int add(const OnnxNode& source, const std::vector<int>& inputs) {
    const std::string& type = source.type;
    if (views.contains(type) || (type == "Gather" && tensor_of_.contains(source.inputs.front()) &&
                                 shape_of(source.inputs.back()).empty())) {
      return add_view(source, inputs.front());
    }
    if (source.is_recurrent()) {
      return add_recurrence(source, inputs);
    }
    if (type == "Einsum") {
      return add_einsum(source, inputs);
    }
    if (type == "Conv" || type == "ConvTranspose") {
      return add_convolution(source, inputs);
    }
    if (type == "MatMul" || type == "Gemm") {
      return add_product(source, inputs);
    }
    if (type == "Attention" && source.inputs.size() >= 3 && tensor_of_.contains(source.inputs[1])) {
      return add_attention(source, inputs);
    }
    const bool is_pointwise = pointwise.contains(type) || linear_pointwise.contains(type);
    const int output = is_pointwise ? add_pointwise(source, inputs) : add_other(source, inputs);
    const auto scored =
        std::ranges::find_if(inputs, [&](int input) { return scores_.contains(input); });
    if ((is_pointwise || type == "Softmax") && scored != inputs.end()) {
      Scores scores = scores_.at(*scored);
      for (const int input : inputs) { // a mask of them is one of them too
        if (scores_.contains(input)) {
          scores.tensors.push_back(input);
        }
      }
      scores.tensors.push_back(output);
      scores.softmaxed = scores.softmaxed || type == "Softmax";
      scores_[output] = scores;
    }
    return output;
  }

  // A product's size follows from the shapes before it, so these must not be mere guesses.
  void check_shapes(const OnnxNode& source, int made) {
    const bool doubted = std::ranges::any_of(
        source.inputs, [&](const std::string& name) { return doubted_.contains(name); });
    const OnnxTensor& output = onnx_.tensors.at(source.outputs.front());
    const bool guessed =
        output.guessed && !keeps_shape(source.type) && !source.outputs.front().empty();
    const bool product =
        layers.contains(source.type)
            ? source.type != "BatchNormalization"
            : made > 0 && maker_of(made).op.name == source.type && maker_of(made).op.macs > 0;
    if (guessed) {
      guessed_types_.insert(source.type);
    }
    if (product && (guessed || doubted)) {
      refuse({"product-of-guessed-shapes",
              {{"guessed", join({guessed_types_.begin(), guessed_types_.end()}, ", ")},
               {"type", source.type},
               {"output", source.outputs.front()}}});
    }
    if (output.floating && (doubted || (guessed && changes_shape(source.type)))) {
      doubted_.insert(source.outputs.begin(), source.outputs.end());
      doubted_.erase("");
    }
  }

  void convert(const OnnxNode& source) {
    std::vector<int> inputs;
    for (const std::string& name : source.inputs) {
      const auto found = tensor_of_.find(name);
      if (found != tensor_of_.end() && std::ranges::count(inputs, found->second) == 0) {
        inputs.push_back(found->second);
      }
    }
    if (source.type == "Shape" || source.type == "Size") {
      return;
    }
    const std::string& output = source.outputs.front();
    const bool indexing = !onnx_.tensors.at(output).floating && graph_.input == InputKind::text;
    if (!inputs.empty()) {
      const int made = indexing && inputs.front() == 0 ? 0 : add(source, inputs);
      check_shapes(source, made);
      for (const std::string& name : source.outputs) {
        if (!name.empty()) {
          tensor_of_[name] = made;
        }
      }
    } else if (source.type == "DequantizeLinear" && !source.inputs.empty() &&
               weights_of_[source.inputs.front()].empty()) {
      refuse({"quantized-graph"});
    } else if (source.type == "Identity" && !source.inputs.empty() &&
               !weights_of_[source.inputs.front()].empty()) {
      weights_of_[output] = {output}; // exporters store equal weights once
    } else {
      for (const std::string& name : source.inputs) {
        weights_of_[output].insert(weights_of_[name].begin(), weights_of_[name].end());
      }
    }
  }

  void add_token_loss() {
    constexpr std::int64_t least_vocabulary = 5000;
    const Shape shape = graph_.shape_of(last_tensor());
    if (graph_.input == InputKind::text && shape.size() == 3 && shape.back() >= least_vocabulary) {
      graph_.add(node_of(OperatorKind::softmax, "LogSoftmax", {last_tensor()}, shape));
      graph_.add(node_of(OperatorKind::reduction, "Loss", {last_tensor()}, {1}));
    }
  }

  const OnnxGraph& onnx_;
  Graph graph_;
  std::map<std::string, int> tensor_of_;    // of those that depend on the data
  std::map<std::string, Names> weights_of_; // that the others are made from
  std::map<int, Scores> scores_;
  Names counted_;
  Names transposed_;
  Names guessed_types_; // whose outputs are taken to be like their inputs
  Names doubted_;       // tensors whose shapes follow from a guess that is surely wrong
  int chain_ = -1;
  bool restores_batch_norm_ = false;
};

int input_size_of(const Graph& graph) {
  const Shape& shape = graph.input_shape;
  const bool channels_last = graph.input == InputKind::image && shape.back() <= 4;
  const double size = graph.input != InputKind::image ? static_cast<double>(shape.back())
                      : channels_last                 ? std::sqrt(elements_of({shape[1], shape[2]}))
                                      : std::sqrt(elements_of({shape[2], shape[3]}));
  return static_cast<int>(std::clamp<double>(std::round(size), 1, max_input_size));
}

} // namespace

ModelDescription import_onnx(const std::filesystem::path& path, const ImportOptions& options) {
  const OnnxGraph onnx = read_onnx(path, options.input_size);
  if (onnx.inputs.empty() || onnx.tensors.at(onnx.inputs.front()).shape.empty()) {
    throw InputError({"graph-input-without-shape", {{"path", path.string()}}});
  }
  const Converter converter(onnx);
  const Graph& graph = converter.graph();
  ModelDescription model{.source = in_words({"onnx-graph"}),
                         .input = graph.input,
                         .input_size = input_size_of(graph),
                         .fixed_input_size = graph.input == InputKind::other,
                         .operators = operators_of(graph)};
  model.parameters = parameters_of(model.operators);
  if (model.parameters == 0) {
    throw InputError({"graph-without-weights", {{"path", path.string()}}});
  }
  if (converter.restores_batch_norm()) {
    model.warnings.push_back({"folded-batch-norm", {}, "model"});
  }
  if (std::ranges::any_of(onnx.nodes, &OnnxNode::is_recurrent)) {
    model.warnings.push_back({"recurrent-layer", {}, "model"});
  }
  if (const Names& guessed = converter.guessed_types(); !guessed.empty()) {
    model.warnings.push_back(
        {"guessed-shapes", {{"types", join({guessed.begin(), guessed.end()}, ", ")}}, "model"});
  }
  return with_usual_recipe(std::move(model));
}

} // namespace advisor
