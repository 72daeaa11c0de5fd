#include "advisor/base/python_helper.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/error.hpp"
#include "advisor/base/locations.hpp"

#include <algorithm>

namespace advisor {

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
