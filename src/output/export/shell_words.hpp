#pragma once

#include <string_view>
#include <vector>

namespace advisor {

// Each is a part of the script, as it is written there.
using ShellWords = std::vector<std::string_view>;

// The commands that a shell script runs one after another or in a pipe, without its comments.
// What is quoted or substituted stays within its word.
std::vector<ShellWords> commands_in(std::string_view script);

} // namespace advisor
