#include "summary.hpp"

#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/machine.hpp"
#include "roles.hpp"

#include <cmath>

namespace advisor::live {
namespace {

double seconds_of(const ThreadHistory& thread) { return thread.until_s - thread.from_s; }

struct Timed {
  TimeShares time;
  double from_s = 0;
  double until_s = 0;
};

Timed timed(const ThreadHistory& thread) {
  return {shares_of(thread), thread.from_s, thread.until_s};
}

double total_seconds(const std::vector<Timed>& threads) {
  double seconds = 0;
  for (const Timed& thread : threads) {
    seconds += thread.until_s - thread.from_s;
  }
  return seconds;
}

// In which any of them was alive.
double covered_seconds(std::vector<Timed> threads) {
  std::ranges::sort(threads, {}, &Timed::from_s);
  double seconds = 0;
  double reached_s = 0;
  for (const Timed& thread : threads) {
    seconds += std::max(thread.until_s - std::max(thread.from_s, reached_s), 0.0);
    reached_s = std::max(reached_s, thread.until_s);
  }
  return seconds;
}

int alive_at_once(const std::vector<Timed>& threads) {
  const double covered_s = covered_seconds(threads);
  return covered_s > 0 ? static_cast<int>(std::lround(total_seconds(threads) / covered_s)) : 0;
}

TimeShares mean_of(const std::vector<Timed>& threads) {
  const double total_s = std::max(total_seconds(threads), 1e-9);
  TimeShares mean;
  for (const Timed& thread : threads) {
    const double weight = (thread.until_s - thread.from_s) / total_s;
    for (const auto part : {&TimeShares::running, &TimeShares::queued, &TimeShares::storage}) {
      mean.*part = std::min(mean.*part + weight * thread.time.*part, 1.0);
    }
  }
  return mean;
}

// Takes out and returns those that do far less than the rest, such as a validation loader's.
std::vector<Timed> take_idle(std::vector<Timed>& threads) {
  constexpr double far_less = 0.2;
  const double least = far_less * active_share(mean_of(threads));
  const auto idle = std::ranges::partition(
      threads, [&](const Timed& thread) { return active_share(thread.time) >= least; });
  std::vector<Timed> taken(idle.begin(), idle.end());
  threads.erase(idle.begin(), idle.end());
  return taken;
}

TimeShares added(TimeShares time, const TimeShares& more) {
  time.running = std::min(time.running + more.running, 1.0);
  time.queued = std::min(time.queued + more.queued, 1 - time.running);
  time.storage = std::clamp(time.storage + more.storage, 0.0, std::max(1 - cpu_demand(time), 0.0));
  return time;
}

// With that of the programs that it runs and waits for, such as ffmpeg.
double worker_cpu_seconds(const ProcessHistory& worker, const TreeHistory& tree) {
  double seconds = cpu_seconds_of(worker) + worker.reaped_cpu_s;
  for (const ProcessHistory& child : tree.processes) {
    seconds += child.parent == worker.pid && !child.has_ended ? cpu_seconds_of(child) : 0;
  }
  return seconds;
}

void add_workers(const Rank& rank, const TreeHistory& tree, TrainerActivity& trainer) {
  const double seconds = std::max(seconds_of(main_thread(*rank.trainer)), 1e-9);
  std::vector<Timed> workers;
  for (const ProcessHistory* worker : rank.workers) {
    const ThreadHistory& thread = main_thread(*worker);
    const double cpu_s = worker_cpu_seconds(*worker, tree);
    Timed& each = workers.emplace_back(timed(thread));
    // While its other threads or its children work, it is at work.
    const double others = cpu_s / std::max(seconds_of(thread), 1e-9) - each.time.running;
    each.time.running += std::clamp(others, 0.0, 1 - active_share(each.time));
    trainer.worker_cpus += cpu_s / seconds;
    trainer.worker_starts += static_cast<int>(worker->is_new);
    // A fork inherits the trainer's own, to the other ranks and to a tracker.
    trainer.workers_use_network |=
        !std::ranges::includes(rank.trainer->connections, worker->connections);
  }
  trainer.idle_workers = alive_at_once(take_idle(workers));
  trainer.workers = alive_at_once(workers);
  trainer.worker_time = mean_of(workers);
  trainer.without_workers_share = std::clamp(1 - covered_seconds(workers) / seconds, 0.0, 1.0);
}

TrainerActivity trainer_of(const Rank& rank, const TreeHistory& tree) {
  const ProcessHistory& process = *rank.trainer;
  const double seconds = std::max(seconds_of(main_thread(process)), 1e-9);
  TrainerActivity trainer{.pid = process.pid,
                          .time = shares_of(main_thread(process)),
                          .cpus = cpu_seconds_of(process) / seconds};
  std::vector<Timed> others;
  for (const auto& [id, thread] : process.threads) {
    const TimeShares time = shares_of(thread);
    if (thread.last.name.starts_with("pt_autograd")) { // the main thread sleeps while it runs
      trainer.time = added(trainer.time, time);
    } else if (thread.last.name == "pt_data_pin") { // each epoch has a new one
      trainer.pinning_share =
          std::min(trainer.pinning_share + time.running * seconds_of(thread) / seconds, 1.0);
    } else if (constexpr double awake = 0.02; id != process.pid && active_share(time) > awake) {
      others.push_back(timed(thread));
    }
  }
  take_idle(others);
  trainer.thread_time = mean_of(others);
  add_workers(rank, tree, trainer);
  return trainer;
}

std::vector<ProcessActivity> processes_of(const TreeHistory& tree, const std::vector<Rank>& ranks) {
  std::map<const ProcessHistory*, Role> roles;
  for (const Rank& rank : ranks) {
    roles[rank.trainer] = Role::trainer;
    for (const ProcessHistory* worker : rank.workers) {
      roles[worker] = Role::worker;
    }
  }
  std::vector<ProcessActivity> processes;
  for (const ProcessHistory& process : tree.processes) {
    const ThreadHistory& thread = main_thread(process);
    const Role role = roles.try_emplace(&process, Role::other).first->second;
    if (seconds_of(thread) > 0 && (role != Role::other || !process.has_ended)) {
      processes.push_back({process.pid, printable(thread.last.name), role, seconds_of(thread),
                           cpu_seconds_of(process) / seconds_of(thread), shares_of(thread)});
    }
  }
  return processes;
}

// Some libraries pin the workers to one CPU and leave the trainer free, so theirs is what counts.
std::vector<int> allowed_cpus(const std::vector<Rank>& ranks) {
  std::set<int> cpus;
  for (const Rank& rank : ranks) {
    for (const ProcessHistory* process :
         rank.workers.empty() ? std::vector{rank.trainer} : rank.workers) {
      cpus.insert(process->cpus.begin(), process->cpus.end());
    }
  }
  return {cpus.begin(), cpus.end()};
}

CpuActivity cpu_of(const Watched& watched, const std::vector<Rank>& ranks, double seconds) {
  const std::vector<int> allowed = allowed_cpus(ranks);
  double followed_s = 0; // the tree's total loses a process that ends with nobody to wait for it
  for (const ProcessHistory& process : watched.tree.processes) {
    followed_s += cpu_seconds_of(process);
  }
  const auto is_one_cpu = [](const std::string& line) {
    return line.starts_with("cpu") && !line.starts_with("cpu ");
  };
  CpuActivity cpu{
      .online =
          static_cast<int>(std::ranges::count_if(split(watched.last.proc_stat, '\n'), is_one_cpu)),
      .allowed = std::max(static_cast<int>(allowed.size()), 1),
      .cores = std::max(describe_machine("/", allowed).cores, 1),
      .quota = watched.last.cpu_quota,
      .used = std::max(watched.tree.last.cpu_s - watched.tree.first.cpu_s, followed_s) / seconds};
  const double occupied_s = occupied_cpu_seconds(watched.last.proc_stat, allowed) -
                            occupied_cpu_seconds(watched.first.proc_stat, allowed);
  cpu.used_by_others = std::max(occupied_s / seconds - cpu.used, 0.0);
  if (const double periods = watched.last.periods - watched.first.periods; periods > 0) {
    cpu.throttled_share = std::clamp(
        (watched.last.throttled_periods - watched.first.throttled_periods) / periods, 0.0, 1.0);
  }
  return cpu;
}

double per_second(double first, double last, double seconds) {
  return std::max(last - first, 0.0) / seconds;
}

std::optional<double> pressure_of(std::optional<double> first_s, std::optional<double> last_s,
                                  double seconds) {
  return first_s && last_s ? std::optional(std::min(per_second(*first_s, *last_s, seconds), 1.0))
                           : std::nullopt;
}

MemoryActivity memory_of(const Watched& watched, const std::vector<Rank>& ranks, double seconds) {
  const TreeHistory& tree = watched.tree;
  const MachineCounters& first = watched.first;
  const MachineCounters& last = watched.last;
  MemoryActivity memory{
      .limit_gib = last.memory_limit_bytes / gib,
      .page_cache_gib = std::max(last.page_cache_bytes, 0.0) / gib,
      .major_faults_per_s = per_second(tree.first.major_faults, tree.last.major_faults, seconds),
      .swap_in_mib_s = per_second(first.swapped_in_bytes, last.swapped_in_bytes, seconds) / mib,
      .refetched_mib_s = per_second(first.refetched_bytes, last.refetched_bytes, seconds) / mib,
      .pressure = pressure_of(first.memory_stall_s, last.memory_stall_s, seconds)};
  for (const ProcessHistory& process : tree.processes) {
    memory.used_gib += process.has_ended ? 0 : process.private_bytes / gib;
    memory.swapped_gib += process.has_ended ? 0 : process.swapped_bytes / gib;
  }
  for (const Rank& rank : ranks) {
    memory.trainers_gib += rank.trainer->private_bytes / gib;
  }
  // That sum counts the pages that forks share once for each of them.
  memory.used_gib = std::min(std::max(memory.used_gib, memory.trainers_gib),
                             std::max(last.memory_used_bytes, 0.0) / gib);
  return memory;
}

DiskActivity disk_of(const Watched& watched, double seconds) {
  DiskActivity disk{.pressure =
                        pressure_of(watched.first.io_stall_s, watched.last.io_stall_s, seconds)};
  const auto& first = watched.tree.first.io;
  if (const auto& last = watched.tree.last.io; first && last && !watched.tree.was_refused) {
    disk.read_mib_s = per_second(first->read, last->read, seconds) / mib;
    disk.fetched_mib_s = per_second(first->fetched, last->fetched, seconds) / mib;
    disk.written_mib_s = per_second(first->written, last->written, seconds) / mib;
  }
  std::map<std::string, int> files;
  for (std::filesystem::path path : watched.tree.files_read) {
    while (path.has_relative_path() && !watched.mounts.contains(path)) {
      path = path.parent_path();
    }
    if (watched.mounts.contains(path) && ++files[path] > files[disk.mount]) {
      disk.mount = path;
      disk.file_system = watched.mounts.at(path);
    }
  }
  disk.remote = is_remote_file_system(disk.file_system);
  return disk;
}

} // namespace

HostActivity summary_of(const Watched& watched) {
  const TreeHistory& tree = watched.tree;
  const double seconds = tree.last.at_s - tree.first.at_s;
  const std::vector<Rank> ranks = ranks_in(tree.processes, watched.gpu_pids);
  HostActivity host{.seconds = seconds,
                    .uses_gpu = tree.was_refused ? std::nullopt : tree.has_gpu_open,
                    .processes = processes_of(tree, ranks),
                    .cpu = cpu_of(watched, ranks, seconds),
                    .memory = memory_of(watched, ranks, seconds),
                    .disk = disk_of(watched, seconds)};
  for (const Rank& rank : ranks) {
    host.trainers.push_back(trainer_of(rank, tree));
    host.stopped |= main_thread(*rank.trainer).last.state == State::stopped;
    if (watched.gpu_pids.contains(rank.trainer->pid)) {
      host.uses_gpu = true;
    }
  }
  return host;
}

} // namespace advisor::live
