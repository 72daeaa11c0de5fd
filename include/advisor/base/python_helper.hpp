#pragma once

// The scripts that ship with the program and run in the user's interpreter.

#include "advisor/base/process.hpp"

namespace advisor {

// A helper's exit code where the fault is in what the user named.
inline constexpr int helper_bad_usage = 64;

std::vector<std::string> helper_command(const std::string& python, std::string_view script,
                                        const std::vector<std::string>& arguments);

// The lines of helpers/inventory.py; none if the interpreter does not run.
std::vector<std::string> python_inventory(const std::string& python);

// A sentence, with a leading space, if the child failed on an import; otherwise nothing.
std::string interpreter_hint(const ChildProcess& child);

} // namespace advisor
