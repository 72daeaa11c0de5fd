// Plans are shared, and a command line is where people put their tokens.

#include "advisor/base/shell_words.hpp"
#include "advisor/base/text.hpp"
#include "advisor/workload/job_source.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

namespace advisor {
namespace {

constexpr int most_nested_commands = 4;

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

bool fits_any(const std::string& text, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return matches_pattern(pattern, text); });
}

// Of a flag, a key or a variable.
std::string variable_for(std::string_view name) {
  std::string variable(name.substr(std::min(name.find_first_not_of("-+"), name.size())));
  std::ranges::transform(variable, variable.begin(), [](unsigned char c) {
    return is_name_character(c) ? static_cast<char>(std::toupper(c)) : '_';
  });
  return variable;
}

// A language model's own tokens, and the keys of its rows, are no secrets.
bool names_secret(std::string_view name) {
  const std::string variable = variable_for(name);
  return !variable.empty() && std::isalpha(static_cast<unsigned char>(variable.front())) != 0 &&
         fits_any(variable, {"*token", "*key", "*secret*", "*password", "*passwd", "*_pass",
                             "*credentials", "*_auth"}) &&
         !fits_any(variable, {"*[be]os_token",
                              "*pad_token",
                              "*unk_token",
                              "*mask_token",
                              "*sep_token",
                              "*cls_token",
                              "*image_token",
                              "*per_token",
                              "*text_key",
                              "*input_key",
                              "*output_key",
                              "*label_key",
                              "*image_key",
                              "*prompt_key",
                              "*json_key",
                              "*response_key",
                              "*chosen_key",
                              "*rejected_key",
                              "*data_key",
                              "*sort_key",
                              "*placeholder_token",
                              "*initializer_token",
                              "*application_credentials"});
}

// By its own look: a well-known kind of token, or an address with a password or a signature.
bool looks_secret(const std::string& value) {
  return fits_any(value, {"*://*:*@*", "http*://*[?]*=*"}) ||
         (value.size() >= 20 && std::ranges::any_of(value, ::isupper) &&
          value.find_first_of("/. ") == std::string::npos &&
          (value.starts_with("hf_") || value.starts_with("sk-") || value.starts_with("ghp_") ||
           value.starts_with("AKIA")));
}

// It calls itself for a command in quotes, as after `bash -c`.
// NOLINTNEXTLINE(misc-no-recursion)
std::string masked(std::string_view script, int depth, int& unnamed) {
  std::vector<ScriptEdit> edits;
  for (const ShellWords& words : commands_in(script)) {
    std::string flag; // that the word follows
    for (const std::string_view word : words) {
      const auto literal = literal_of(word);
      const std::string text = literal.value_or(replaced(std::string(word), "\"", ""));
      const std::size_t equals = text.find('=');
      const bool is_named = equals != std::string::npos && text.find_first_of(" /:") > equals;
      const std::string name = is_named                ? text.substr(0, equals)
                               : text.starts_with('-') ? ""
                                                       : flag;
      const std::string value = is_named ? text.substr(equals + 1) : text;
      const std::string before = is_named ? shell_word(name) + "=" : "";
      const bool is_login = flag == "login" && !is_named && !text.starts_with('-');
      flag = (text.starts_with('-') && !is_named) || text == "login" ? text : "";
      if (literal && names_secret(name) && !fits_any(value, {"", "true", "false", "none"})) {
        edits.push_back({word, before + "\"$" + variable_for(name) + "\""});
      } else if (literal && value.find(' ') != std::string::npos && depth < most_nested_commands) {
        if (const std::string inner = masked(value, depth + 1, unnamed); inner != value) {
          edits.push_back({word, before + shell_quoted(inner)});
        }
      } else if (looks_secret(value) || (is_login && literal)) {
        edits.push_back({word, before + "\"$SECRET_" + std::to_string(++unnamed) + "\""});
      }
    }
  }
  return edited(script, edits);
}

} // namespace

std::string without_secrets(std::string_view command) {
  int unnamed = 0;
  return masked(command, 0, unnamed);
}

std::vector<std::string> secrets_read_by(std::string_view command) {
  const std::vector<ShellWords> commands = commands_in(command);
  // NAME="$NAME" passes one on, where any other assignment gives it a value.
  const auto is_set = [&](const std::string& name) {
    return std::ranges::any_of(std::views::join(commands), [&](std::string_view word) {
      return word.starts_with(name + "=") && word.find(name, 1) == std::string_view::npos;
    });
  };
  std::set<std::string> names;
  for (auto at = command.find('$'); at != std::string_view::npos; at = command.find('$', at + 1)) {
    const std::string_view rest =
        command.substr(at + (command.substr(at).starts_with("${") ? 2 : 1));
    const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
    if (name == variable_for(name) && names_secret(name) && !is_set(name)) {
      names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

} // namespace advisor
