#include "config.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/text.hpp"
#include "console.hpp"
#include "output_guard.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <set>

namespace advisor::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_bytes = 256U << 10U;
constexpr std::ptrdiff_t max_key_parts = 100;

// Either flag of a pair, once set, shuts out the other's setting.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> rivals = {
    {{"data", "dataset"},
     {"samples", "data-size"},
     {"loader", "loader-cmd"},
     {"trace", "train-cmd"}}};

struct Entry {
  std::string command; // empty at the top
  std::string key;
  std::string place;
  const toml::node* value = nullptr;
};

toml::table parse(const fs::path& file) {
  const std::string text = read_text(file, max_bytes);
  // The library limits how deep values nest, but recurses for each part of a dotted key.
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with('#') && std::ranges::count(line, '.') > max_key_parts) {
      throw InputError(fmt::format("{} has a line with over {} dots. Break it up.", file.string(),
                                   max_key_parts));
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const bool in_text = error.description().find("string") != std::string_view::npos;
    const bool in_key = error.description().find("redefine") != std::string_view::npos;
    throw InputError(fmt::format("{}, line {}: {}. {}", file.string(), error.source().begin.line,
                                 error.description(),
                                 in_key    ? "Remove one."
                                 : in_text ? "Text with a backslash needs 'single quotes'."
                                           : "Text needs quotes, as in deadline = \"48h\"."));
  }
}

void collect(const toml::table& table, const std::string& command, const fs::path& file,
             std::vector<Entry>& settings) {
  for (const auto& [name, value] : table) {
    std::string key = lower(name.str());
    key.erase(0, key.find_first_not_of('-'));
    std::ranges::replace(key, '_', '-');
    if (const toml::table* inner = value.as_table(); inner != nullptr && !inner->is_inline()) {
      collect(*inner, command.empty() ? key : fmt::format("{} {}", command, key), file, settings);
    } else if (std::ranges::any_of(settings, [&](const Entry& s) {
                 return s.command == command && s.key == key;
               })) {
      throw InputError(fmt::format("{} sets {} twice. Remove one.", file.string(), key));
    } else {
      settings.push_back({command, key,
                          fmt::format("{}, line {}", file.string(), name.source().begin.line),
                          &value});
    }
  }
}

void check_known(const Entry& setting, const std::vector<Command>& all) {
  std::vector<std::string> commands;
  std::set<std::string> keys;
  for (const Command& command : all) {
    commands.push_back(command.name);
    if (setting.command.empty() || setting.command == command.name) {
      for (const Flag& flag : flags_of(command)) {
        keys.insert(key_of(flag));
      }
    }
  }
  if (keys.empty()) {
    throw_unknown("command", setting.command, commands);
  }
  if (!keys.contains(setting.key)) {
    throw_unknown("key", setting.key, {keys.begin(), keys.end()},
                  as_worded("The keys are the flags that --help lists."));
  }
}

// A path is relative to the file, so that the job runs from any folder.
std::string located(const std::string& text, const Flag& flag, const fs::path& folder) {
  const std::string key = key_of(flag);
  std::error_code ignored;
  const bool is_path = may_name_path(flag)
                           ? fs::is_regular_file(folder / text.substr(0, text.find(':')), ignored)
                           : names_path(flag) && text != "-" &&
                                 text.find("://") == std::string::npos &&
                                 (key != "python" || text.find('/') != std::string::npos);
  if (is_path && text.starts_with("~/")) {
    return environment("HOME") + text.substr(1);
  }
  return is_path && !text.empty() ? (folder / text).string() : text;
}

std::string text_of(const toml::node& value, const std::string& key) {
  if (const auto* text = value.as_string()) {
    return text->get();
  }
  if (const auto* whole = value.as_integer()) {
    return std::to_string(whole->get());
  }
  if (const auto* number = value.as_floating_point()) {
    return fmt::format("{}", number->get());
  }
  throw InputError(fmt::format("{} takes text or a number.", key));
}

void set(const Flag& flag, const Entry& setting, const fs::path& folder) {
  const toml::node& value = *setting.value;
  bool* const* on = std::get_if<bool*>(&flag.target);
  if (const auto* preset = std::get_if<Preset>(&flag.target); on != nullptr || preset != nullptr) {
    if (!value.is_boolean()) {
      throw InputError(fmt::format("{} takes true or false, without quotes.", setting.key));
    }
    if (on != nullptr) {
      **on = value.value_or(false);
    } else if (value.value_or(false)) {
      *preset->text = preset->value;
    }
    return;
  }
  Texts texts;
  if (const toml::array* array = value.as_array()) {
    for (const toml::node& item : *array) {
      texts.push_back(located(text_of(item, setting.key), flag, folder));
    }
  } else if (const toml::table* pairs = value.as_table()) { // as in discount = { aws = "25%" }
    for (const auto& [name, item] : *pairs) {
      texts.push_back(fmt::format("{}={}", name.str(), text_of(item, setting.key)));
    }
  } else {
    texts.push_back(located(text_of(value, setting.key), flag, folder));
  }
  if (Texts* const* many = std::get_if<Texts*>(&flag.target)) {
    **many = texts;
  } else if (texts.size() == 1) {
    *std::get<Text*>(flag.target) = texts.front();
  } else {
    throw InputError(fmt::format("{} takes one value in this command. If the list is meant for "
                                 "another, put it under that one's heading, such as [recommend].",
                                 setting.key));
  }
}

bool is_set(const Flag& flag) {
  bool* const* on = std::get_if<bool*>(&flag.target);
  const auto* preset = std::get_if<Preset>(&flag.target);
  return on != nullptr       ? **on
         : preset != nullptr ? preset->text->has_value()
                             : !values_of(flag).empty();
}

bool runs_code(const Flag& flag, const std::string& value) {
  const std::string key = key_of(flag);
  return key.ends_with("-cmd") || key == "python" ||
         (may_name_path(flag) && value.find(':') != std::string::npos &&
          !lower(value).starts_with("timm:") &&
          (key == "loader" || lower(value).find(".py:") != std::string::npos));
}

void announce(const Flag& flag, const Entry& setting, bool refused) {
  for (const std::string& value : values_of(flag)) {
    if (!runs_code(flag, value)) {
      continue;
    }
    if (refused) {
      throw InputError(
          fmt::format("{} would run code, which --no-config-commands forbids. Run it "
                      "yourself with `advisor profile -o`, and name that file as profile.",
                      setting.key));
    }
    print_status(fmt::format("advisor: {} runs: {}\n", setting.place, value));
  }
}

void refuse_shared_output(const Entry& output, const std::vector<Entry>& settings) {
  const auto path_of = [](const Entry& setting) {
    return fs::path(setting.value->value_or(std::string("-"))).lexically_normal();
  };
  for (const Entry& other : settings) {
    const std::set<std::string> both = {other.command, output.command};
    if (other.key == "output" && both.size() == 2 && !both.contains("") &&
        path_of(other) == path_of(output) && path_of(output) != "-" &&
        both != std::set<std::string>{"calibrate", "profile"}) {
      throw InputError(fmt::format(
          "[{}] has the same output, so one result would replace the other. Rename one.",
          other.command));
    }
  }
}

void add_rivals(std::set<std::string>& keys) {
  for (const auto& [a, b] : rivals) {
    if (keys.contains(std::string(a)) || keys.contains(std::string(b))) {
      keys.insert({std::string(a), std::string(b)});
    }
  }
}

} // namespace

std::vector<std::pair<std::string, std::string>>
apply_config(const ConfigFlags& config, const Command& command, const std::vector<Command>& all) {
  const fs::path file = config.file.value_or("");
  const toml::table table = parse(file);
  std::vector<Entry> settings;
  collect(table, "", file, settings);
  const std::vector<Flag> flags = flags_of(command);
  std::set<std::string> taken;

  std::vector<std::pair<std::string, std::string>> places;
  for (const std::string& level : {command.name, std::string()}) {
    for (const Flag& flag : flags) { // with the other spellings of what is set
      if (is_set(flag)) {
        taken.insert(key_of(flag));
      }
    }
    add_rivals(taken);
    for (const Entry& setting : settings) {
      try {
        check_known(setting, all);
        const auto flag = std::ranges::find(flags, setting.key, key_of);
        if (setting.command == level && flag != flags.end() && (flag->common || !level.empty()) &&
            taken.insert(setting.key).second) {
          set(*flag, setting, file.parent_path());
          announce(*flag, setting, config.no_commands);
          if (setting.key == "output") {
            guard_configured_output(values_of(*flag).front(), file.parent_path(), command,
                                    !level.empty());
            refuse_shared_output(setting, settings);
          }
          if (setting.key == "save") {
            guard_configured_output(values_of(*flag).front(), file.parent_path(),
                                    {.name = "profile"}, false);
          }
          places.emplace_back("--" + setting.key, setting.place);
        }
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", setting.place, error.what()));
      }
    }
  }
  return places;
}

} // namespace advisor::cli
