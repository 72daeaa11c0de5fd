// Plans are shared, and a command line is where people put their tokens.

#include "advisor/base/shell_words.hpp"
#include "advisor/base/text.hpp"
#include "advisor/workload/job_source.hpp"

#include <algorithm>
#include <cctype>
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

bool looks_random(const std::string& text) {
  return text.size() >= 16 && text.find_first_of("/ ") == std::string::npos &&
         std::ranges::any_of(text, [](unsigned char c) { return std::isdigit(c) != 0; });
}

// A language model has tokens too, and its rows have keys, so those two words alone prove nothing.
bool is_secret_setting(std::string_view name, const std::string& value) {
  const std::string variable = variable_for(name);
  if (!matches_pattern("[a-z]*", variable) || fits_any(value, {"", "true", "false", "none"})) {
    return false;
  }
  const bool may_be = fits_any(variable, {"*token", "*key"});
  return fits_any(variable, {"*secret*", "*password", "*passwd", "pass", "*_pass", "auth", "*_auth",
                             "*_credentials", "token", "*apikey"}) ||
         (may_be && (name == variable || looks_random(value) ||
                     fits_any(variable, {"*api_*", "*access_*", "hf_*", "*hub_*", "*auth_*",
                                         "*wandb_*", "*private_*", "*session_*"})));
}

// Weights & Biases' keys, among others, have no mark. Nor has a commit, but its flag tells.
bool is_bare_key(std::string_view name, const std::string& value) {
  return value.size() >= 32 && looks_random(value) &&
         std::ranges::all_of(value, [](unsigned char c) { return std::isalnum(c) != 0; }) &&
         !fits_any(std::string(name), {"*revision", "*commit", "*hash", "*sha*", "*id"});
}

// By its own look: a well-known kind of token anywhere in it, or an address with a login or a
// query.
bool looks_secret(std::string text) {
  const bool has_login = fits_any(text, {"http*://*@*", "*://*:*@*"}) &&
                         text.find('@') < text.find('/', text.find("://") + 3);
  if (has_login || fits_any(text, {"http*://*[?]*=*", "*bearer ?*", "*authorization:*",
                                   R"(*token":*"*)", R"(*password":*"*)", R"(*api_key":*"*)"})) {
    return true;
  }
  std::ranges::replace_if(
      text, [](unsigned char c) { return !is_name_character(c) && c != '-'; }, ' ');
  return std::ranges::any_of(split(text, ' '), [](const std::string& part) {
    return part.size() >= 20 && part != lower(part) &&
           fits_any(part, {"hf_*", "sk-*", "gh[pousr]_*", "github_pat_*", "glpat-*", "xox?-*",
                           "A[KS]IA*"});
  });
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
      // What the shell works out is no secret itself, but its default may be.
      const bool is_written = literal || text.find(":-") != std::string::npos;
      const bool is_nested =
          literal && value.find(' ') != std::string::npos && depth < most_nested_commands;
      int with_inner = unnamed;
      const std::string inner = is_nested ? masked(value, depth + 1, with_inner) : value;
      if (is_written && is_secret_setting(name, value)) {
        edits.push_back({word, before + "\"$" + variable_for(name) + "\""});
      } else if (looks_secret(inner) || is_bare_key(name, value) || (is_login && literal)) {
        edits.push_back({word, before + "\"$SECRET_" + std::to_string(++unnamed) + "\""});
      } else if (inner != value) {
        unnamed = with_inner;
        edits.push_back({word, before + shell_quoted(inner)});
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

std::vector<std::string> variables_read_by(std::string_view command) {
  std::set<std::string> read;
  std::set<std::string> given;
  for (const ShellWords& words : commands_in(command)) {
    for (const std::string_view word : words) {
      for (auto at = word.find('$'); at != std::string_view::npos; at = word.find('$', at + 1)) {
        const std::string_view rest = word.substr(at + (word.substr(at).starts_with("${") ? 2 : 1));
        const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
        // In single quotes only our own marks count, since awk and others use $ too.
        const bool is_read =
            !literal_of(word) || is_secret_setting(name, name) || name.starts_with("SECRET_");
        const bool has_default = rest.substr(name.size()).starts_with(":-");
        if (is_read && !has_default && name == variable_for(name) &&
            matches_pattern("[a-z]*", name)) {
          read.insert(name);
        }
      }
      // NAME="$NAME" passes one on, where any other assignment gives it a value.
      const std::string_view name = word.substr(0, word.find('='));
      if (words.front() == "for" ||
          (name != word && word.find(name, 1) == std::string_view::npos)) {
        given.emplace(name);
      }
    }
  }
  std::vector<std::string> names;
  std::ranges::copy_if(read, std::back_inserter(names), [&](const std::string& name) {
    return !given.contains(name) &&
           !fits_any(name, {"home", "pwd", "user", "*path", "tmpdir", "hostname", "random", "*rank",
                            "nnodes", "world_size", "master_*", "num_workers", "advisor_*",
                            "slurm_*", "skypilot_*"});
  });
  return names;
}

} // namespace advisor
