#include "graph.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace advisor {
namespace {

struct Tensor {
  std::size_t producer = 0; // among the operators
  double elements = 0;      // of one sample
  bool half = false;
  bool kept = false;
  bool kept_in_fp32 = false; // where the whole model runs in it, and a cast is no copy
  std::optional<int> whole;  // of a view: the tensor that is kept if it is
};

double mixed_bytes(const Tensor& tensor) { return tensor.elements * (tensor.half ? 2 : 4); }

class Lowering {
public:
  explicit Lowering(const Graph& graph)
      : graph_(graph), batch_(static_cast<double>(graph.input_shape.front())),
        size_power_(graph.input == InputKind::image ? 2 : 1) {
    // No operator makes the input, and the loader's memory is not the model's.
    tensors_.push_back({0, elements_of(graph.input_shape) / batch_, false, true, true});
  }

  void add(const Node& node, bool fusable) {
    if (node.op.name.empty()) {
      tensors_.push_back({.kept = true, .kept_in_fp32 = true}); // no operator is there to keep it
      return;
    }
    if (node.role != NodeRole::kernel) {
      tensors_.push_back(without_kernel(node));
      return;
    }
    const bool all_half =
        std::ranges::all_of(node.inputs, [&](int input) { return tensor(input).half; });
    const bool half =
        node.runs_in == RunsIn::half || (node.runs_in == RunsIn::widest_input && all_half);
    const bool keeps_inputs = node.keeps == Keeps::inputs || node.keeps == Keeps::both;
    Operator op = node.op;
    op.fusable = fusable;
    for (const int input : node.inputs) {
      Tensor copy;
      const bool cast = node.runs_in != RunsIn::widest_input && tensor(input).half != half;
      Tensor& read = cast ? copy = add_cast(input, node) : tensor(input);
      op.bytes_mixed += mixed_bytes(read);
      op.bytes_fp32 += 4 * read.elements;
      if (keeps_inputs) {
        Tensor& original = tensor(tensor(input).whole.value_or(input));
        keep(cast ? read : original, cast ? tensor(input) : original);
      }
    }
    const Tensor output{operators_.size(), elements_of(node.output_shape) / batch_, half};
    if (op.input_shape.empty()) {
      op.input_shape = graph_.shape_of(node.inputs.front());
    }
    op.output_shape = node.output_shape;
    op.macs /= batch_;
    op.bytes_mixed += mixed_bytes(output);
    op.bytes_fp32 += 4 * output.elements;
    op.saved_bytes_fp32 = op.saved_bytes_mixed = node.extra_kept_bytes * output.elements;
    op.macs_exponent = op.macs > 0 ? size_power_ * node.macs_growth : 0;
    op.bytes_exponent = size_power_ * std::max(node.growth, graph_.growth_of(node.inputs.front()));
    op.block_input_bytes = node.starts_block ? mixed_bytes(tensor(node.inputs.front())) : 0;
    operators_.push_back(op);
    tensors_.push_back(output);
    if (node.keeps == Keeps::output || node.keeps == Keeps::both) {
      keep(tensors_.back(), tensors_.back());
    }
  }

  [[nodiscard]] const std::vector<Operator>& operators() const { return operators_; }

private:
  Tensor& tensor(int index) { return tensors_.at(static_cast<std::size_t>(index)); }

  Tensor without_kernel(const Node& node) {
    const double elements = elements_of(node.output_shape) / batch_;
    if (node.role == NodeRole::input) {
      return {.elements = elements, .kept = true, .kept_in_fp32 = true};
    }
    const int input = node.inputs.front();
    return {.elements = elements,
            .half = tensor(input).half,
            .whole = tensor(input).whole.value_or(input)};
  }

  Tensor add_cast(int input, const Node& reader) {
    const Tensor copy{operators_.size(), tensor(input).elements, !tensor(input).half};
    operators_.push_back({.kind = OperatorKind::cast,
                          .name = "_to_copy",
                          .input_shape = graph_.shape_of(input),
                          .output_shape = graph_.shape_of(input),
                          .bytes_mixed = 6 * copy.elements,
                          .bytes_exponent = size_power_ * graph_.growth_of(input),
                          .in_block = reader.op.in_block,
                          .fusable = true,
                          .in_tower = reader.op.in_tower});
    return copy;
  }

  void keep(Tensor& read, Tensor& original) {
    if (!std::exchange(read.kept, true)) {
      operators_.at(read.producer).saved_bytes_mixed += mixed_bytes(read);
    }
    if (!std::exchange(original.kept_in_fp32, true)) {
      operators_.at(read.producer).saved_bytes_fp32 += 4 * read.elements;
    }
  }

  const Graph& graph_;
  double batch_;
  double size_power_;
  std::vector<Tensor> tensors_;
  std::vector<Operator> operators_;
};

bool is_small(const Node& node) {
  return !is_convolution(node.op.kind) && !multiplies_matrices(node.op.kind) &&
         node.op.kind != OperatorKind::other;
}

// For each node, whether only small operators read its output, and all before the next large one.
std::vector<bool> fusable_nodes(const Graph& graph) {
  const std::size_t count = graph.nodes.size();
  std::vector<std::size_t> last_reader(count + 1);
  // Backwards, so that a view's readers are known before they count as its input's.
  for (std::size_t i = count; i-- > 0;) {
    const std::size_t reader = graph.nodes[i].role == NodeRole::view ? last_reader[i + 1] : i;
    for (const int input : graph.nodes[i].inputs) {
      std::size_t& last = last_reader.at(static_cast<std::size_t>(input));
      last = std::max(last, reader);
    }
  }
  std::vector<bool> fusable(count);
  std::size_t next_large = count;
  for (std::size_t i = count; i-- > 0;) {
    const Node& node = graph.nodes[i];
    next_large = is_small(node) ? next_large : i;
    // A softmax ends a chain, as the loss reads only a part of it.
    fusable[i] = last_reader[i + 1] > i && last_reader[i + 1] < next_large &&
                 node.op.kind != OperatorKind::softmax;
  }
  return fusable;
}

std::vector<Operator> merged(const std::vector<Operator>& operators) {
  const auto key_of = [](const Operator& op) {
    return std::tuple(op.kind, op.name, op.input_shape, op.output_shape, op.weight_shape, op.groups,
                      op.parameters, op.macs, op.bytes_mixed, op.saved_bytes_fp32,
                      op.saved_bytes_mixed, op.bytes_exponent, op.in_block, op.block_input_bytes,
                      op.causal, op.projections, op.experts, op.window, op.fusable, op.widens,
                      op.in_tower);
  };
  std::map<decltype(key_of(Operator{})), std::size_t> places;
  std::vector<Operator> distinct;
  for (const Operator& op : operators) {
    if (const auto [place, is_new] = places.try_emplace(key_of(op), distinct.size()); is_new) {
      distinct.push_back(op);
    } else {
      distinct[place->second].count += op.count;
    }
  }
  return distinct;
}

} // namespace

double elements_of(const Shape& shape) {
  double elements = 1;
  for (const std::int64_t side : shape) {
    elements *= static_cast<double>(side);
  }
  return elements;
}

int Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size());
}

const Shape& Graph::shape_of(int tensor) const {
  return tensor == 0 ? input_shape : nodes.at(static_cast<std::size_t>(tensor) - 1).output_shape;
}

int Graph::growth_of(int tensor) const {
  return tensor == 0 ? 1 : nodes.at(static_cast<std::size_t>(tensor) - 1).growth;
}

Node node_of(OperatorKind kind, std::string name, std::vector<int> inputs, Shape output_shape) {
  Node node{.op = {.kind = kind, .name = std::move(name)},
            .inputs = std::move(inputs),
            .output_shape = std::move(output_shape)};
  if (is_convolution(kind) || multiplies_matrices(kind)) {
    node.runs_in = RunsIn::half;
    node.keeps = kind == OperatorKind::attention ? Keeps::both : Keeps::inputs;
  } else if (kind == OperatorKind::layer_norm || kind == OperatorKind::softmax) {
    node.runs_in = RunsIn::fp32;
    node.keeps = kind == OperatorKind::softmax ? Keeps::output : Keeps::inputs;
  } else if (kind == OperatorKind::batch_norm || kind == OperatorKind::activation ||
             kind == OperatorKind::pool || kind == OperatorKind::other) {
    node.keeps = Keeps::inputs;
  }
  return node;
}

std::vector<Operator> operators_of(const Graph& graph) {
  Lowering lowering(graph);
  const std::vector<bool> fusable = fusable_nodes(graph);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    lowering.add(graph.nodes[i], fusable[i]);
  }
  return merged(lowering.operators());
}

double parameters_of(const std::vector<Operator>& operators) {
  double parameters = 0;
  for (const Operator& op : operators) {
    parameters += op.count * op.parameters;
  }
  return parameters;
}

} // namespace advisor
