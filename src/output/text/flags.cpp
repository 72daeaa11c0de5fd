#include "advisor/output/flags.hpp"

#include "advisor/base/shell_words.hpp"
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
  return words.front() + (value.starts_with('-') ? "=" : " ") + shell_word(printable(value));
}

// It errs towards hiding: any name that hints at one, any address, and any long run of letters and
// digits. A tokenizer and a count of tokens are no secrets.
bool may_be_secret(const std::string& word) {
  constexpr auto hints = std::to_array<std::string_view>(
      {"token", "key", "secret", "passw", "pwd", "auth", "cred", "://"});
  constexpr int longest_name = 19;
  const std::string text = replaced(replaced(lower(word), "tokenizer", ""), "tokens", "");
  int run = 0;
  return text == "-p" ||
         std::ranges::any_of(
             hints, [&](std::string_view hint) { return text.find(hint) != std::string::npos; }) ||
         std::ranges::any_of(text, [&](unsigned char c) {
           run = std::isalnum(c) != 0 ? run + 1 : 0;
           return run > longest_name;
         });
}

// As they would follow "--"; none if they cannot be shown so.
std::vector<std::string> words_to_show(const std::string& command) {
  std::vector<std::string> words = split(command, ' ');
  for (std::string& word : words) {
    if (word.size() > 2 && word.starts_with('\'') && word.ends_with('\'')) {
      word = word.substr(1, word.size() - 2);
    }
    const bool sets_variable = !word.starts_with('-') && word.find('=') != std::string::npos &&
                               std::isupper(static_cast<unsigned char>(word.front())) != 0;
    if (shell_word(word) != word || sets_variable || may_be_secret(word)) {
      return {};
    }
  }
  return words;
}

std::vector<std::string> changed_words(std::vector<std::string> settings,
                                       const std::vector<std::string>& changes) {
  std::erase_if(settings, [&](const std::string& setting) {
    const std::string key = key_in(setting);
    return std::ranges::count(changes, key.starts_with("no-") ? key.substr(3) : key, key_in) > 0;
  });
  settings.insert(settings.end(), changes.begin(), changes.end());
  std::ranges::transform(settings, settings.begin(), for_a_shell);
  return settings;
}

// No line breaks inside one of the `parts`.
std::string wrapped_command(std::string_view command, const std::vector<std::string>& parts,
                            std::size_t indent) {
  constexpr std::size_t width = 100;
  std::string text;
  std::string line = fmt::format("{:{}}advisor {}", "", indent, command);
  for (const std::string& part : parts) {
    const std::size_t backslash = &part == &parts.back() ? 0 : 2;
    if (line.size() + 1 + part.size() + backslash > width) {
      text += line + " \\\n";
      line.assign(indent + 1, ' ');
    }
    line += " " + part;
  }
  return text + line + "\n";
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

std::vector<std::string> without_keys(std::vector<std::string> settings,
                                      const std::vector<std::string>& keys) {
  std::erase_if(settings, [&](const std::string& setting) {
    return std::ranges::count(keys, key_in(setting)) > 0;
  });
  return settings;
}

std::string command_text(std::string_view command, std::vector<std::string> settings,
                         const std::vector<std::string>& changes, std::size_t indent) {
  return wrapped_command(command, changed_words(std::move(settings), changes), indent);
}

std::string runnable_text(std::string_view command, std::vector<std::string> settings,
                          const std::vector<std::string>& changes, std::size_t indent) {
  std::vector<std::string> training;
  for (const std::string& setting : settings) {
    if (const std::string key = key_in(setting); key.ends_with("-cmd")) {
      training = words_to_show(setting.substr(key.size() + 1));
      if (key != "train-cmd" || training.empty()) {
        return "";
      }
    }
  }
  std::vector<std::string> parts =
      changed_words(without_keys(std::move(settings), {"train-cmd"}), changes);
  if (!training.empty()) {
    constexpr std::size_t one_line = 80;
    training.front().insert(0, "-- ");
    if (const std::string whole = join(training, " "); whole.size() <= one_line) {
      training = {whole};
    }
    parts.insert(parts.end(), training.begin(), training.end());
  }
  return wrapped_command(command, parts, indent);
}

} // namespace advisor
