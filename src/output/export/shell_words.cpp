#include "shell_words.hpp"

#include <algorithm>
#include <string>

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

} // namespace advisor
