#include "advisor/base/shell_words.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

namespace advisor {
namespace {

bool ends_command(std::string_view script, std::size_t at) {
  const bool redirects = (at > 0 && script[at - 1] == '>') || script.substr(at).starts_with("&>");
  return std::string_view(";|()\n").find(script[at]) != std::string_view::npos ||
         (script[at] == '&' && !redirects);
}

std::size_t end_of_word(std::string_view script, std::size_t at) {
  std::string closers; // of what is open, the innermost last
  for (; at < script.size(); ++at) {
    const char c = script[at];
    const char awaited = closers.empty() ? ' ' : closers.back();
    if (closers.empty() && (c == ' ' || c == '\t' || ends_command(script, at))) {
      break;
    }
    if (c == awaited) {
      closers.pop_back();
    } else if (awaited == '\'') {
      continue;
    } else if (c == '\\') {
      ++at;
    } else if (script.substr(at).starts_with("$(") || (c == '(' && awaited == ')')) {
      closers += ')';
      at += c == '$' ? 1 : 0;
    } else if (c == '"' || c == '`' || (c == '\'' && awaited != '"')) {
      closers += c;
    }
  }
  return std::min(at, script.size());
}

} // namespace

std::vector<ShellWords> commands_in(std::string_view script) {
  std::vector<ShellWords> commands(1);
  for (std::size_t at = 0; at < script.size();) {
    if (script[at] == '#') {
      at = script.find('\n', at);
    } else if (script.substr(at).starts_with("\\\n")) {
      at += 2;
    } else if (const std::size_t end = end_of_word(script, at); end > at) {
      commands.back().push_back(script.substr(at, end - at));
      at = end;
    } else if (ends_command(script, at++)) {
      commands.emplace_back();
    }
  }
  std::erase_if(commands, [](const ShellWords& words) { return words.empty(); });
  return commands;
}

std::optional<std::string> literal_of(std::string_view word) {
  std::string text;
  char quote = 0;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const char c = word[at];
    const bool escapes = c == '\\' && quote != '\'' && at + 1 < word.size() &&
                         (quote == 0 || std::strchr("$`\"\\", word[at + 1]) != nullptr);
    if (escapes) {
      text += word[++at];
    } else if (quote != 0 ? c == quote : c == '\'' || c == '"') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote != '\'' && (c == '$' || c == '`')) {
      return std::nullopt;
    } else {
      text += c;
    }
  }
  return text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_.,=/:+%@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text)
                                                              : shell_quoted(text);
}

std::string edited(std::string_view script, std::vector<ScriptEdit> edits) {
  const auto start_of = [&](const ScriptEdit& edit) {
    return static_cast<std::size_t>(edit.part.data() - script.data());
  };
  std::ranges::stable_sort(edits, {}, start_of);
  std::string result;
  std::size_t copied = 0;
  for (const ScriptEdit& edit : edits) {
    if (start_of(edit) >= copied) {
      result.append(script.substr(copied, start_of(edit) - copied)).append(edit.with);
      copied = start_of(edit) + edit.part.size();
    }
  }
  return result.append(script.substr(copied));
}

} // namespace advisor
