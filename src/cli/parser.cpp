#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "config.hpp"
#include "console.hpp"
#include "help.hpp"
#include "output_guard.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace advisor::cli {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  CLI::Option* option = nullptr;
  if (Text* const* text = std::get_if<Text*>(&flag.target)) {
    option = app.add_option_function<std::string>(
        flag.names, [target = *text](const std::string& value) { *target = value; }, flag.help);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)->trigger_on_parse();
  } else if (const auto* preset = std::get_if<Preset>(&flag.target)) { // the last one given wins
    option = app.add_flag_callback(
                    flag.names, [set = *preset] { *set.text = set.value; }, flag.help)
                 ->trigger_on_parse();
  } else if (Texts* const* texts = std::get_if<Texts*>(&flag.target)) {
    option = app.add_option(flag.names, **texts, flag.help);
  } else {
    option = app.add_flag(flag.names, *std::get<bool*>(flag.target), flag.help);
  }
  option->type_name(flag.value);
}

CLI::App* add_command(CLI::App& root, const Command& command, ConfigFlags& config) {
  CLI::App* app = &root;
  for (const std::string& word : split(command.name, ' ')) {
    const auto known = app->get_subcommands([&](CLI::App* sub) { return sub->get_name() == word; });
    app = known.empty() ? app->add_subcommand(word) : known.front();
  }
  for (const Flag& flag : flags_of(command)) {
    add_flag(*app, flag);
  }
  add_flag(*app, config_flag(&config.file));
  add_flag(*app, no_commands_flag(&config.no_commands));
  return app;
}

// Of the command that the arguments got as far as.
std::string help_for(const CLI::App& root, const std::vector<Command>& commands) {
  std::vector<std::string> words;
  for (const CLI::App* app = &root; !app->get_subcommands().empty();) {
    app = app->get_subcommands().front();
    words.push_back(app->get_name());
  }
  const std::string name = join(words, " ");
  const auto found = std::ranges::find(commands, name, &Command::name);
  return found != commands.end() ? command_help(*found) : overview_help(commands, name);
}

void refuse_extras(const std::vector<std::string>& extras, const Command& command) {
  if (extras.empty()) {
    return;
  }
  std::vector<std::string> known = {"--config", "--no-config-commands"};
  for (const Flag& flag : flags_of(command)) {
    known.push_back(split(flag.names, ',').back());
  }
  const std::string& extra = extras.front();
  throw_unknown(extra.starts_with('-') ? "flag" : "argument", extra.substr(0, extra.find('=')),
                known, as_worded(fmt::format("See `advisor {} --help`.", command.name)));
}

Exit run_configured(const Command& command, const ConfigFlags& config,
                    const std::vector<Command>& all) {
  const auto places = config.file ? apply_config(config, command, all)
                                  : std::vector<std::pair<std::string, std::string>>();
  try {
    guard_output(command, config.file);
    return command.run();
  } catch (const InputError& error) {
    // The user never typed the flag that the message names.
    const std::string& field = error.finding().field;
    for (const auto& [flag, place] : places) {
      if (!field.empty() && fold(field) == fold(flag)) {
        throw InputError(fmt::format("{}: {}", place, error.what()));
      }
    }
    throw;
  }
}

// The words after "--" are a training command. Each stays one word, unless it is the only one.
std::string shell_text_of(std::span<char* const> words) {
  if (words.size() == 1) {
    return words.front();
  }
  std::vector<std::string> quoted;
  if (!words.empty() && std::string_view(words.front()).find('=') != std::string_view::npos) {
    quoted.emplace_back("env"); // quoted, it would be no assignment
  }
  std::ranges::transform(words, std::back_inserter(quoted), shell_quoted);
  return join(quoted, " ");
}

// Of the command that the arguments name, or null.
Text* train_command_of(const std::vector<Command>& commands, std::span<char* const> arguments) {
  for (const Command& command : commands) {
    for (const Flag& flag : flags_of(command)) {
      if (arguments.size() > 1 && command.name == arguments[1] && key_of(flag) == "train-cmd") {
        return std::get<Text*>(flag.target);
      }
    }
  }
  return nullptr;
}

} // namespace

Exit run_command_line(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App root("", "advisor");
  root.set_version_flag("--version", "advisor " ADVISOR_VERSION);
  root.allow_extras(); // so that we can suggest what was meant
  root.require_subcommand(0, 1);
  ConfigFlags config;
  std::vector<CLI::App*> apps;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    apps.push_back(add_command(root, command, config));
    names.push_back(command.name);
  }
  const std::span<char* const> arguments(argv, static_cast<std::size_t>(argc));
  Text* const train_command = train_command_of(commands, arguments);
  const auto dashes = train_command != nullptr
                          ? std::ranges::find(arguments, std::string_view("--"))
                          : arguments.end();
  try {
    root.parse(static_cast<int>(dashes - arguments.begin()), argv);
  } catch (const CLI::CallForHelp&) {
    print_result(std::nullopt, help_for(root, commands));
    return Exit::done;
  } catch (const CLI::Success& request) {
    root.exit(request);
    return Exit::done;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}. See --help.", error.what()));
  }
  if (dashes != arguments.end()) {
    if (*train_command) {
      throw InputError("--train-cmd and -- both give the training command. Give one of them.");
    }
    *train_command = shell_text_of({dashes + 1, arguments.end()});
  }
  const std::vector<std::string> extras = root.remaining(true);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (apps[i]->parsed()) {
      refuse_extras(extras, commands[i]);
      return run_configured(commands[i], config, commands);
    }
  }
  if (extras == std::vector<std::string>{"help"}) {
    print_result(std::nullopt, help_for(root, commands));
    return Exit::done;
  }
  if (extras.empty()) {
    throw InputError(fmt::format("name a command: {}. See --help.", join(names, ", ")));
  }
  throw_unknown("command", extras.front(), names);
}

} // namespace advisor::cli
