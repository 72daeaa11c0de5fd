// A PyTorch model, traced in the user's interpreter.

#include "../routes.hpp"
#include "advisor/base/clock.hpp"
#include "advisor/base/python_helper.hpp"

#include <fmt/core.h>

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
    throw InputError({"bad-model-code", {{"output", trim(child.error_tail())}}, "model"});
  }
  if (child.exit_code() != 0 || json.empty()) {
    throw Failure({"model-failed-on-meta",
                   {{"hint", interpreter_hint(child)}, {"output", last_words(child)}}});
  }
  return read_model(JsonView::parse(json, in_words({"traced-model"})));
}

} // namespace advisor
