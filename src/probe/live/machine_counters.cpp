#include "machine_counters.hpp"

#include "../host/cgroup.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "proc.hpp"

#include <unistd.h>

#include <cstdlib>

namespace advisor::live {
namespace {

namespace fs = std::filesystem;

double page_bytes() { return static_cast<double>(::sysconf(_SC_PAGESIZE)); }

// The first of these keys that the file has, since they differ by version of cgroups and kernel.
double first_number(const std::string& text, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto at = ("\n" + text).find(std::string("\n") + key + " ");
        at != std::string::npos) {
      return std::strtod(text.c_str() + text.find(' ', at), nullptr);
    }
  }
  return 0;
}

std::optional<double> stall_seconds(const fs::path& root, const std::string& process,
                                    const std::string& resource) {
  std::vector<fs::path> files;
  for (const fs::path& folder : cgroup_folders(root, "", process)) {
    files.push_back(folder / (resource + ".pressure"));
  }
  files.push_back(root / "proc/pressure" / resource);
  for (const fs::path& file : files) {
    const std::string some = text_after(text_in(file), "some");
    if (const auto total = some.find("total="); total != std::string::npos) {
      return number_after(some.substr(total), "total=") / 1e6;
    }
  }
  return std::nullopt;
}

void read_memory(const fs::path& root, const std::string& process, MachineCounters& counters) {
  const std::string meminfo = text_in(root / "proc/meminfo");
  const std::string vmstat = text_in(root / "proc/vmstat");
  counters.memory_limit_bytes = number_after(meminfo, "MemTotal") * kib;
  counters.memory_used_bytes =
      counters.memory_limit_bytes - number_after(meminfo, "MemAvailable") * kib;
  counters.page_cache_bytes = number_after(meminfo, "Cached") * kib;
  counters.refetched_bytes =
      first_number(vmstat, {"workingset_refault_file", "workingset_refault"}) * page_bytes();
  counters.swapped_in_bytes = first_number(vmstat, {"pswpin"}) * page_bytes();
  for (const fs::path& folder : cgroup_folders(root, "memory", process)) {
    const double limit = memory_limit_in(folder).value_or(unlimited);
    if (limit >= counters.memory_limit_bytes) {
      continue;
    }
    const std::string stat = text_in(folder / "memory.stat");
    const double shared = first_number(stat, {"total_shmem", "shmem"}); // it cannot be dropped
    counters.memory_limit_bytes = limit;
    counters.memory_used_bytes = first_number(stat, {"total_rss", "anon"}) + shared;
    counters.page_cache_bytes = first_number(stat, {"total_cache", "file"}) - shared;
    counters.refetched_bytes =
        page_bytes() * first_number(stat, {"total_workingset_refault_file",
                                           "workingset_refault_file", "workingset_refault"});
  }
}

} // namespace

MachineCounters read_machine_counters(const fs::path& root, int pid) {
  const std::string process = std::to_string(pid);
  MachineCounters counters{.proc_stat = text_in(root / "proc/stat"),
                           .io_stall_s = stall_seconds(root, process, "io"),
                           .memory_stall_s = stall_seconds(root, process, "memory")};
  for (const fs::path& folder : cgroup_folders(root, "cpu", process)) {
    const std::string stat = text_in(folder / "cpu.stat");
    counters.sees_cgroup |= !stat.empty();
    if (const auto quota = cpu_quota_in(folder);
        quota && *quota < counters.cpu_quota.value_or(unlimited)) {
      counters.cpu_quota = quota;
      counters.periods = first_number(stat, {"nr_periods"});
      counters.throttled_periods = first_number(stat, {"nr_throttled"});
    }
  }
  read_memory(root, process, counters);
  return counters;
}

} // namespace advisor::live
