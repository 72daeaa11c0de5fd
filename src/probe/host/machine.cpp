#include "advisor/probe/machine.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "cgroup.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace advisor {
namespace fs = std::filesystem;
namespace {

std::string text_of(const fs::path& path) { return read_small_file(path).value_or(""); }

std::optional<double> cpu_quota(const fs::path& root) {
  double tightest = unlimited;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    tightest = std::min(tightest, cpu_quota_in(folder).value_or(unlimited));
  }
  return tightest < unlimited ? std::optional(tightest) : std::nullopt;
}

double ram_bytes(const fs::path& root) {
  double bytes = number_after(text_of(root / "proc/meminfo"), "MemTotal") * kib;
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    bytes = std::min(bytes, memory_limit_in(folder).value_or(unlimited));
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

} // namespace

std::vector<int> cpus_of(int pid) {
  cpu_set_t mask;
  std::vector<int> allowed;
  if (::sched_getaffinity(pid, sizeof mask, &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) {
        allowed.push_back(cpu);
      }
    }
  }
  return allowed.empty() && pid == 0 ? std::vector{0} : allowed;
}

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

LocalMachine this_machine() { return describe_machine("/", cpus_of(0)); }

double occupied_cpu_seconds(std::string_view proc_stat, const std::vector<int>& cpus) {
  double ticks = 0;
  for (const std::string& line : split(proc_stat, '\n')) {
    const auto fields = line.starts_with("cpu") ? split(line, ' ') : std::vector<std::string>();
    if (fields.empty() ||
        std::ranges::count(cpus, whole_number(fields[0].substr(3)).value_or(-1)) == 0) {
      continue;
    }
    // User, nice, system, both kinds of interrupt, and stolen by the hypervisor.
    for (const std::size_t busy : {1U, 2U, 3U, 6U, 7U, 8U}) {
      ticks += busy < fields.size() ? decimal_number(fields[busy]).value_or(0) : 0;
    }
  }
  return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

double occupied_cpu_seconds() { return occupied_cpu_seconds(text_of("/proc/stat"), cpus_of(0)); }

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
