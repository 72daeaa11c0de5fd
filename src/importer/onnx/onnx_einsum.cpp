#include "advisor/base/text.hpp"
#include "onnx_file.hpp"

#include <algorithm>

namespace advisor {
namespace {

// The axes under an ellipsis get labels below any letter's, counted from the last, as they
// broadcast.
std::string labels_of(std::string term, std::size_t hidden_axes) {
  if (const std::size_t at = term.find("..."); at != std::string::npos) {
    std::string hidden;
    for (std::size_t axis = hidden_axes; axis > 0; --axis) {
      hidden += static_cast<char>(axis);
    }
    term.replace(at, 3, hidden);
  }
  return term;
}

} // namespace

std::optional<Contraction> contraction_of(const OnnxNode& node, const OnnxGraph& graph) {
  std::string equation = node.equation;
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string> terms = split(equation.substr(0, arrow), ',');
  if (terms.size() != node.inputs.size() || terms.size() > 2 ||
      std::ranges::count(node.inputs, "") > 0) {
    return std::nullopt;
  }
  std::map<char, std::int64_t> sides;
  std::size_t most_hidden = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Shape& shape = graph.tensors.at(node.inputs[i]).shape;
    const std::size_t hidden = shape.size() - std::min(shape.size(), labels_of(terms[i], 0).size());
    const std::string labels = labels_of(terms[i], hidden);
    if (labels.size() != shape.size()) {
      return std::nullopt;
    }
    most_hidden = std::max(most_hidden, hidden);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      sides[labels[axis]] = std::max(sides[labels[axis]], shape[axis]);
    }
  }
  Contraction contraction{.macs = terms.size() == 2 ? 1.0 : 0.0};
  std::string kept = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (const auto& [label, side] : sides) {
    contraction.macs *= static_cast<double>(side);
    if (arrow == std::string::npos && std::ranges::count(equation, label) == 1) {
      kept += label; // with no output stated, it has the labels that stand once
    }
  }
  for (const char label : labels_of(kept, most_hidden)) {
    if (!sides.contains(label)) {
      return std::nullopt;
    }
    contraction.output.push_back(sides.at(label));
  }
  return contraction;
}

} // namespace advisor
