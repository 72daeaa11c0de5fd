#include "advisor/workload/model.hpp"

#include "advisor/base/units.hpp"
#include "advisor/workload/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/core.h>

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
          .bytes_exponent = json.number_or("bytes_exponent", 0),
          .causal = json.flag_or_false("causal"),
          .in_block = json.flag_or_false("in_block"),
          .block_input_bytes = json.number_or("block_input_bytes", 0)};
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
                       {"bytes_exponent", op.bytes_exponent},
                       {"causal", op.causal},
                       {"in_block", op.in_block},
                       {"block_input_bytes", op.block_input_bytes}});
}

std::map<std::string, double> uncosted_shares(const ModelDescription& model) {
  std::map<std::string, double> shares;
  double all = 0;
  for (const Operator& op : model.operators) {
    all += op.count * op.bytes_fp32;
    if (op.kind == OperatorKind::other && !op.name.empty()) {
      shares[op.name] += op.count * op.bytes_fp32;
    }
  }
  for (auto& [name, share] : shares) {
    share /= std::max(all, 1.0);
  }
  return shares;
}

// Under autocast the softmax widens the scores, and they are narrowed again for the second product.
void add_plain_attention(const Operator& fused, bool dropout, std::vector<Operator>& operators) {
  const double scores = fused.macs / 2 / summed_length(fused);
  const auto add = [&](OperatorKind kind, double fp32, double mixed, double saved_fp32,
                       double saved_mixed) -> Operator& {
    return operators.emplace_back(Operator{.kind = kind,
                                           .name = "plain attention",
                                           .count = fused.count,
                                           .bytes_fp32 = fp32 * scores,
                                           .bytes_mixed = mixed * scores,
                                           .saved_bytes_fp32 = saved_fp32 * scores,
                                           .saved_bytes_mixed = saved_mixed * scores,
                                           .in_block = fused.in_block});
  };
  for (const bool second : {false, true}) {
    Operator& product = add(OperatorKind::batched_matmul, 4, 2, 0, 0);
    product.macs = fused.macs / 2;
    product.bytes_fp32 += fused.bytes_fp32 / 2;
    product.bytes_mixed += fused.bytes_mixed / 2;
    product.weight_shape = fused.weight_shape;
    if (second) {
      std::ranges::reverse(product.weight_shape);
      product.saved_bytes_fp32 = fused.saved_bytes_fp32;
      product.saved_bytes_mixed = fused.saved_bytes_mixed;
    }
  }
  add(OperatorKind::activation, 8, 4, 0, 0); // the scale
  add(OperatorKind::softmax, 8, 6, 4, 4);
  add(OperatorKind::cast, 0, 6, 0, 2);
  if (dropout) {
    add(OperatorKind::activation, 8, 4, 0, 0); // text has a mask too
    add(OperatorKind::activation, 9, 9, 5, 1);
  }
}

} // namespace

double forward_macs(const ModelDescription& model) {
  double macs = 0;
  for (const Operator& op : model.operators) {
    macs += op.count * op.macs;
  }
  return macs;
}

double summed_length(const Operator& op) {
  double length = 1;
  for (std::size_t i = 1; i < op.weight_shape.size(); ++i) {
    length *= static_cast<double>(op.weight_shape[i]);
  }
  return std::max(length, 1.0);
}

ModelDescription rescaled(ModelDescription model, int input_size) {
  if (input_size == model.input_size) {
    return model;
  }
  if (model.fixed_input_size) {
    throw InputError(fmt::format("{} is described at an input size of {} only. Leave out "
                                 "--input-size, or describe it at the size that you want.",
                                 model.name, model.input_size));
  }
  if (input_size < model.min_input_size) {
    throw InputError(
        fmt::format("{} cannot take an input size of {}. Give --input-size {} or more.", model.name,
                    input_size, model.min_input_size));
  }
  const double ratio = static_cast<double>(input_size) / model.input_size;
  const double positions =
      std::round(model.position_parameters * (model.input == InputKind::image ? ratio : 1) * ratio);
  model.parameters += positions - std::exchange(model.position_parameters, positions);
  for (Operator& op : model.operators) {
    op.macs *= std::pow(ratio, op.macs_exponent);
    const double growth = std::pow(ratio, op.bytes_exponent);
    op.bytes_fp32 *= growth;
    op.bytes_mixed *= growth;
    op.saved_bytes_fp32 *= growth;
    op.saved_bytes_mixed *= growth;
    op.block_input_bytes *= growth;
  }
  model.input_size = input_size;
  return model;
}

double uncosted_share(const ModelDescription& model) {
  double share = 0;
  for (const auto& [name, part] : uncosted_shares(model)) {
    share += part;
  }
  return share;
}

std::string uncosted_warning(const ModelDescription& model) {
  std::vector<std::string> parts;
  for (const auto& [name, share] : uncosted_shares(model)) {
    parts.push_back(fmt::format("{} ({:.2g}%)", name, std::min(100 * share, 99.0)));
  }
  return parts.empty()
             ? ""
             : fmt::format("these operators have no cost model, and are charged for their "
                           "share of the model's memory traffic: {}. They may take longer; "
                           "a trace would tell.",
                           join(parts, ", "));
}

ModelDescription as_trained(ModelDescription model, const Training& training) {
  if (training.attention == Attention::fused) {
    return model;
  }
  const bool dropout = model.input == InputKind::text &&
                       std::ranges::any_of(model.operators, [](const Operator& op) {
                         return op.name == "native_dropout";
                       });
  // The others keep their places, by which a GPU probe knows them.
  std::vector<Operator> added;
  for (Operator& op : model.operators) {
    if (op.kind == OperatorKind::attention) {
      add_plain_attention(op, dropout, added);
      op = added.back();
      added.pop_back();
    }
  }
  model.operators.insert(model.operators.end(), added.begin(), added.end());
  return model;
}

ModelDescription with_usual_recipe(ModelDescription model) {
  constexpr double activation_budget = 10 * gib; // what a 16 GB card has to spare
  constexpr double tokens_an_update = 1 << 20;
  double saved = 0;
  bool batch_norm = false;
  bool layer_norm = false;
  for (const Operator& op : model.operators) {
    saved += op.count * op.saved_bytes_mixed;
    batch_norm = batch_norm || op.kind == OperatorKind::batch_norm;
    layer_norm = layer_norm || op.kind == OperatorKind::layer_norm;
  }
  const bool image = model.input == InputKind::image;
  model.optimizer = image && (batch_norm || !layer_norm) ? Optimizer::sgd : Optimizer::adam;
  const double fitting =
      std::clamp(activation_budget / std::max(saved, 1.0), 1.0, image ? 128. : 32.);
  model.batch_per_gpu = static_cast<int>(std::bit_floor(static_cast<unsigned>(fitting)));
  model.max_global_batch =
      model.input == InputKind::text
          ? static_cast<int>(std::clamp(tokens_an_update / model.input_size, 32.0, 1024.0))
          : 1024;
  return model;
}

ModelDescription read_model(const JsonView& json) {
  const auto input = json.find("input");
  ModelDescription model{
      .name = json.text_or_empty("name"),
      .source = json.text_or_empty("source"),
      .input = input ? input->name<InputKind>() : InputKind::image,
      .input_size = json["input_size"].integer(1, max_input_size),
      .min_input_size =
          json.optional("min_input_size",
                        [](const JsonView& size) { return size.integer(1, max_input_size); })
              .value_or(1),
      .fixed_input_size = json.flag_or_false("fixed_input_size"),
      .parameters = json["parameters"].positive(),
      .position_parameters = json.number_or("position_parameters", 0),
      .frozen_parameters = json.number_or("frozen_parameters", 0),
      .saved_in =
          json.optional("saved_in", [](const JsonView& name) { return name.name<Precision>(); }),
      .warnings = json.texts("warnings"),
      .operators = json.list("operators", read_operator)};
  json.optional_number("macs").reset(); // only checked: it is summed again from the operators
  if (model.operators.empty()) {
    json.fail("the field 'operators' must list the model's operators");
  }
  if (std::max(model.position_parameters, model.frozen_parameters) > model.parameters) {
    json.fail("'position_parameters' and 'frozen_parameters' must be part of 'parameters'");
  }
  if (!json.find("optimizer") && !json.find("batch_per_gpu") && !json.find("max_global_batch")) {
    return with_usual_recipe(std::move(model));
  }
  model.optimizer = json["optimizer"].name<Optimizer>();
  model.batch_per_gpu = json["batch_per_gpu"].integer(1, max_batch);
  model.max_global_batch = json["max_global_batch"].integer(1);
  return model;
}

Json to_json(const ModelDescription& model) {
  return Json::object({{"name", model.name},
                       {"source", model.source},
                       {"input", model.input},
                       {"input_size", model.input_size},
                       {"min_input_size", model.min_input_size},
                       {"fixed_input_size", model.fixed_input_size},
                       {"parameters", model.parameters},
                       {"position_parameters", model.position_parameters},
                       {"frozen_parameters", model.frozen_parameters},
                       {"saved_in", model.saved_in},
                       {"macs", forward_macs(model)},
                       {"optimizer", model.optimizer},
                       {"batch_per_gpu", model.batch_per_gpu},
                       {"max_global_batch", model.max_global_batch},
                       {"warnings", model.warnings},
                       {"operators", Json::array(model.operators, operator_json)}});
}

} // namespace advisor
