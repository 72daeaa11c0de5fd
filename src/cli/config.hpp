#pragma once

// `--config advisor.toml`. A key at the top sets that flag for every command that has it, and one
// under [recommend] for that command alone. The command line wins over both.

#include "command.hpp"

namespace advisor::cli {

struct ConfigFlags {
  Text file;
  bool no_commands = false;
};

// Checks the whole file, and sets the flags of `command` that are still unset. Prints each that
// runs something. Returns where each came from, by flag. Throws an InputError that names the line.
std::vector<std::pair<std::string, std::string>>
apply_config(const ConfigFlags& config, const Command& command, const std::vector<Command>& all);

} // namespace advisor::cli
