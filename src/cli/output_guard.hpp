#pragma once

// What a result may not replace. Both run before any time is spent on the result.

#include "command.hpp"

#include <filesystem>

namespace advisor::cli {

// Throws an InputError if -o names a file that the command reads, and a Failure if it cannot be
// written. A profile may replace the one that it was made from.
void guard_output(const Command& command, const Text& config);

// A config file may be someone else's, and its top keys serve every command. Throws an InputError
// if `output` leaves `folder`, or holds what another command wrote.
void guard_configured_output(const std::filesystem::path& output,
                             const std::filesystem::path& folder, const Command& command,
                             bool for_this_command);

} // namespace advisor::cli
