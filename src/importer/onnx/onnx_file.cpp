// The one file that includes libonnx, which takes seconds to compile.

#include "onnx_file.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/isolated.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <onnx/defs/tensor_proto_util.h>
#include <onnx/onnx_pb.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

namespace advisor {
namespace {

using onnx::TensorProto;

// The oldest libonnx that we build with knows this one. Later ones change few shapes, and
// `as_known_opset` undoes those changes.
constexpr std::int64_t newest_opset = 17;
constexpr std::int64_t open_batch = 2; // so that Squeeze leaves it alone
constexpr double max_elements = 1e15;
constexpr double largest_index = 1e18; // exporters write the largest int64 for "to the end"
constexpr std::size_t max_axes = 64;   // as in NumPy

// For one node, which takes microseconds and kilobytes if it is sound.
constexpr Isolated::Limits inference_limits{
    .call_s = 10, .memory_bytes = 1U << 30U, .result_bytes = 16U << 20U};

// From a model to a graph of the outputs that libonnx can infer, both serialized.
std::string inferred_outputs(const std::string& serialized) {
  onnx::ModelProto model;
  onnx::GraphProto outputs;
  try {
    model.ParseFromString(serialized);
    onnx::shape_inference::InferShapes(model);
    *outputs.mutable_value_info() = model.graph().value_info();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return ""; // the reader has other sources
  }
  return outputs.SerializeAsString();
}

// libonnx trusts a node's ranks, axes and number of inputs, and reads out of bounds where they are
// wrong. Its own checker lets most such nodes through, so it runs in a process of its own.
Isolated start_inference() {
  onnx::OpSchemaRegistry::Schema("Conv"); // builds the registry once, not in every copy
  return {inferred_outputs, inference_limits};
}

std::int64_t as_index(double value) {
  return static_cast<std::int64_t>(std::clamp(value, -largest_index, largest_index));
}

bool is_floating(int type) {
  return type == TensorProto::FLOAT || type == TensorProto::FLOAT16 ||
         type == TensorProto::DOUBLE || type == TensorProto::BFLOAT16;
}

template <class T> Values parsed(const TensorProto& proto) {
  if (proto.raw_data().size() % sizeof(T) != 0) {
    return {};
  }
  const std::vector<T> values = onnx::ParseData<T>(&proto);
  return {values.begin(), values.end()};
}

OnnxTensor stored_tensor(const TensorProto& proto) {
  OnnxTensor tensor{{proto.dims().begin(), proto.dims().end()},
                    proto.data_type(),
                    is_floating(proto.data_type())};
  const double count = elements_of(tensor.shape);
  tensor.weight = tensor.floating && count > 1;
  if (count <= max_folded_values && proto.data_location() != TensorProto::EXTERNAL) {
    const Values values = proto.data_type() == TensorProto::INT64   ? parsed<std::int64_t>(proto)
                          : proto.data_type() == TensorProto::INT32 ? parsed<std::int32_t>(proto)
                          : proto.data_type() == TensorProto::FLOAT ? parsed<float>(proto)
                                                                    : Values{};
    tensor.values =
        static_cast<double>(values.size()) == count ? std::optional(values) : std::nullopt;
  }
  return tensor;
}

OnnxTensor constant_tensor(const onnx::AttributeProto& value) {
  if (value.has_t()) {
    return stored_tensor(value.t());
  }
  if (value.has_i() || value.has_f()) {
    return {{},
            value.has_f() ? TensorProto::FLOAT : TensorProto::INT64,
            value.has_f(),
            false,
            Values{value.has_f() ? value.f() : static_cast<double>(value.i())}};
  }
  const bool floating = value.floats_size() > 0;
  const Values values = floating ? Values(value.floats().begin(), value.floats().end())
                                 : Values(value.ints().begin(), value.ints().end());
  return {{std::ssize(values)},
          floating ? TensorProto::FLOAT : TensorProto::INT64,
          floating,
          false,
          values};
}

// Recurrent layers take time first. An input that reaches one with its axes in place has it first
// too.
bool feeds_time_first(const onnx::GraphProto& graph, const std::string& input) {
  static const std::set<std::string> reordering = {"Transpose", "Reshape", "Shape",  "Einsum",
                                                   "Unsqueeze", "Squeeze", "Flatten"};
  std::set<std::string> in_place = {input};
  for (const onnx::NodeProto& node : graph.node()) {
    const auto is_in_place = [&](const std::string& name) { return in_place.contains(name); };
    if (OnnxNode{node.op_type()}.is_recurrent()) {
      const auto batch_first = [](const auto& given) {
        return given.name() == "layout" && given.i() != 0;
      };
      return node.input_size() > 0 && is_in_place(node.input(0)) &&
             std::ranges::none_of(node.attribute(), batch_first);
    }
    if (!reordering.contains(node.op_type()) && std::ranges::any_of(node.input(), is_in_place)) {
      in_place.insert(node.output().begin(), node.output().end());
    }
  }
  return false;
}

// Where the samples are: an exporter's label may say, though it is often put on the first axis
// without a thought.
int batch_axis_of(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input) {
  const auto& sides = input.type().tensor_type().shape().dim();
  if (sides.size() >= 2 && feeds_time_first(graph, input.name())) {
    return 1;
  }
  const auto named = std::ranges::find_if(sides, [](const auto& side) {
    const std::string name = lower(side.dim_param());
    return name.find("batch") != std::string::npos || name == "b" || name == "bs";
  });
  return named == sides.end() ? 0 : static_cast<int>(named - sides.begin());
}

class Reader {
public:
  Reader(const onnx::ModelProto& model, std::optional<int> input_size) : input_size_(input_size) {
    for (const auto& opset : model.opset_import()) {
      if (opset.domain().empty() || opset.domain() == "ai.onnx") {
        opset_ = std::min(opset.version(), newest_opset);
      }
    }
    const onnx::GraphProto& graph = model.graph();
    for (const TensorProto& initializer : graph.initializer()) {
      put(initializer.name(), stored_tensor(initializer));
      stored_.insert(initializer.name());
    }
    for (const auto* declared : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& value : *declared) {
        declared_[value.name()] = &value;
      }
    }
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (!graph_.tensors.contains(input.name())) {
        add_input(input, batch_axis_of(graph, input));
      }
    }
    for (const onnx::NodeProto& node : graph.node()) {
      add_node(node);
    }
  }

  OnnxGraph take() { return std::move(graph_); }

private:
  void put(const std::string& name, OnnxTensor tensor) {
    if (std::ranges::any_of(tensor.shape, [](std::int64_t side) { return side < 0; }) ||
        tensor.shape.size() > max_axes || elements_of(tensor.shape) > max_elements) {
      throw InputError({"impossible-shape", {{"name", name}}});
    }
    // NaN passes every bounds check that folding makes.
    if (tensor.values &&
        std::ranges::any_of(*tensor.values, [](double value) { return std::isnan(value); })) {
      tensor.values.reset();
    }
    graph_.tensors[name] = std::move(tensor);
  }

  void add_input(const onnx::ValueInfoProto& input, int batch_axis) {
    const auto& type = input.type().tensor_type();
    OnnxTensor tensor{.element_type = type.elem_type(), .floating = is_floating(type.elem_type())};
    if (graph_.inputs.empty() && !type.has_shape()) {
      throw InputError({"input-without-shape", {{"name", input.name()}}});
    }
    const int rank = type.shape().dim_size();
    const bool channels_last =
        rank == 4 && type.shape().dim(3).dim_value() > 0 && type.shape().dim(3).dim_value() <= 4;
    for (int axis = 0; axis < rank; ++axis) {
      const auto& side = type.shape().dim(axis);
      const std::int64_t open = axis == batch_axis ? open_batch
                                : rank == 4 && axis == 1 && !channels_last
                                    ? 3
                                    : input_size_.value_or(rank == 4 ? 224 : 512);
      tensor.shape.push_back(side.dim_value() > 0 ? side.dim_value() : open);
      symbols_.try_emplace(side.dim_param(), tensor.shape.back());
    }
    // An export without parameters lists them among the inputs.
    const std::string& name = input.name();
    tensor.weight = !graph_.inputs.empty() && tensor.floating &&
                    (name.find('.') != std::string::npos || name.starts_with("onnx::") ||
                     name.ends_with("_token") || name.ends_with("_embed"));
    if (graph_.inputs.empty()) {
      graph_.batch_axis = static_cast<std::size_t>(batch_axis);
    }
    if (!tensor.weight) {
      graph_.inputs.push_back(name);
    }
    put(name, tensor);
  }

  // Empty unless every side is known.
  [[nodiscard]] std::optional<OnnxTensor> tensor_of(const onnx::ValueInfoProto& value) const {
    const auto& type = value.type().tensor_type();
    OnnxTensor tensor{.element_type = type.elem_type(), .floating = is_floating(type.elem_type())};
    for (const auto& side : type.shape().dim()) {
      const auto symbol = symbols_.find(side.dim_param());
      if (!side.has_dim_value() && (side.dim_param().empty() || symbol == symbols_.end())) {
        return std::nullopt;
      }
      tensor.shape.push_back(side.has_dim_value() ? side.dim_value() : symbol->second);
    }
    return type.has_shape() ? std::optional(tensor) : std::nullopt;
  }

  [[nodiscard]] onnx::NodeProto as_known_opset(onnx::NodeProto node) const {
    if (node.op_type().starts_with("Reduce") && node.op_type() != "ReduceSum" &&
        node.input_size() == 2) {
      onnx::AttributeProto* axes = node.add_attribute();
      axes->set_name("axes");
      axes->set_type(onnx::AttributeProto::INTS);
      const auto given = graph_.tensors.find(node.input(1));
      for (const double axis :
           given != graph_.tensors.end() ? given->second.values.value_or(Values{}) : Values{}) {
        axes->add_ints(as_index(axis));
      }
      node.mutable_input()->RemoveLast();
    }
    return node;
  }

  void declare(const std::string& name, onnx::GraphProto& graph) const {
    const OnnxTensor& tensor = graph_.tensors.at(name);
    onnx::ValueInfoProto* input = graph.add_input();
    input->set_name(name);
    auto* type = input->mutable_type()->mutable_tensor_type();
    type->set_elem_type(tensor.element_type);
    type->mutable_shape();
    for (const std::int64_t side : tensor.shape) {
      type->mutable_shape()->add_dim()->set_dim_value(side);
    }
    const bool integers = tensor.element_type == TensorProto::INT64;
    if (tensor.values && (integers || tensor.element_type == TensorProto::FLOAT)) {
      TensorProto* constant = graph.add_initializer();
      constant->set_name(name);
      constant->set_data_type(tensor.element_type);
      constant->mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
      for (const double value : *tensor.values) {
        integers ? constant->add_int64_data(as_index(value))
                 : constant->add_float_data(static_cast<float>(value));
      }
    }
  }

  // The type of a node whose output shape was guessed, and on which this one depends; or empty.
  [[nodiscard]] std::string guess_behind(const onnx::NodeProto& node) const {
    for (const std::string& name : node.input()) {
      if (const auto guess = guess_behind_.find(name); guess != guess_behind_.end()) {
        return guess->second;
      }
    }
    return "";
  }

  [[nodiscard]] InputError misfit(const onnx::NodeProto& node) const {

    return InputError(
        {"node-misfit",
         {{"type", node.op_type()}, {"output", node.output(0)}, {"guess", guess_behind(node)}}});
  }

  // One node at a time, so that each sees the constants that were folded before it.
  std::map<std::string, OnnxTensor> infer(const onnx::NodeProto& node) {
    onnx::ModelProto model;
    model.set_ir_version(onnx::IR_VERSION);
    model.add_opset_import()->set_version(opset_);
    onnx::GraphProto& graph = *model.mutable_graph();
    *graph.add_node() = as_known_opset(node);
    for (const std::string& name : std::set(node.input().begin(), node.input().end())) {
      if (!name.empty()) {
        declare(name, graph);
      }
    }
    const auto reply = inference_.call(model.SerializeAsString());
    onnx::GraphProto inferred;
    if (!reply || !inferred.ParseFromString(*reply)) {
      throw misfit(node);
    }
    std::map<std::string, OnnxTensor> outputs;
    for (const onnx::ValueInfoProto& value : inferred.value_info()) {
      if (const auto tensor = tensor_of(value)) {
        outputs[value.name()] = *tensor;
      }
    }
    return outputs;
  }

  [[nodiscard]] OnnxNode plain_node(const onnx::NodeProto& proto) const {
    OnnxNode node{proto.op_type(),
                  {proto.input().begin(), proto.input().end()},
                  {proto.output().begin(), proto.output().end()}};
    while (!node.inputs.empty() && node.inputs.back().empty()) {
      node.inputs.pop_back();
    }
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (attribute.has_g()) {
        throw InputError({"uncostable-subgraph", {{"type", node.type}}});
      }
      if (attribute.name() == "equation") {
        node.equation = attribute.s();
      }
      const OnnxTensor value = constant_tensor(attribute);
      if (value.values && !value.floating) {
        for (const double number : *value.values) {
          node.integers[attribute.name()].push_back(as_index(number));
        }
      }
    }
    for (const std::string& name : node.inputs) {
      if (!name.empty() && !graph_.tensors.contains(name)) {
        throw InputError({"dangling-input", {{"type", node.type}, {"name", name}}});
      }
    }
    const auto strides = node.integers.find("strides");
    if (node.integer("group", 1) < 1 ||
        (strides != node.integers.end() && std::ranges::min(strides->second) < 1)) {
      throw InputError({"bad-group-or-stride", {{"type", node.type}}});
    }
    return node;
  }

  // libonnx may read past the shorter of the two without a crash, and make a shape of what it
  // finds.
  [[nodiscard]] bool kernel_misfits(const OnnxNode& node) const {
    const auto rank = [&](std::size_t input) {
      const bool given = input < node.inputs.size() && !node.inputs[input].empty();
      return given ? graph_.tensors.at(node.inputs[input]).shape.size() : 0;
    };
    return (node.type == "Conv" || node.type == "ConvTranspose" || node.type == "ConvInteger") &&
           rank(0) != rank(1);
  }

  void add_node(const onnx::NodeProto& proto) {
    if (proto.output_size() == 0) {
      return;
    }
    if (proto.op_type().empty()) {
      throw InputError({"untyped-node", {{"output", proto.output(0)}}});
    }
    if (proto.op_type() == "Constant" && proto.attribute_size() == 1) {
      OnnxTensor constant = constant_tensor(proto.attribute(0));
      constant.weight = constant.weight && !constant.values;
      put(proto.output(0), constant);
      stored_.insert(proto.output(0));
      return;
    }
    const OnnxNode node = plain_node(proto);
    const bool misfits = kernel_misfits(node);
    const std::string guess = guess_behind(proto);
    if (misfits && guess.empty()) { // after a guess, the fault may be ours
      throw misfit(proto);
    }
    auto inferred = misfits ? std::map<std::string, OnnxTensor>{} : infer(proto);
    if (const auto sum = node.type == "Einsum" ? contraction_of(node, graph_) : std::nullopt) {
      const OnnxTensor& like = graph_.tensors.at(node.inputs.front());
      inferred[node.outputs.front()] = {sum->output, like.element_type, like.floating};
    }
    for (const std::string& name : node.outputs) {
      std::optional<OnnxTensor> tensor;
      if (inferred.contains(name)) {
        tensor = inferred.at(name);
      } else if (declared_.contains(name)) {
        tensor = tensor_of(*declared_.at(name));
      }
      if (!name.empty() && (!tensor || !guess.empty())) {
        guess_behind_[name] = guess.empty() ? node.type : guess;
      }
      if (!tensor && !node.inputs.empty() && !node.inputs.front().empty()) {
        const OnnxTensor& like = graph_.tensors.at(node.inputs.front());
        tensor = {.shape = like.shape,
                  .element_type = like.element_type,
                  .floating = like.floating,
                  .guessed = true};
      }
      // Model zoos save space by putting these in place of the weights.
      if (tensor && node.type == "ConstantOfShape" && !node.inputs.empty() &&
          stored_.contains(node.inputs.front())) {
        tensor->weight = tensor->floating && elements_of(tensor->shape) > 1;
      }
      put(name, tensor.value_or(OnnxTensor{}));
    }
    graph_.tensors.at(node.outputs.front()).values = fold(node, graph_);
    graph_.nodes.push_back(node);
  }

  std::optional<int> input_size_;
  std::int64_t opset_ = newest_opset;
  std::map<std::string, std::int64_t> symbols_;
  std::map<std::string, const onnx::ValueInfoProto*> declared_;
  std::map<std::string, std::string> guess_behind_; // by tensor
  std::set<std::string> stored_;                    // in the file, and not computed
  OnnxGraph graph_;
  Isolated inference_ = start_inference();
};

} // namespace

OnnxGraph read_onnx(const std::filesystem::path& path, std::optional<int> input_size) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("cannot read '{}': {}.", path.string(), last_system_error()));
  }
  const google::protobuf::LogSilencer silence;
  onnx::ModelProto model;
  try {
    if (!model.ParseFromIstream(&file) || model.graph().node_size() == 0) {
      throw InputError(Finding{"not-onnx"});
    }
    return Reader(model, input_size).take();
  } catch (const Failure&) {
    throw; // not the file's fault
  } catch (const std::runtime_error& error) {
    throw InputError({"damaged-onnx", {{"path", path.string()}, {"cause", error.what()}}});
  }
}

} // namespace advisor
