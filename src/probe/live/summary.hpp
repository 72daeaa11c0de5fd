#pragma once

#include "machine_counters.hpp"
#include "tracker.hpp"

namespace advisor::live {

struct Watched {
  TreeHistory tree;
  MachineCounters first;
  MachineCounters last;
  std::map<std::string, std::string> mounts;
  std::set<int> gpu_pids;
  bool has_ended = false;
};

// From counters to rates and shares.
HostActivity summary_of(const Watched& watched);

} // namespace advisor::live
