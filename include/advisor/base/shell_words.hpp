#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// Each is a part of the script, as it is written there.
using ShellWords = std::vector<std::string_view>;

// The commands that a shell script runs one after another or in a pipe, without its comments.
// What is quoted or substituted stays within its word.
std::vector<ShellWords> commands_in(std::string_view script);

// What the shell makes of a word. Empty if that depends on a variable or a command.
std::optional<std::string> literal_of(std::string_view word);

// As `shell_quoted`, but it leaves a path or a key=value as people type it.
std::string shell_word(std::string_view text);

// The part of a script from one of its words to the end of a later one.
inline std::string_view from_to(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

// A part of a script, and what takes its place. An empty part marks where to insert.
struct ScriptEdit {
  std::string_view part;
  std::string with;
};

// The parts must lie within `script`. Of two that overlap, the first counts.
std::string edited(std::string_view script, std::vector<ScriptEdit> edits);

} // namespace advisor
