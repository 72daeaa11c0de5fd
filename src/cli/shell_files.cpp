#include "shell_files.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <set>

namespace advisor::cli {
namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    result += special.find(c) == std::string_view::npos ? std::string{c} : std::string{'\\', c};
  }
  return result;
}

std::vector<Flag> with_common_flags(const Command& command) {
  std::vector<Flag> flags = flags_of(command);
  flags.push_back(config_flag(nullptr));
  flags.push_back(no_commands_flag(nullptr));
  flags.push_back({"-h,--help", "", "Show the flags"});
  return flags;
}

bool is_positional(const Flag& flag) { return !flag.names.starts_with('-'); }

// A list of choices goes by a variable's name, so that it is written once.
std::string words_for(const Flag& flag, const Choices& choices, std::string_view expansion) {
  if (flag.value.find('|') != std::string::npos && flag.value.find('%') == std::string::npos) {
    return join(split(flag.value, '|'), " ");
  }
  return choices.contains(key_of(flag)) ? fmt::format(fmt::runtime(expansion), fold(key_of(flag)))
                                        : "";
}

std::string variables(const Choices& choices) {
  std::string text;
  for (const auto& [key, words] : choices) {
    text += fmt::format("  local all_{}={}\n", fold(key), shell_quoted(join(words, " ")));
  }
  return text;
}

bool may_be_file(const Flag& flag) { return names_path(flag) || may_name_path(flag); }

// The words that may follow "" or "catalog".
std::map<std::string, std::set<std::string>> command_words(const std::vector<Command>& commands) {
  std::map<std::string, std::set<std::string>> words = {{"", {"--help", "--version"}}};
  for (const Command& command : commands) {
    const std::vector<std::string> parts = split(command.name, ' ');
    words[""].insert(parts.front());
    if (parts.size() > 1) {
      words[parts.front()].insert(parts.back());
    }
  }
  return words;
}

std::string bash_case(const Command& command, const Choices& choices) {
  std::vector<std::string> names;
  std::string values;
  std::string positional;
  for (const Flag& flag : with_common_flags(command)) {
    const std::string offer = fmt::format(
        "words=\"{}\" files={}", words_for(flag, choices, "$all_{}"), may_be_file(flag) ? "1" : "");
    if (is_positional(flag)) {
      positional = offer;
      continue;
    }
    names.push_back(split(flag.names, ',').back());
    if (!flag.value.empty()) {
      values += fmt::format("        {}) {} ;;\n", join(split(flag.names, ','), "|"), offer);
    }
  }
  return fmt::format(
      "    \"{}\"\\ *)\n      case $previous in\n{}        *) if [[ $current == -* ]]; then "
      "words=\"{}\"; else {}; fi ;;\n      esac ;;\n",
      command.name, values, join(names, " "), positional.empty() ? ":" : positional);
}

std::string zsh_spec(const Flag& flag, const std::string& name, const Choices& choices) {
  const std::string words = words_for(flag, choices, "$=all_{}");
  const std::string action =
      fmt::format("{{{}{}}}", words.empty() ? "" : "compadd -- " + words + "; ",
                  may_be_file(flag) ? "_files" : "true");
  const std::string value = fmt::format(":{}:{}", escaped(flag.value, ":"), action);
  if (is_positional(flag)) {
    return shell_quoted((std::holds_alternative<Texts*>(flag.target) ? "*" : "") + value);
  }
  return shell_quoted(
      fmt::format("*{}[{}]{}", name, escaped(flag.help, "[]:\\"), flag.value.empty() ? "" : value));
}

std::string roff(std::string_view text) { return "\\&" + escaped(text, "-\\"); }

} // namespace

std::string bash_completion(const std::vector<Command>& commands, const Choices& choices) {
  std::string cases;
  for (const Command& command : commands) {
    cases += bash_case(command, choices);
  }
  for (const auto& [before, words] : command_words(commands)) {
    cases += fmt::format("    \"{} \") words=\"{}\" ;;\n", before,
                         join({words.begin(), words.end()}, " "));
  }
  return fmt::format(R"(_advisor() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} words= files=
{}  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" ${{files:+-f}} -- "$current")
  [[ -z $files ]] || compopt -o filenames 2>/dev/null
  return 0
}}
complete -F _advisor advisor
)",
                     variables(choices), cases);
}

std::string zsh_completion(const std::vector<Command>& commands, const Choices& choices) {
  std::string cases;
  for (const Command& command : commands) {
    std::vector<std::string> specs;
    for (const Flag& flag : with_common_flags(command)) {
      for (const std::string& name : split(flag.names, ',')) {
        specs.push_back(zsh_spec(flag, name, choices));
      }
    }
    cases += fmt::format(
        "    \"{0}\"\\ *) shift {1} words; (( CURRENT -= {1} )); _arguments \\\n      {2} ;;\n",
        command.name, split(command.name, ' ').size(), join(specs, " \\\n      "));
  }
  for (const auto& [before, words] : command_words(commands)) {
    cases += fmt::format("    \"{} \") compadd -- {} ;;\n", before,
                         join({words.begin(), words.end()}, " "));
  }
  return fmt::format(R"(#compdef advisor
_advisor() {{
{}  case "${{words[2,CURRENT-1]}} " in
{}  esac
}}
if [[ $funcstack[1] == _advisor ]]; then _advisor "$@"; else compdef _advisor advisor; fi
)",
                     variables(choices), cases);
}

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = R"(.TH ADVISOR 1
.nh
.ad l
.SH NAME
advisor \- find the cheapest cloud configuration for a training job
.SH SYNOPSIS
.B advisor
.IR COMMAND " [" FLAG ...]
.SH DESCRIPTION
Probes a model and its data, predicts the rate of each stage of training, and searches machines and
storage for the lowest bill that meets a deadline, a throughput or a budget.
Results go to standard output, and everything else to standard error.
Every command takes \fB\-\-config\fR \fIFILE\fR, a TOML file of flags.
With \fB\-\-no\-config\-commands\fR, a file that would run code is refused.
.SH COMMANDS
)";
  std::set<std::string> described;
  for (const Command& command : commands) {
    page += fmt::format(".SS \"advisor {}\"\n{}.\n.PP\n", command.name, roff(command.summary));
    for (const std::string& example : command.examples) {
      page += fmt::format(".B advisor\n{}\n.br\n", roff(example));
    }
    std::vector<std::string> repeated;
    for (const Flag& flag : flags_of(command)) {
      if (described.insert(flag.names + flag.help).second) {
        page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(join(split(flag.names, ','), ", ")),
                            roff(flag.value), roff(flag.help));
      } else {
        repeated.push_back(split(flag.names, ',').back());
      }
    }
    page += repeated.empty() ? "" : fmt::format(".PP\nAs above: {}.\n", roff(join(repeated, ", ")));
  }
  return page + R"(.SH "EXIT STATUS"
0 done; 1 a failure outside the input; 2 bad usage or input; 3 nothing meets the target, or the job
does not fit; 4 \fBdiff\fR passed its threshold.
.SH FILES
.TP
.I $XDG_DATA_HOME/advisor/prices.json
What \fBcatalog update\fR downloaded.
.TP
.I share/doc/advisor
The full manual, under the prefix that advisor is installed in.
)";
}

} // namespace advisor::cli
