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

int count_or_zero(const JsonView& json, std::string_view key) {
  return json.optional(key, [](const JsonView& count) { return count.integer(); }).value_or(0);
}

Operator read_operator(const JsonView& json) {
  Projections projections;
  for (const Projection each :
       json.list("projections", [](const JsonView& name) { return name.name<Projection>(); })) {
    projections.insert(each);
  }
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
          .block_input_bytes = json.number_or("block_input_bytes", 0),
          .projections = projections,
          .experts = count_or_zero(json, "experts"),
          .window = count_or_zero(json, "window"),
          .fusable = json.flag_or_false("fusable"),
          .widens = json.flag_or_false("widens"),
          .in_tower = json.flag_or_false("in_tower"),
          .frozen = json.flag_or_false("frozen"),
          .forward_only = json.flag_or_false("forward_only")};
}

// Only what is set, since most operators have none of it.
Json marks_json(const Operator& op) {
  std::vector<std::string> projections;
  for (const std::string_view name : spellings(Projection{})) {
    if (op.projections.meets(projections_named(name))) {
      projections.emplace_back(name);
    }
  }
  Json json = Json::object();
  const auto set_if = [&](const char* key, bool is_set, const Json& value) {
    if (is_set) {
      json.set(key, value);
    }
  };
  set_if("projections", !projections.empty(), projections);
  set_if("experts", op.experts > 0, op.experts);
  set_if("window", op.window > 0, op.window);
  set_if("fusable", op.fusable, true);
  set_if("widens", op.widens, true);
  set_if("in_tower", op.in_tower, true);
  set_if("frozen", op.frozen, true);
  set_if("forward_only", op.forward_only, true);
  return json;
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
                       {"block_input_bytes", op.block_input_bytes}})
      .merge(marks_json(op));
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
    throw InputError({"fixed-input-size",
                      {{"model", model.name}, {"input_size", model.input_size}},
                      "input-size"});
  }
  if (input_size < model.min_input_size) {
    throw InputError({"input-too-small",
                      {{"model", model.name},
                       {"input_size", input_size},
                       {"min_input_size", model.min_input_size}},
                      "input-size"});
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

std::optional<Finding> uncosted_warning(const ModelDescription& model) {
  std::vector<Finding> parts;
  for (const auto& [name, share] : uncosted_shares(model)) {
    parts.push_back({"operator-share", {{"name", name}, {"percent", std::min(100 * share, 99.0)}}});
  }
  return parts.empty()
             ? std::nullopt
             : std::optional(Finding{"uncosted-operators", {{"operators", parts}}, "model"});
}

std::uint64_t digest_of(const ModelDescription& model) {
  // Rounded, so that tracing it at a size and rescaling it to that size agree.
  std::string content =
      fmt::format("{} {:.0f} {:.0f}", name_of(model.input),
                  model.parameters - model.position_parameters, model.frozen_parameters);
  double bytes = 0;
  for (const Operator& op : model.operators) {
    // The first side of a product of activations is the input's length.
    const bool weighted = op.parameters > 0 && op.macs > 0;
    content += fmt::format(" {} {} {} {} {}", name_of(op.kind), op.name, op.count, op.groups,
                           weighted || op.kind == OperatorKind::attention ? summed_length(op) : 0);
    bytes += op.count * op.bytes_fp32;
  }
  return digest_of(fmt::format("{} {:.3g} {:.3g}", content, forward_macs(model), bytes));
}

bool has_blocks(const ModelDescription& model) {
  return std::ranges::any_of(model.operators, &Operator::in_block);
}

bool is_language_model(const ModelDescription& model) {
  return model.input == InputKind::text && std::ranges::any_of(model.operators, &Operator::causal);
}

ModelDescription with_usual_recipe(ModelDescription model) {
  constexpr double activation_budget = 10 * gib; // what a 16 GB card has to spare
  // As GPT-3 up to 2.7B parameters and Llama from 7B were trained.
  const bool large = model.parameters > 6e9;
  const double tokens_an_update = large ? 1 << 22 : 1 << 20;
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
  model.max_global_batch = model.input == InputKind::text
                               ? static_cast<int>(std::clamp(tokens_an_update / model.input_size,
                                                             32.0, large ? 2048.0 : 1024.0))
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
      .from_config = json.flag_or_false("from_config"),
      .heads = count_or_zero(json, "heads"),
      .key_value_heads = count_or_zero(json, "key_value_heads"),
      .image_tokens = count_or_zero(json, "image_tokens"),
      .needs_plain_attention = json.flag_or_false("needs_plain_attention"),
      .parameters = json["parameters"].positive(),
      .position_parameters = json.number_or("position_parameters", 0),
      .frozen_parameters = json.number_or("frozen_parameters", 0),
      .saved_in =
          json.optional("saved_in", [](const JsonView& name) { return name.name<Precision>(); }),
      .warnings = json.findings(),
      .operators = json.list("operators", read_operator)};
  json.optional_number("macs").reset(); // only checked: it is summed again from the operators
  if (model.operators.empty()) {
    json.fail({"no-operators"});
  }
  if (std::max(model.position_parameters, model.frozen_parameters) > model.parameters) {
    json.fail({"parameters-do-not-add-up"});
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
                       {"from_config", model.from_config},
                       {"heads", model.heads},
                       {"key_value_heads", model.key_value_heads},
                       {"image_tokens", model.image_tokens},
                       {"needs_plain_attention", model.needs_plain_attention},
                       {"parameters", model.parameters},
                       {"position_parameters", model.position_parameters},
                       {"frozen_parameters", model.frozen_parameters},
                       {"saved_in", model.saved_in},
                       {"macs", forward_macs(model)},
                       {"optimizer", model.optimizer},
                       {"batch_per_gpu", model.batch_per_gpu},
                       {"max_global_batch", model.max_global_batch},
                       {"warnings", model.warnings},
                       {"findings", findings_json(model.warnings)},
                       {"operators", Json::array(model.operators, operator_json)}});
}

} // namespace advisor
