#pragma once

// The scripts that ship with the program and run in the user's interpreter.

#include "advisor/base/process.hpp"

namespace advisor {

// A helper's exit code where the fault is in what the user named.
inline constexpr int helper_bad_usage = 64;

// Hands text to a helper. It has no name on any disk, so the user's text is never left behind.
class MemoryFile {
public:
  explicit MemoryFile(std::string_view content);
  [[nodiscard]] std::string path() const;
  void replace(std::string_view content);

private:
  Descriptor file_;
};

// By which a child process can open one of ours.
std::string path_for_child(const Descriptor& file);

std::vector<std::string> helper_command(const std::string& python, std::string_view script,
                                        const std::vector<std::string>& arguments);

// The lines of helpers/inventory.py; none if the interpreter does not run.
std::vector<std::string> python_inventory(const std::string& python);

// A sentence, with a leading space, if the child failed on an import; otherwise nothing.
std::string interpreter_hint(const ChildProcess& child);

} // namespace advisor
