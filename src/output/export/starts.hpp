#pragma once

// Which of a script's commands trains, and what starts it.

#include "advisor/base/shell_words.hpp"

#include <cstdint>

namespace advisor {

enum class Starter : std::uint8_t {
  python,
  torchrun,
  accelerate,
  deepspeed,
  trl,
  axolotl,
  llamafactory,
  torchtune,
  ultralytics
};

// Its words are parts of the script.
struct Start {
  Starter starter = Starter::python;
  std::string_view program;
  std::string_view name; // the last word of that, as in `accelerate launch`
  ShellWords arguments;
};

// Those under a launcher or of a known trainer, or else every Python program.
std::vector<Start> trainers_in(std::string_view script);

// Where to add an argument: before a `--`, which ends them.
std::string_view end_of_arguments(const Start& start);

// `--key value`, `--key=value`, `--key` or `key=value`.
struct Argument {
  std::string key;                  // with its dashes
  std::optional<std::string> value; // empty text for none; unset where the shell works it out
  std::string_view whole;
  bool is_launchers = false; // it comes before the program that a launcher starts
};
// With `has_lists`, as for TrainingArguments, a flag's `whole` reaches to the next flag.
std::vector<Argument> arguments_of(const Start& start, bool has_lists = false);

} // namespace advisor
