#pragma once

// An ONNX graph as plain data, with the shape of every tensor worked out.

#include "../graph.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

using Values = std::vector<double>;

struct OnnxTensor {
  Shape shape;
  int element_type = 0; // ONNX's number for it
  bool floating = false;
  bool weight = false;          // stored in the file, or beside it
  std::optional<Values> values; // of a small tensor that does not depend on the data
  bool guessed = false;         // its shape is taken to be that of its node's first input
};

struct OnnxNode {
  std::string type;
  std::vector<std::string> inputs; // an omitted one has no name, and is never the last
  std::vector<std::string> outputs;
  std::map<std::string, Shape> integers; // its attributes
  std::string equation;                  // of an Einsum

  [[nodiscard]] bool is_recurrent() const {
    return type == "LSTM" || type == "GRU" || type == "RNN";
  }
  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t fallback) const {
    const auto found = integers.find(name);
    return found == integers.end() || found->second.empty() ? fallback : found->second.front();
  }
};

struct OnnxGraph {
  std::vector<std::string> inputs; // the data, without weights
  std::vector<OnnxNode> nodes;
  std::map<std::string, OnnxTensor> tensors;
  std::size_t batch_axis = 0; // of the first input
};

inline constexpr std::size_t max_folded_values = 64;

// An open side of the input takes `input_size`, or else a usual one. External weights are not read.
OnnxGraph read_onnx(const std::filesystem::path& path, std::optional<int> input_size);

// The values of a node's output, where they follow from shapes and small constants. Exporters
// compute the arguments of Reshape this way, and ONNX's own inference stops there.
std::optional<Values> fold(const OnnxNode& node, const OnnxGraph& graph);

struct Contraction {
  Shape output;
  double macs = 0;
};

// What an Einsum of one or two tensors does, of which libonnx tells the rank alone.
std::optional<Contraction> contraction_of(const OnnxNode& node, const OnnxGraph& graph);

} // namespace advisor
