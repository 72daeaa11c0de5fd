#include "advisor/base/python_helper.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/error.hpp"
#include "advisor/base/locations.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace advisor {

MemoryFile::MemoryFile(std::string_view content) : file_(::memfd_create("advisor", MFD_CLOEXEC)) {
  replace(content);
}

void MemoryFile::replace(std::string_view content) {
  if (::ftruncate(file_.get(), 0) != 0 || ::lseek(file_.get(), 0, SEEK_SET) != 0) {
    throw Failure({"text-not-passed", {{"cause", last_system_error()}}});
  }
  while (!content.empty()) {
    const ssize_t written = ::write(file_.get(), content.data(), content.size());
    if (written <= 0) {
      throw Failure({"text-not-passed", {{"cause", last_system_error()}}});
    }
    content.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::string MemoryFile::path() const { return path_for_child(file_); }

std::string path_for_child(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file.get());
}

std::vector<std::string> helper_command(const std::string& python, std::string_view script,
                                        const std::vector<std::string>& arguments) {
  const auto path = installed_path(std::filesystem::path("share/advisor/helpers") / script);
  if (!path) {
    throw Failure(Finding{"no-helpers"});
  }
  std::vector<std::string> command = {python, "-B", path->string()}; // -B: write no __pycache__
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::vector<std::string> python_inventory(const std::string& python) {
  std::vector<std::string> lines;
  try {
    ChildProcess child(helper_command(python, "inventory.py", {}));
    for (const TimeUp time_up = after_seconds(10); !child.exit_code() && !time_up();) {
      std::ranges::move(child.read_lines(1), std::back_inserter(lines));
    }
  } catch (const InputError&) {
    return {};
  }
  return lines;
}

std::string interpreter_hint(const ChildProcess& child) {
  return child.error_tail().find("ModuleNotFoundError") == std::string::npos
             ? ""
             : in_words({"other-interpreter"});
}

} // namespace advisor
