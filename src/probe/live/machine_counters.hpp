#pragma once

// The limits and counters of a process's cgroups, under v1 and v2, and of its machine.

#include <filesystem>
#include <optional>
#include <string>

namespace advisor::live {

// Times, periods and traffic count from an arbitrary start.
struct MachineCounters {
  std::string proc_stat;
  bool sees_cgroup = false;
  std::optional<double> cpu_quota; // the tightest
  double periods = 0;              // of that quota
  double throttled_periods = 0;
  double memory_limit_bytes = 0;
  double memory_used_bytes = 0; // under that limit, without the page cache
  double page_cache_bytes = 0;
  double refetched_bytes = 0;
  double swapped_in_bytes = 0;
  std::optional<double> io_stall_s; // of the cgroup, or else of the machine
  std::optional<double> memory_stall_s;
};

// `root` holds proc/ and sys/.
MachineCounters read_machine_counters(const std::filesystem::path& root, int pid);

} // namespace advisor::live
