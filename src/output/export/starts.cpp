#include "starts.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace advisor {
namespace {

struct KnownProgram {
  std::string_view name;
  std::string_view verb; // that follows it, if it needs one
  Starter starter;
};

constexpr auto known_programs = std::to_array<KnownProgram>({
    {"torchrun", "", Starter::torchrun},
    {"accelerate", "launch", Starter::accelerate},
    {"deepspeed", "", Starter::deepspeed},
    {"trl", "sft", Starter::trl},
    {"trl", "dpo", Starter::trl},
    {"trl", "reward", Starter::trl},
    {"axolotl", "train", Starter::axolotl},
    {"llamafactory-cli", "train", Starter::llamafactory},
    {"lmf", "train", Starter::llamafactory},
    {"tune", "run", Starter::torchtune},
});

std::optional<Start> start_in(const ShellWords& words) {
  static const std::set<std::string_view> passed_over = {"uv",    "poetry", "run",  "env", "time",
                                                         "nohup", "exec",   "then", "do",  "if"};
  const auto program = std::ranges::find_if(words, [](std::string_view word) {
    return !passed_over.contains(word) && word.find('=') == std::string_view::npos;
  });
  const auto word = [&](std::ptrdiff_t place) {
    return place < words.end() - program ? program[place] : std::string_view();
  };
  const auto named_by = [&](Starter starter, std::ptrdiff_t last) {
    return Start{starter, word(0), word(last), {program + last + 1, words.end()}};
  };
  const std::string path = literal_of(word(0)).value_or(std::string(word(0)));
  const std::string name = path.substr(path.rfind('/') + 1);
  for (const KnownProgram& known : known_programs) {
    if (name == known.name && (known.verb.empty() || word(1) == known.verb)) {
      return named_by(known.starter, known.verb.empty() ? 0 : 1);
    }
  }
  if (name == "yolo" && (word(1) == "train" || word(2) == "train")) {
    return named_by(Starter::ultralytics, 0);
  }
  const std::string_view module = word(1) == "-m" ? word(2) : "";
  if (!name.starts_with("python") || module == "pip" || module == "venv") {
    return std::nullopt;
  }
  if (module == "accelerate.commands.launch") {
    return named_by(Starter::accelerate, 2);
  }
  if (module.starts_with("torch.distributed.")) {
    return named_by(Starter::torchrun, 2);
  }
  return words.front() == "exec" ? std::nullopt : std::optional(named_by(Starter::python, 0));
}

bool is_redirection(std::string_view word) {
  const std::size_t first = word.find_first_not_of("0123456789&");
  return first != std::string_view::npos && (word[first] == '>' || word[first] == '<');
}

} // namespace

std::vector<Start> trainers_in(std::string_view script) {
  std::vector<Start> starts;
  for (const ShellWords& words : commands_in(script)) {
    if (auto start = start_in(words)) {
      ShellWords& arguments = start->arguments;
      arguments.erase(std::ranges::find_if(arguments, is_redirection), arguments.end());
      starts.push_back(std::move(*start));
    }
  }
  const auto is_python = [](const Start& start) { return start.starter == Starter::python; };
  if (!std::ranges::all_of(starts, is_python)) {
    std::erase_if(starts, is_python);
  }
  return starts;
}

std::string_view end_of_arguments(const Start& start) {
  const auto end = std::ranges::find(start.arguments, "--");
  const std::string_view last = end == start.arguments.begin() ? start.name : *(end - 1);
  return last.substr(last.size());
}

std::vector<Argument> arguments_of(const Start& start, bool has_lists) {
  std::vector<Argument> arguments;
  const ShellWords& words = start.arguments;
  const auto program = std::ranges::find_if(words, [](std::string_view word) {
    return word == "-m" || word.find(".py") != std::string_view::npos;
  });
  const auto is_launchers = [&](std::size_t at) {
    return start.starter != Starter::python && std::cmp_less(at, program - words.begin());
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::optional<std::string> literal = literal_of(words[i]);
    const std::string text = literal.value_or(replaced(std::string(words[i]), "\"", ""));
    if (const std::size_t equals = text.find('='); equals != std::string::npos) {
      arguments.push_back({text.substr(0, equals),
                           literal ? std::optional(text.substr(equals + 1)) : std::nullopt,
                           words[i], is_launchers(i)});
    } else if (text.starts_with("--") && text != "--") {
      const auto is_value = [&](std::size_t at) {
        return at < words.size() && (!words[at].starts_with('-') || decimal_number(words[at]));
      };
      const std::size_t flag = i;
      while (is_value(i + 1) && (has_lists || i == flag)) {
        ++i;
      }
      arguments.push_back({text, i > flag ? literal_of(words[flag + 1]) : "",
                           from_to(words[flag], words[i]), is_launchers(flag)});
    }
  }
  return arguments;
}

} // namespace advisor
