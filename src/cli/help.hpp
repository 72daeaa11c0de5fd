#pragma once

// What --help prints: examples first, then the flags in groups, the common ones leading.

#include "command.hpp"

#include <string_view>

namespace advisor::cli {

std::string command_help(const Command& command);

// Of the commands whose names start with that word, or of them all if it is empty.
std::string overview_help(const std::vector<Command>& commands, std::string_view first_word);

} // namespace advisor::cli
