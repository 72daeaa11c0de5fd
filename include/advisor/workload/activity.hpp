#pragma once

// What a running job was seen to do from outside, on one machine. CPU use is in CPUs kept busy.

#include "advisor/base/finding.hpp"
#include "advisor/base/record.hpp"

#include <algorithm>

namespace advisor {

// Of a thread's time. It slept for the rest.
struct TimeShares {
  ADVISOR_RECORD(TimeShares, SavedAs);
  ADVISOR_FIELD(double, running, .most = 1);
  ADVISOR_FIELD(double, queued, .most = 1);  // ready to run, with no CPU to run on
  ADVISOR_FIELD(double, storage, .most = 1); // waiting for a disk or a mounted file system
};

inline double cpu_demand(const TimeShares& time) { return time.running + time.queued; }
inline double active_share(const TimeShares& time) {
  return std::min(cpu_demand(time) + time.storage, 1.0);
}

enum class Role : std::uint8_t { trainer, worker, other };
constexpr auto spellings(Role /*tag*/) {
  return std::to_array<std::string_view>({"trainer", "worker", "other"});
}

struct ProcessActivity {
  ADVISOR_RECORD(ProcessActivity, SavedAs);
  ADVISOR_FIELD(int, pid);
  ADVISOR_FIELD(std::string, name);
  ADVISOR_FIELD_FROM(Role, role, Role::other);
  ADVISOR_FIELD(double, seconds);  // for which it was seen
  ADVISOR_FIELD(double, cpus);     // with all of its threads
  ADVISOR_FIELD(TimeShares, time); // of its main thread
};

// One training process, which is one rank, with its loader.
struct TrainerActivity {
  ADVISOR_RECORD(TrainerActivity, SavedAs);
  ADVISOR_FIELD(int, pid);
  ADVISOR_FIELD(TimeShares, time); // of its main thread, and the one that runs backward passes
  ADVISOR_FIELD(TimeShares, thread_time);          // the mean of its other threads that had work
  ADVISOR_FIELD(double, pinning_share, .most = 1); // in which it copied batches to pinned memory
  ADVISOR_FIELD(double, cpus);
  ADVISOR_FIELD(int, workers);      // that had work, at one time
  ADVISOR_FIELD(int, idle_workers); // that had next to none
  ADVISOR_FIELD(int, worker_starts);
  ADVISOR_FIELD(double, without_workers_share, .most = 1);
  ADVISOR_FIELD(TimeShares, worker_time); // the mean of those that had work
  ADVISOR_FIELD(double, worker_cpus);     // of all
  ADVISOR_FIELD(bool, workers_use_network);
};

struct CpuActivity {
  ADVISOR_RECORD(CpuActivity, SavedAs);
  ADVISOR_FIELD(int, online);
  ADVISOR_FIELD(int, allowed); // by the affinity of the workers, or without any of the trainers
  ADVISOR_FIELD(int, cores);   // that those lie on
  ADVISOR_FIELD(std::optional<double>, quota);
  ADVISOR_FIELD(std::optional<double>, throttled_share, .most = 1); // of the quota's periods
  ADVISOR_FIELD(double, used);
  ADVISOR_FIELD(double, used_by_others); // of the allowed ones, with what a hypervisor stole
};

inline double usable_cpus(const CpuActivity& cpu) {
  return std::min<double>(cpu.allowed, cpu.quota.value_or(cpu.allowed));
}

struct MemoryActivity {
  ADVISOR_RECORD(MemoryActivity, SavedAs);
  ADVISOR_FIELD(double, used_gib); // at most, and without the page cache
  ADVISOR_FIELD(double, trainers_gib);
  ADVISOR_FIELD(double, limit_gib); // of its cgroup, or else the machine's
  ADVISOR_FIELD(double, page_cache_gib);
  ADVISOR_FIELD(double, swapped_gib);
  ADVISOR_FIELD(double, major_faults_per_s);
  ADVISOR_FIELD(double, swap_in_mib_s);   // of the whole machine
  ADVISOR_FIELD(double, refetched_mib_s); // that the page cache had held, and dropped
  ADVISOR_FIELD(std::optional<double>, pressure, .most = 1); // time in which something waited
};

struct DiskActivity {
  ADVISOR_RECORD(DiskActivity, SavedAs);
  ADVISOR_FIELD(std::optional<double>, read_mib_s);    // from the page cache and from pipes too
  ADVISOR_FIELD(std::optional<double>, fetched_mib_s); // from a device
  ADVISOR_FIELD(std::optional<double>, written_mib_s);
  ADVISOR_FIELD(std::optional<double>, pressure, .most = 1);
  ADVISOR_FIELD(std::string, mount, .blank_is_null = true); // of most files that it was reading
  ADVISOR_FIELD(std::string, file_system, .blank_is_null = true);
  ADVISOR_FIELD(bool, remote);
};

struct HostActivity {
  ADVISOR_RECORD(HostActivity, SavedAs);
  ADVISOR_FIELD(double, seconds);
  ADVISOR_FIELD(bool, stopped);
  ADVISOR_FIELD(std::optional<bool>, uses_gpu);
  ADVISOR_FIELD(std::vector<TrainerActivity>, trainers); // never empty
  ADVISOR_FIELD(std::vector<ProcessActivity>, processes);
  ADVISOR_FIELD(CpuActivity, cpu);
  ADVISOR_FIELD(MemoryActivity, memory);
  ADVISOR_FIELD(DiskActivity, disk);
};

struct GpuActivity {
  ADVISOR_RECORD(GpuActivity, SavedAs);
  ADVISOR_FIELD(std::string, id); // its index, or whatever else the log has
  ADVISOR_FIELD(std::string, name, .blank_is_null = true);
  ADVISOR_FIELD(double, utilization, .most = 1);
  ADVISOR_FIELD(double, stalled_share, .most = 1); // of the readings: those that show it idle
  ADVISOR_FIELD(int, readings);
  ADVISOR_FIELD(int, readings_left_out);                 // before and after the training
  ADVISOR_FIELD(std::optional<double>, memory_used_gib); // at its peak
  ADVISOR_FIELD(std::optional<double>, memory_gib);
};

struct JobActivity {
  std::optional<HostActivity> host;
  std::vector<GpuActivity> gpus; // that the job uses
  int unused_gpus = 0;
  std::vector<Finding> findings; // what could not be seen, or had to be assumed
};

} // namespace advisor
