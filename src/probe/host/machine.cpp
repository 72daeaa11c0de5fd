#include "advisor/probe/machine.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

namespace advisor {
namespace fs = std::filesystem;
namespace {

std::string text_of(const fs::path& path) { return read_small_file(path).value_or(""); }

// Zero for "max" and for anything else that is not a number.
double number_in(const std::string& text) { return std::strtod(text.c_str(), nullptr); }

// The process's own group and each one above it, under cgroup v2 and v1: any can hold the limit.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  for (const std::string& line : split(text_of(root / "proc/self/cgroup"), '\n')) {
    const auto first = line.find(':') + 1;
    const auto second = line.find(':', first);
    const std::string mount = line.substr(first, second - first);
    if (!mount.empty() && std::ranges::count(split(mount, ','), controller) == 0) {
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

std::optional<double> cpu_quota(const fs::path& root) {
  double tightest = unlimited;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    auto parts = split(text_of(folder / "cpu.max"), ' ');
    if (parts.size() != 2) {
      parts = {text_of(folder / "cpu.cfs_quota_us"), text_of(folder / "cpu.cfs_period_us")};
    }
    if (number_in(parts[0]) > 0 && number_in(parts[1]) > 0) {
      tightest = std::min(tightest, number_in(parts[0]) / number_in(parts[1]));
    }
  }
  return tightest < unlimited ? std::optional(tightest) : std::nullopt;
}

double ram_bytes(const fs::path& root) {
  double bytes = number_after(text_of(root / "proc/meminfo"), "MemTotal") * kib;
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      const double limit = number_in(text_of(folder / file));
      bytes = limit > 0 ? std::min(bytes, limit) : bytes;
    }
  }
  return bytes;
}

std::vector<std::string> gpu_names(const fs::path& root) {
  std::vector<std::string> names;
  std::error_code no_driver;
  for (const auto& gpu : fs::directory_iterator(root / "proc/driver/nvidia/gpus", no_driver)) {
    names.push_back(text_after(text_of(gpu.path() / "information"), "Model"));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<int> cpus_in_mask() {
  cpu_set_t mask;
  std::vector<int> allowed;
  if (::sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) {
        allowed.push_back(cpu);
      }
    }
  }
  return allowed.empty() ? std::vector{0} : allowed;
}

} // namespace

LocalMachine describe_machine(const fs::path& root, const std::vector<int>& allowed_cpus) {
  std::set<std::string> cores;
  for (const int cpu : allowed_cpus) {
    const auto siblings = read_small_file(
        root / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    cores.insert(siblings.value_or(std::to_string(cpu)));
  }
  const std::string cpuinfo = text_of(root / "proc/cpuinfo");
  const std::string model = text_after(cpuinfo, "model name");
  return {.cpu_model = model.empty() ? "Arm part " + text_after(cpuinfo, "CPU part") : model,
          .hardware_threads = static_cast<int>(allowed_cpus.size()),
          .cores = static_cast<int>(cores.size()),
          .cpu_quota = cpu_quota(root),
          .ram_gib = ram_bytes(root) / gib,
          .gpus = gpu_names(root)};
}

LocalMachine this_machine() { return describe_machine("/", cpus_in_mask()); }

double occupied_cpu_seconds() {
  const std::string stat = text_of("/proc/stat");
  double ticks = 0;
  for (const int cpu : cpus_in_mask()) {
    const auto fields = split(text_after(stat, fmt::format("cpu{} ", cpu)), ' ');
    // User, nice, system, both kinds of interrupt, and stolen by the hypervisor.
    for (const std::size_t busy : {0U, 1U, 2U, 5U, 6U, 7U}) {
      ticks += busy < fields.size() ? decimal_number(fields[busy]).value_or(0) : 0;
    }
  }
  return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

double usable_vcpus(const LocalMachine& machine) {
  return std::min<double>(machine.hardware_threads, machine.cpu_quota.value_or(unlimited));
}

int threads_per_core(const LocalMachine& machine) {
  return usable_vcpus(machine) > machine.cores ? 2 : 1;
}

std::vector<int> thread_counts(const LocalMachine& machine) {
  const int most = std::max(1, static_cast<int>(usable_vcpus(machine)));
  std::vector<int> counts;
  for (int count = 1; count < most; count = count < 8 ? count + 1 : count * 2) {
    counts.push_back(count);
  }
  counts.push_back(most);
  return counts;
}

double throttled_periods(const fs::path& root) {
  double periods = 0;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    periods += number_after(text_of(folder / "cpu.stat"), "nr_throttled");
  }
  return periods;
}

} // namespace advisor
