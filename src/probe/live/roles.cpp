#include "roles.hpp"

namespace advisor::live {
namespace {

using Processes = std::vector<ProcessHistory>;

const std::string& name_of(const ProcessHistory& process) { return main_thread(process).last.name; }

bool runs(const ProcessHistory& process, std::string_view words) {
  return process.command.find(words) != std::string::npos;
}

bool has_training_thread(const ProcessHistory& process) {
  return std::ranges::any_of(process.threads, [](const auto& entry) {
    return std::ranges::any_of(
        std::array{"pt_autograd", "pt_nccl", "pt_gloo", "gloo_", "pt_data_pin"},
        [&](const char* start) { return entry.second.last.name.starts_with(start); });
  });
}

// As Python's multiprocessing starts them, in any of its three ways. A shell forks too.
bool is_multiprocessing_child(const ProcessHistory& process) {
  return (main_thread(process).last.is_fork && !name_of(process).ends_with("sh")) ||
         runs(process, "multiprocessing-fork");
}

using ByPid = std::map<int, const ProcessHistory*>;

// Its parent, or the process for which that is a fork server. Null for the root.
const ProcessHistory* owner_of(const ProcessHistory& process, const ByPid& all) {
  const auto parent = all.find(process.parent);
  if (parent == all.end()) {
    return nullptr;
  }
  const ProcessHistory& above = *parent->second;
  const bool is_server =
      runs(above, "multiprocessing.forkserver") && !main_thread(above).last.is_fork;
  return is_server && all.contains(above.parent) ? all.at(above.parent) : &above;
}

double active_seconds_of(const ProcessHistory& process) {
  double seconds = 0;
  for (const auto& [id, thread] : process.threads) {
    seconds += active_share(shares_of(thread)) * (thread.until_s - thread.from_s);
  }
  return seconds;
}

double active_seconds_of(const Rank& rank) {
  double seconds = active_seconds_of(*rank.trainer);
  for (const ProcessHistory* worker : rank.workers) {
    seconds += active_seconds_of(*worker);
  }
  return seconds;
}

} // namespace

double cpu_seconds_of(const ProcessHistory& process) {
  double seconds = 0;
  for (const auto& [id, thread] : process.threads) {
    seconds += std::max(thread.last.running_s - thread.first.running_s, 0.0);
  }
  return seconds;
}

std::vector<Rank> ranks_in(const Processes& processes, const std::set<int>& gpu_pids) {
  const auto is_named = [](const ProcessHistory& each) {
    return name_of(each) == pytorch_worker_name;
  };
  const auto trains = [&](const ProcessHistory& each) {
    return !is_named(each) && (gpu_pids.contains(each.pid) || has_training_thread(each));
  };
  const auto could_load = [&](const ProcessHistory& each) {
    return is_multiprocessing_child(each) && !trains(each);
  };
  // Recent PyTorch names its workers. Otherwise they are the copies that have no copies themselves.
  const bool names_tell = std::ranges::any_of(processes, is_named);
  ByPid all;
  std::set<int> have_copies;
  for (const ProcessHistory& process : processes) {
    all[process.pid] = &process;
    if (could_load(process)) {
      have_copies.insert(process.parent);
    }
  }
  const auto loads_for = [&](const ProcessHistory& each, const ProcessHistory& owner) {
    return names_tell ? is_named(each) && !is_named(owner)
                      : could_load(each) && !have_copies.contains(each.pid);
  };

  std::map<int, Rank> by_pid;
  for (const ProcessHistory& process : processes) {
    if (trains(process)) {
      by_pid[process.pid].trainer = &process;
    } else if (const ProcessHistory* owner = owner_of(process, all);
               owner != nullptr && loads_for(process, *owner)) {
      by_pid[owner->pid].trainer = owner;
      by_pid[owner->pid].workers.push_back(&process);
    }
  }

  // A compiler's pool or a logger's service looks like a rank, but does next to nothing.
  const ProcessHistory& busiest = *std::ranges::max_element(
      processes, {}, [](const ProcessHistory& each) { return active_seconds_of(each); });
  constexpr double least_share = 0.05;
  std::vector<Rank> ranks;
  for (const auto& [pid, rank] : by_pid) {
    if (names_tell || trains(*rank.trainer) ||
        active_seconds_of(rank) >= least_share * active_seconds_of(busiest)) {
      ranks.push_back(rank);
    }
  }
  if (ranks.empty()) { // a launcher starts its ranks alike
    for (const ProcessHistory& process : processes) {
      if (process.parent == busiest.parent && process.command == busiest.command &&
          process.has_ended == busiest.has_ended) {
        ranks.push_back({&process});
      }
    }
  }
  return ranks;
}

} // namespace advisor::live
