#include "onnx_file.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

using Inputs = std::vector<const OnnxTensor*>;
using Arguments = std::array<double, 3>;

const std::map<std::string, double (*)(Arguments)> pointwise_functions = {
    {"Add", [](Arguments x) { return x[0] + x[1]; }},
    {"Sub", [](Arguments x) { return x[0] - x[1]; }},
    {"Mul", [](Arguments x) { return x[0] * x[1]; }},
    {"Div", [](Arguments x) { return x[0] / x[1]; }},
    {"Mod", [](Arguments x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }},
    {"Min", [](Arguments x) { return std::min(x[0], x[1]); }},
    {"Max", [](Arguments x) { return std::max(x[0], x[1]); }},
    {"Neg", [](Arguments x) { return -x[0]; }},
    {"Abs", [](Arguments x) { return std::abs(x[0]); }},
    {"Floor", [](Arguments x) { return std::floor(x[0]); }},
    {"Ceil", [](Arguments x) { return std::ceil(x[0]); }},
    {"Sqrt", [](Arguments x) { return std::sqrt(x[0]); }},
    {"Not", [](Arguments x) { return x[0] == 0 ? 1.0 : 0.0; }},
    {"Equal", [](Arguments x) { return x[0] == x[1] ? 1.0 : 0.0; }},
    {"Less", [](Arguments x) { return x[0] < x[1] ? 1.0 : 0.0; }},
    {"Greater", [](Arguments x) { return x[0] > x[1] ? 1.0 : 0.0; }},
    {"Where", [](Arguments x) { return x[0] != 0 ? x[1] : x[2]; }}};

const std::set<std::string> keeps_values = {"Identity",  "Cast",    "Reshape", "Squeeze",
                                            "Unsqueeze", "Flatten", "Expand"};

double wrapped(double index, double length) { return index < 0 ? index + length : index; }

// The first axis, from `start` towards `end`.
Values rows_between(const Values& values, double rows, double start, double end, double step) {
  Values taken;
  const auto width = static_cast<std::ptrdiff_t>(static_cast<double>(values.size()) / rows);
  const double last = step > 0 ? rows : rows - 1;
  end = std::clamp(wrapped(end, rows), step > 0 ? 0.0 : -1.0, last);
  const auto stride = static_cast<std::ptrdiff_t>(std::clamp(step, -rows, rows));
  for (auto row = static_cast<std::ptrdiff_t>(std::clamp(wrapped(start, rows), 0.0, last));
       (end - static_cast<double>(row)) * static_cast<double>(stride) > 0; row += stride) {
    taken.insert(taken.end(), values.begin() + row * width, values.begin() + (row + 1) * width);
  }
  return taken;
}

std::optional<Values> rearranged(const OnnxNode& node, const Shape& shape,
                                 const std::vector<Values>& in) {
  const auto rows = static_cast<double>(shape.empty() ? 1 : shape.front());
  const auto first_of = [&](std::size_t input, double fallback) {
    return input < in.size() && !in[input].empty() ? in[input].front() : fallback;
  };
  Values out;
  if (node.type == "Concat" && shape.size() == 1) {
    for (const Values& part : in) {
      out.insert(out.end(), part.begin(), part.end());
    }
  } else if (node.type == "Gather" && shape.size() == 1 && in.size() == 2) {
    for (const double index : in[1]) {
      if (wrapped(index, rows) < 0 || wrapped(index, rows) >= rows) {
        return std::nullopt;
      }
      out.push_back(in[0][static_cast<std::size_t>(wrapped(index, rows))]);
    }
  } else if (node.type == "Slice" && in.size() >= 3 && in[1].size() == 1 && first_of(3, 0) == 0 &&
             rows > 0) {
    out = rows_between(in[0], rows, first_of(1, 0), first_of(2, rows), first_of(4, 1));
  } else if (node.type == "Transpose" && shape.size() == 2) {
    const auto height = static_cast<std::size_t>(rows);
    for (std::size_t i = 0; i < in[0].size(); ++i) {
      out.push_back(in[0][i % height * (in[0].size() / height) + i / height]);
    }
  } else {
    return std::nullopt;
  }
  return out;
}

// Broadcasts only single values.
std::optional<Values> mapped(double (*function)(Arguments), const std::vector<Values>& in,
                             std::size_t count) {
  Values out;
  for (std::size_t i = 0; i < count; ++i) {
    Arguments arguments{};
    for (std::size_t k = 0; k < in.size(); ++k) {
      if (k == arguments.size() || (in[k].size() != 1 && in[k].size() != count)) {
        return std::nullopt;
      }
      arguments.at(k) = in[k][i % in[k].size()];
    }
    out.push_back(function(arguments));
  }
  return out;
}

std::optional<Values> unrounded(const OnnxNode& node, const Inputs& inputs, std::size_t count) {
  const Shape& shape = inputs.front()->shape;
  if (node.type == "Shape") {
    const auto rank = static_cast<double>(shape.size());
    return rows_between({shape.begin(), shape.end()}, std::max(rank, 1.0),
                        static_cast<double>(node.integer("start", 0)),
                        static_cast<double>(node.integer("end", std::ssize(shape))), 1);
  }
  if (node.type == "Size") {
    return Values{elements_of(shape)};
  }
  if (node.type == "ConstantOfShape") {
    return Values(count, static_cast<double>(node.integer("value", 0)));
  }
  std::vector<Values> in;
  for (const OnnxTensor* input : inputs) {
    if (input != nullptr && !input->values) {
      return std::nullopt;
    }
    in.push_back(input != nullptr ? input->values.value_or(Values{}) : Values{});
  }
  if (keeps_values.contains(node.type)) {
    return in.front().size() == 1 ? Values(count, in.front().front()) : in.front();
  }
  const auto function = pointwise_functions.find(node.type);
  return function != pointwise_functions.end() ? mapped(function->second, in, count)
                                               : rearranged(node, shape, in);
}

} // namespace

std::optional<Values> fold(const OnnxNode& node, const OnnxGraph& graph) {
  const OnnxTensor& output = graph.tensors.at(node.outputs.front());
  const double count = elements_of(output.shape);
  Inputs inputs;
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty() ? nullptr : &graph.tensors.at(name));
  }
  if (count > max_folded_values || inputs.empty() || inputs.front() == nullptr) {
    return std::nullopt;
  }
  auto values = unrounded(node, inputs, static_cast<std::size_t>(count));
  if (!values || static_cast<double>(values->size()) != count ||
      !std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) {
    return std::nullopt;
  }
  for (double& value : *values) {
    value = output.floating ? value : std::trunc(value);
  }
  return values;
}

} // namespace advisor
