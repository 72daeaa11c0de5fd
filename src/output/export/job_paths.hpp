#pragma once

// A plan's own job names paths on the user's computer. A machine has only the working folder.

#include "settings.hpp"

namespace advisor {

// Throws an InputError if the job reads from outside that folder, and nothing would put it there.
void ask_for_outside_paths(Deployment& job);

// The trainer's file gets paths from the working folder, and the staged data.
Entries path_entries(const JobSource& source, bool has_data);

// The user's virtual environment stays at home.
std::string with_programs_by_name(const std::string& command);

// A script's flags for where it writes lead into the working folder. Lines that make their folders
// are added to `preparing`.
std::string with_outputs_inside(Deployment& job, const std::string& command,
                                std::string& preparing);

std::string with_staged_data(Deployment& job, const std::string& command);

} // namespace advisor
