#include "command_line.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

// A value of ours may name a variable, which the shell must fill in.
std::string value_as_word(const JsonView& value) {
  const std::string json = value.dump();
  if (!json.starts_with('"')) {
    return shell_word(json);
  }
  const std::string text = value.text();
  const std::size_t variable = text.rfind("$ADVISOR_");
  return variable == std::string::npos
             ? shell_word(text)
             : fmt::format(R"({}"{}")", shell_word(text.substr(0, variable)),
                           text.substr(variable));
}

// Empty where the entry only takes its key out.
std::string as_argument(Dialect dialect, const Entry& entry) {
  if (dialect == Dialect::script) {
    return shell_word(entry.key) + (entry.json.empty() ? "" : " " + entry.json);
  }
  const JsonView value = JsonView::parse(entry.json, "a setting");
  if (value.is_null()) {
    return "";
  }
  if (dialect != Dialect::trl && dialect != Dialect::transformers) {
    // OmegaConf and Ultralytics read Python's spelling.
    return entry.key + "=" +
           (entry.json == "true"    ? "True"
            : entry.json == "false" ? "False"
                                    : value_as_word(value));
  }
  if (const std::size_t dot = entry.key.find('.'); dot != std::string::npos) {
    return fmt::format(
        "--{} {}", entry.key.substr(0, dot),
        shell_quoted(fmt::format(R"({{"{}":{}}})", entry.key.substr(dot + 1), entry.json)));
  }
  std::string argument = "--" + entry.key;
  for (const JsonView& item : value.is_list() ? value.items() : std::vector{value}) {
    argument += " " + value_as_word(item);
  }
  return argument;
}

} // namespace

Dialect dialect_of(const std::string& script, const JobSource& source) {
  const std::vector<Start> starts = trainers_in(script);
  if (starts.size() != 1) {
    return Dialect::script;
  }
  const Start& start = starts.front();
  const auto has = [&](const char* pattern) {
    return std::ranges::any_of(start.arguments, [&](std::string_view word) {
      return matches_pattern(pattern, std::string(word));
    });
  };
  if (start.starter == Starter::trl || has("trl.scripts.*")) {
    return Dialect::trl;
  }
  if (start.starter == Starter::torchtune) {
    return Dialect::torchtune;
  }
  if (start.starter == Starter::ultralytics) {
    return Dialect::ultralytics;
  }
  if (start.starter == Starter::llamafactory && has("*.y*ml")) {
    return script.find("USE_V1=1") != std::string::npos ? Dialect::llamafactory_v1
                                                        : Dialect::llamafactory;
  }
  // Scripts with a loop of their own borrow the first of these flags, but not the second.
  const bool was_seen = !source.options.empty();
  return (was_seen ? source.options.contains("--per_device_train_batch_size") &&
                         source.options.contains("--dataloader_num_workers") &&
                         source.options.contains("--torch_compile")
                   : has("--per_device_train_batch_size*") && has("--do_train*"))
             ? Dialect::transformers
             : Dialect::script;
}

std::optional<std::string> value_in(const std::string& script, std::string_view key) {
  std::optional<std::string> value;
  for (const Start& start : trainers_in(script)) {
    for (const Argument& argument : arguments_of(start)) {
      value = fold(argument.key) == fold(key) ? argument.value.value_or("$") : value;
    }
  }
  return value;
}

std::string with_entries(const std::string& script, Dialect dialect, const Entries& entries,
                         bool adds) {
  std::vector<ScriptEdit> edits;
  for (const Start& start : trainers_in(script)) {
    const std::vector<Argument> arguments =
        arguments_of(start, dialect == Dialect::trl || dialect == Dialect::transformers);
    std::vector<ScriptEdit> added;
    for (const Entry& entry : entries) {
      std::string text = adds ? as_argument(dialect, entry) : "";
      for (const Argument& argument : arguments) {
        if (fold(argument.key) == fold(entry.key)) {
          edits.push_back({argument.whole, std::exchange(text, "")});
        }
      }
      if (!text.empty()) {
        added.push_back({end_of_arguments(start), " " + text});
      }
    }
    std::ranges::move(added, std::back_inserter(edits));
  }
  return edited(script, edits);
}

std::string with_arguments(const std::string& script, std::string_view arguments) {
  std::vector<ScriptEdit> edits;
  for (const Start& start : trainers_in(script)) {
    edits.push_back({end_of_arguments(start), " " + std::string(arguments)});
  }
  return edited(script, edits);
}

std::string with_path_replaced(const std::string& script, std::string_view with,
                               const PathMatch& rest_of) {
  std::vector<ScriptEdit> edits;
  for (const ShellWords& words : commands_in(script)) {
    std::string flag;
    for (const std::string_view word : words) {
      const std::string text = literal_of(word).value_or("");
      const std::size_t value = text.find('=') + 1; // the whole, without one
      const std::string before =
          std::exchange(flag, text.starts_with('-') && value == 0 ? text : "");
      if (const auto rest =
              rest_of(value > 0 ? text.substr(0, value - 1) : before, text.substr(value))) {
        edits.push_back({word, (value > 0 ? shell_word(text.substr(0, value)) : "") +
                                   std::string(with) + (rest->empty() ? "" : shell_word(*rest))});
      }
    }
  }
  return edited(script, edits);
}

} // namespace advisor
