#include "advisor/output/flags.hpp"

#include "advisor/workload/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

std::string key_in(const std::string& setting) { return setting.substr(0, setting.find('=')); }

std::vector<std::string> arguments_for(const std::string& setting) {
  const std::string key = key_in(setting);
  if (key == setting) {
    return {flag_of(key)};
  }
  const std::string value = setting.substr(key.size() + 1);
  for (const Alias& alias : aliases) {
    if (alias.of == key && alias.value == value) {
      return {flag_of(alias.key)};
    }
  }
  const bool is_switch = std::ranges::any_of(recipe_fields(), [&](const RecipeField& field) {
    return field.is_switch && flag_of(field.key) == flag_of(key);
  });
  return is_switch ? std::vector{flag_of(value == "false" ? "no-" + key : key)}
                   : std::vector{flag_of(key), value};
}

std::string for_a_shell(const std::string& setting) {
  std::vector<std::string> words = arguments_for(setting);
  if (words.size() == 1) {
    return words.front();
  }
  if (const std::string key = key_in(setting); key.ends_with("-cmd")) { // it may hold a secret
    std::string variable = replaced(key, "-", "_");
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char c) { return std::toupper(c); });
    return fmt::format("{} \"${}\"", words.front(), variable);
  }
  const std::string& value = words.back();
  const bool is_plain = !value.empty() && std::ranges::all_of(value, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_.,=/:+%").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return words.front() + (value.starts_with('-') ? "=" : " ") +
         (is_plain ? value : shell_quoted(printable(value)));
}

} // namespace

std::string flag_of(std::string_view key) { return "--" + replaced(std::string(key), "_", "-"); }

std::vector<std::string> flags_for(const std::vector<std::string>& settings) {
  std::vector<std::string> arguments;
  for (const std::string& setting : settings) {
    std::ranges::move(arguments_for(setting), std::back_inserter(arguments));
  }
  return arguments;
}

std::string command_text(std::string_view command, std::vector<std::string> settings,
                         const std::vector<std::string>& changes, std::size_t indent) {
  constexpr std::size_t width = 98; // with room for the backslash
  std::erase_if(settings, [&](const std::string& setting) {
    const std::string key = key_in(setting);
    return std::ranges::count(changes, key.starts_with("no-") ? key.substr(3) : key, key_in) > 0;
  });
  settings.insert(settings.end(), changes.begin(), changes.end());
  std::string text;
  std::string line = fmt::format("{:{}}advisor {}", "", indent, command);
  for (const std::string& setting : settings) {
    const std::string words = for_a_shell(setting);
    if (line.size() + 1 + words.size() > width) {
      text += line + " \\\n";
      line.assign(indent + 1, ' ');
    }
    line += " " + words;
  }
  return text + line + "\n";
}

} // namespace advisor
