#include "cgroup.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace advisor {
namespace fs = std::filesystem;
namespace {

std::string group_file(const fs::path& path) { return read_small_file(path).value_or(""); }

// Zero for "max" and for anything else that is not a number.
double number_in(const std::string& text) { return std::strtod(text.c_str(), nullptr); }

} // namespace

std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller,
                                     const std::string& process) {
  std::vector<fs::path> folders;
  for (const std::string& line : split(group_file(root / "proc" / process / "cgroup"), '\n')) {
    const auto first = line.find(':') + 1;
    const auto second = line.find(':', first);
    const std::string mount = line.substr(first, second - first);
    const bool is_outside_our_namespace = line.substr(second + 1).starts_with("/..");
    if (is_outside_our_namespace ||
        (!mount.empty() && std::ranges::count(split(mount, ','), controller) == 0)) {
      continue;
    }
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / (mount.empty() ? "" : controller) / group);
      if (group.empty()) {
        break;
      }
    }
  }
  return folders;
}

std::optional<double> cpu_quota_in(const fs::path& folder) {
  auto parts = split(group_file(folder / "cpu.max"), ' ');
  if (parts.size() != 2) {
    parts = {group_file(folder / "cpu.cfs_quota_us"), group_file(folder / "cpu.cfs_period_us")};
  }
  return number_in(parts[0]) > 0 && number_in(parts[1]) > 0
             ? std::optional(number_in(parts[0]) / number_in(parts[1]))
             : std::nullopt;
}

std::optional<double> memory_limit_in(const fs::path& folder) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const double limit = number_in(group_file(folder / file)); limit > 0) {
      return limit;
    }
  }
  return std::nullopt;
}

} // namespace advisor
