#include "help.hpp"

#include "advisor/base/text.hpp"
#include "advisor/output/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace advisor::cli {
namespace {

constexpr std::size_t flag_column = 32;
constexpr std::size_t command_column = 18;

// A heading, and the first command that stands under it.
constexpr auto chapters =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Plan a job", "recommend"},
                                                                  {"Measure a job", "profile"},
                                                                  {"Use a saved plan", "report"},
                                                                  {"Look things up", "models"},
                                                                  {"Set up", "doctor"}});

constexpr auto first_examples = std::to_array<const char*>(
    {"recommend --deadline 24h -- python train.py --data photos/ --batch-size 128",
     "recommend --train-config qlora.yml --budget 50",
     "recommend --model resnet50 --dataset imagenet-1k --epochs 90 --deadline 48h -o plan.json",
     "export plan.json --to skypilot -o task.yaml", "diagnose --pid 4242"});

std::string entry(const std::string& name, std::string_view text, std::size_t column) {
  const std::string lead = "  " + name;
  return lead.size() + 2 <= column ? paragraph(text, fmt::format("{:<{}}", lead, column))
                                   : lead + "\n" + paragraph(text, std::string(column, ' '));
}

// A long one breaks before a flag, as a shell would take it.
std::string examples_text(const std::vector<std::string>& examples) {
  std::string text = "Examples:\n";
  for (const std::string& example : examples) {
    std::string rest = "  advisor " + example;
    while (rest.size() > terminal_columns) {
      const std::size_t end = rest.rfind(" -", terminal_columns - 2);
      if (end == std::string::npos || end < command_column) {
        break;
      }
      text += rest.substr(0, end) + " \\\n";
      rest.replace(0, end, "   ");
    }
    text += rest + "\n";
  }
  return text;
}

bool is_argument(const Flag& flag) { return !flag.names.starts_with('-'); }

bool turns_off(const Flag& flag) {
  const auto* preset = std::get_if<Preset>(&flag.target);
  return preset != nullptr && preset->value == "false";
}

std::string name_and_value(const Flag& flag, const FlagGroup& group) {
  if (is_argument(flag)) {
    return flag.value;
  }
  std::vector<std::string> names = split(flag.names, ',');
  if (const auto off = std::ranges::find(group.flags, "no-" + key_of(flag), key_of);
      off != group.flags.end() && turns_off(*off)) {
    names.push_back(off->names);
  }
  const bool repeats = std::holds_alternative<Texts*>(flag.target) && flag.value != "LIST";
  return join(names, ", ") + (flag.value.empty() ? "" : " " + flag.value) + (repeats ? "..." : "");
}

// A switch shares its entry with the one that turns it off.
std::string group_text(const FlagGroup& group) {
  std::string text;
  for (const Flag& flag : group.flags) {
    text += turns_off(flag) ? "" : entry(name_and_value(flag, group), flag.help, flag_column);
  }
  return text.empty() ? "" : fmt::format("\n{}:\n{}", group.title, text);
}

std::vector<FlagGroup> groups_in_order(const Command& command) {
  std::vector<FlagGroup> groups = command.groups;
  std::ranges::stable_partition(groups, [](const FlagGroup& group) { return !group.is_of_job; });
  FlagGroup common{"Common flags", {}};
  for (const std::string& key : command.common) {
    for (FlagGroup& group : groups) {
      if (const auto found = std::ranges::find(group.flags, key, key_of);
          found != group.flags.end()) {
        common.flags.push_back(*found);
        group.flags.erase(found);
      }
    }
  }
  groups.insert(groups.begin(), common);
  groups.push_back(
      {"Every command",
       {config_flag(nullptr), no_commands_flag(nullptr), {"-h,--help", "", "Print this help"}}});
  return groups;
}

std::string usage_of(const Command& command) {
  std::string arguments;
  std::string training;
  for (const Flag& flag : flags_of(command)) {
    arguments += is_argument(flag) ? " " + flag.value : "";
    training += key_of(flag) == "train-cmd" ? " [-- TRAINING COMMAND]" : "";
  }
  return fmt::format("Usage: advisor {}{} [FLAGS]{}\n", command.name, arguments, training);
}

} // namespace

std::string command_help(const Command& command) {
  std::string text = fmt::format("{}.\n\n{}\n{}", command.summary, examples_text(command.examples),
                                 usage_of(command));
  for (const FlagGroup& group : groups_in_order(command)) {
    text += group_text(group);
  }
  return text;
}

std::string overview_help(const std::vector<Command>& commands, std::string_view first_word) {
  const bool is_whole = first_word.empty();
  const std::string prefix = is_whole ? "" : fmt::format("{} ", first_word);
  std::vector<std::string> examples;
  std::string list = is_whole ? "" : "\nCommands:\n";
  for (const Command& command : commands) {
    if (command.name.starts_with(prefix)) {
      const auto* chapter =
          std::ranges::find(chapters, command.name, [](const auto& each) { return each.second; });
      list += is_whole && chapter != chapters.end() ? fmt::format("\n{}:\n", chapter->first) : "";
      list += entry(command.name, command.summary, command_column);
      examples.push_back(command.examples.front());
    }
  }
  if (is_whole) {
    examples.assign(first_examples.begin(), first_examples.end());
  }
  return fmt::format(
      "{}{}\nUsage: advisor {}COMMAND [FLAGS]\n{}\n`advisor {}COMMAND --help` lists a command's "
      "flags.{}\n",
      is_whole ? "Finds the cheapest cloud configuration on which a training job meets its "
                 "target.\n\n"
               : "",
      examples_text(examples), prefix, list, prefix,
      is_whole ? " `advisor --version` prints the version." : "");
}

} // namespace advisor::cli
