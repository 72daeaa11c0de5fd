// A PyTorch model, traced in the user's interpreter.

#include "../routes.hpp"
#include "advisor/base/clock.hpp"
#include "advisor/base/python_helper.hpp"

#include <algorithm>

namespace advisor {

ModelDescription import_traced(const std::string& source, const std::string& name,
                               const ImportOptions& options) {
  ChildProcess child(
      helper_command(options.python, "trace_model.py",
                     {source, name, std::to_string(options.input_size.value_or(0))}));
  std::string json;
  const TimeUp time_up = after_seconds(options.time_limit_s);
  while (!child.exit_code()) {
    if (time_up()) {
      throw Failure({"tracing-timed-out",
                     {{"time_limit_s", options.time_limit_s}, {"output", last_words(child)}}});
    }
    json += join(child.read_lines(1), "");
  }
  if (child.exit_code() == helper_bad_usage) {
    const std::string output(trim(child.error_tail()));
    throw InputError(source == "transformers"
                         ? as_worded(output.substr(output.rfind('\n') + 1))
                         : Finding{"bad-model-code", {{"output", output}}, "model"});
  }
  if (child.exit_code() != 0 || json.empty()) {
    throw Failure({"model-failed-on-meta",
                   {{"hint", interpreter_hint(child)}, {"output", last_words(child)}}});
  }
  return read_model(JsonView::parse(json, in_words({"traced-model"})));
}

ModelDescription import_traced_config(std::string_view text, const JsonView& config,
                                      const ImportOptions& options) {
  const MemoryFile copy(text); // one from the hub is in no file, and too long for an argument
  ModelDescription model;
  try {
    model = import_traced("transformers", copy.path(), options);
  } catch (const InputError& error) {
    config.fail({"untraced-model-type",
                 {{"type", config["model_type"].text()}, {"cause", error.finding()}}});
  }
  read_weight_format(config, model);
  if (options.images != 0 && std::ranges::any_of(model.operators, &Operator::in_tower)) {
    if (options.images) {
      throw InputError({"images-without-tower", {{"name", config["model_type"].text()}}, "images"});
    }
    model.warnings.push_back({"tower-not-traced", {}, "images"});
  }
  return model;
}

} // namespace advisor
