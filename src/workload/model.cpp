#include "advisor/workload/model.hpp"

#include "advisor/workload/profile.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

Operator read_operator(const JsonView& json) {
  const auto shape = [&](std::string_view key) {
    return json.list(key, [](const JsonView& side) { return side.count(); });
  };
  return {.kind = json["kind"].name<OperatorKind>(),
          .name = json["name"].text(),
          .count = json["count"].integer(1),
          .input_shape = shape("input_shape"),
          .output_shape = shape("output_shape"),
          .weight_shape = shape("weight_shape"),
          .groups = json["groups"].integer(1),
          .parameters = json["parameters"].number(),
          .macs = json["macs"].number(),
          .bytes_fp32 = json["bytes_fp32"].number(),
          .bytes_mixed = json["bytes_mixed"].number(),
          .saved_bytes_fp32 = json["saved_bytes_fp32"].number(),
          .saved_bytes_mixed = json["saved_bytes_mixed"].number(),
          .macs_exponent = json.number_or("macs_exponent", 0),
          .bytes_exponent = json.number_or("bytes_exponent", 0)};
}

Json operator_json(const Operator& op) {
  return Json::object({{"kind", op.kind},
                       {"name", op.name},
                       {"count", op.count},
                       {"input_shape", op.input_shape},
                       {"output_shape", op.output_shape},
                       {"weight_shape", op.weight_shape},
                       {"groups", op.groups},
                       {"parameters", op.parameters},
                       {"macs", op.macs},
                       {"bytes_fp32", op.bytes_fp32},
                       {"bytes_mixed", op.bytes_mixed},
                       {"saved_bytes_fp32", op.saved_bytes_fp32},
                       {"saved_bytes_mixed", op.saved_bytes_mixed},
                       {"macs_exponent", op.macs_exponent},
                       {"bytes_exponent", op.bytes_exponent}});
}

} // namespace

double forward_macs(const ModelDescription& model) {
  double macs = 0;
  for (const Operator& op : model.operators) {
    macs += op.count * op.macs;
  }
  return macs;
}

ModelDescription rescaled(ModelDescription model, int input_size) {
  const double ratio = static_cast<double>(input_size) / model.input_size;
  for (Operator& op : model.operators) {
    op.macs *= std::pow(ratio, op.macs_exponent);
    const double growth = std::pow(ratio, op.bytes_exponent);
    op.bytes_fp32 *= growth;
    op.bytes_mixed *= growth;
    op.saved_bytes_fp32 *= growth;
    op.saved_bytes_mixed *= growth;
  }
  model.input_size = input_size;
  return model;
}

ModelDescription read_model(const JsonView& json) {
  ModelDescription model{.name = json["name"].text(),
                         .source = json.text_or_empty("source"),
                         .input_size = json["input_size"].integer(1, max_input_size),
                         .min_input_size = static_cast<int>(
                             std::min<double>(json.number_or("min_input_size", 1), max_input_size)),
                         .parameters = json["parameters"].positive(),
                         .optimizer = json["optimizer"].name<Optimizer>(),
                         .batch_per_gpu = json["batch_per_gpu"].integer(1, max_batch),
                         .max_global_batch = json["max_global_batch"].integer(1),
                         .operators = json.list("operators", read_operator)};
  if (model.operators.empty()) {
    json.fail("the field 'operators' must list the model's operators");
  }
  return model;
}

Json to_json(const ModelDescription& model) {
  return Json::object({{"name", model.name},
                       {"source", model.source},
                       {"input_size", model.input_size},
                       {"min_input_size", model.min_input_size},
                       {"parameters", model.parameters},
                       {"optimizer", model.optimizer},
                       {"batch_per_gpu", model.batch_per_gpu},
                       {"max_global_batch", model.max_global_batch},
                       {"operators", Json::array(model.operators, operator_json)}});
}

} // namespace advisor
