#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

// What this process may really use.
struct LocalMachine {
  std::string cpu_model;
  int hardware_threads = 1; // in its affinity mask
  int cores = 1;            // that those threads lie on
  std::optional<double> cpu_quota;
  double ram_gib = 0;            // within any memory limit
  std::vector<std::string> gpus; // as the driver names them
};

// `root` holds proc/ and sys/, and `allowed_cpus` is the affinity mask.
LocalMachine describe_machine(const std::filesystem::path& root,
                              const std::vector<int>& allowed_cpus);
LocalMachine this_machine();

// Since boot, by any program, on the CPUs that this process may use.
double occupied_cpu_seconds();
double occupied_cpu_seconds(std::string_view proc_stat, const std::vector<int>& cpus);

// The affinity mask of a process, where zero is this one. Empty for one that has ended.
std::vector<int> cpus_of(int pid);

// The tighter of affinity and quota.
double usable_vcpus(const LocalMachine& machine);

// One under a quota that leaves cores idle, since threads then spread out rather than share them.
int threads_per_core(const LocalMachine& machine);

// Every count up to eight that runs without throttling, then doublings, then the largest.
std::vector<int> thread_counts(const LocalMachine& machine);

// How often the CPU quota has paused this process's group.
double throttled_periods(const std::filesystem::path& root);

} // namespace advisor
