#pragma once

// Which processes train, which load data for them, and which do neither.

#include "tracker.hpp"

namespace advisor::live {

inline constexpr std::string_view pytorch_worker_name = "pt_data_worker";

struct Rank {
  const ProcessHistory* trainer = nullptr;
  std::vector<const ProcessHistory*> workers; // those that have ended too
};

// Never empty. `gpu_pids` are the processes that the driver lists.
std::vector<Rank> ranks_in(const std::vector<ProcessHistory>& processes,
                           const std::set<int>& gpu_pids);

// Of all of its threads, during the watch.
double cpu_seconds_of(const ProcessHistory& process);

} // namespace advisor::live
