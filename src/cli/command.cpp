#include "command.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace advisor::cli {

std::vector<std::string> items_of(const Texts& lists, std::string_view flag) {
  std::vector<std::string> items = split(join(lists, ","), ',');
  if (items.empty() && !lists.empty()) {
    throw InputError(fmt::format("{} is empty. Name something, or leave the flag out.", flag));
  }
  return items;
}

std::string key_of(const Flag& flag) {
  const std::string name = split(flag.names, ',').back();
  return name.substr(name.find_first_not_of('-'));
}

Texts values_of(const Flag& flag) {
  if (Text* const* text = std::get_if<Text*>(&flag.target)) {
    return **text ? Texts{(*text)->value_or("")} : Texts();
  }
  Texts* const* texts = std::get_if<Texts*>(&flag.target);
  return texts != nullptr ? **texts : Texts();
}

Texts settings_of(const std::vector<FlagGroup>& groups) {
  Texts settings;
  std::set<const Text*> texts; // an alias shares that of the flag before it
  for (const Flag& flag : flags_of({.groups = groups})) {
    for (const std::string& value : values_of(flag)) {
      settings.push_back(key_of(flag) + "=" + value);
    }
    Text* const* text = std::get_if<Text*>(&flag.target);
    texts.insert(text != nullptr ? *text : nullptr);
    bool* const* on = std::get_if<bool*>(&flag.target);
    const auto* preset = std::get_if<Preset>(&flag.target);
    if ((on != nullptr && **on) ||
        (preset != nullptr && *preset->text == preset->value && !texts.contains(preset->text))) {
      settings.push_back(key_of(flag));
    }
  }
  return settings;
}

bool names_path(const Flag& flag) {
  constexpr std::array paths = {"FILE", "PATH", "PLAN", "PLAN...", "OLD", "NEW"};
  return std::ranges::count(paths, flag.value) > 0;
}

bool may_name_path(const Flag& flag) {
  return flag.names == "--model" || flag.names == "--loader" || flag.names == "--tokenizer";
}

Flag config_flag(Text* target) {
  return {"--config", "FILE", "A TOML file of flags; those given here win", target};
}

Flag no_commands_flag(bool* target) {
  return {"--no-config-commands", "", "Refuse a --config that would run a program or Python code",
          target};
}

std::vector<Command> all_commands() {
  return {recommend_command(),    predict_command(),        profile_command(),
          calibrate_command(),    diagnose_command(),       report_command(),
          diff_command(),         export_command(),         models_command(),
          catalog_list_command(), catalog_update_command(), doctor_command(),
          completion_command(),   manual_command()};
}

std::vector<Flag> flags_of(const Command& command) {
  std::vector<Flag> flags;
  for (const FlagGroup& group : command.groups) {
    flags.insert(flags.end(), group.flags.begin(), group.flags.end());
  }
  return flags;
}

} // namespace advisor::cli
