#pragma once

// Follows the processes of a tree as they come and go.

#include "advisor/workload/activity.hpp"
#include "proc.hpp"

#include <set>

namespace advisor::live {

struct ThreadHistory {
  TaskReading first; // zeros, for one that started during the watch
  TaskReading last;
  double from_s = 0;
  double until_s = 0;
  std::map<State, int> seen; // how often in each state
};

TimeShares shares_of(const ThreadHistory& thread);

struct ProcessHistory {
  int pid = 0;
  int parent = 0;
  std::string command;
  bool is_new = false; // it started during the watch
  bool has_ended = false;
  bool has_children = false;
  std::map<int, ThreadHistory> threads; // the main one is under `pid`, and is always there
  std::optional<double> first_reaped_cpu_s;
  double reaped_cpu_s = 0; // during the watch
  double private_bytes = 0;
  double swapped_bytes = 0;
  std::vector<int> cpus;
  std::set<std::string> connections;
};

inline const ThreadHistory& main_thread(const ProcessHistory& process) {
  return process.threads.at(process.pid);
}

// Since they started, with the children that they have waited for.
struct TreeTotals {
  double at_s = 0;
  double cpu_s = 0;
  double major_faults = 0;
  std::optional<IoBytes> io;
};

struct TreeHistory {
  std::vector<ProcessHistory> processes; // the root first
  TreeTotals first;
  TreeTotals last;
  std::set<std::string> files_read;
  std::optional<bool> has_gpu_open;
  bool was_refused = false; // the files or the counters of a busy process
};

class Tracker {
public:
  explicit Tracker(int root_pid);

  // Finds every process and thread, and reads all of their counters. False, with nothing changed,
  // once the root has ended.
  bool survey();

  // Far cheaper: the state of the threads that have work, and any new children.
  void glance();

  [[nodiscard]] const TreeHistory& history() const { return history_; }
  [[nodiscard]] bool has_root_ended() const { return history_.processes.front().has_ended; }

private:
  ProcessHistory* follow(int pid, int parent);
  bool read_thread(ProcessHistory& process, int thread) const;
  void read_files(ProcessHistory& process);

  int root_pid_;
  double started_s_;
  TreeHistory history_;
  std::map<int, std::size_t> living_; // places in the history, by pid
};

} // namespace advisor::live
