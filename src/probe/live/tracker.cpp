#include "tracker.hpp"

#include "advisor/base/process.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/machine.hpp"

#include <unistd.h>

namespace advisor::live {
namespace {

constexpr std::size_t most_files_kept = 4096;

int times_in(const ThreadHistory& thread, State state) {
  const auto found = thread.seen.find(state);
  return found != thread.seen.end() ? found->second : 0;
}

// Most of a trainer's hundred threads never wake, and are not worth a glance.
bool has_work(const ThreadHistory& thread) {
  constexpr double least_share = 0.005;
  return times_in(thread, State::on_storage) > 0 ||
         thread.last.running_s - thread.first.running_s >
             least_share * (thread.until_s - thread.from_s);
}

} // namespace

TimeShares shares_of(const ThreadHistory& thread) {
  const double seconds = thread.until_s - thread.from_s;
  if (seconds <= 0) {
    return {};
  }
  const auto share = [&](double spent_s, double most) {
    return std::clamp(spent_s / seconds, 0.0, std::max(most, 0.0));
  };
  const double runnable = times_in(thread, State::runnable);
  const double blocked = times_in(thread, State::on_storage);
  const double asleep = times_in(thread, State::asleep) + times_in(thread, State::stopped);
  TimeShares time{.running = share(thread.last.running_s - thread.first.running_s, 1)};
  const double queued_s =
      thread.last.queued_s
          ? *thread.last.queued_s - thread.first.queued_s.value_or(0)
          : seconds * (runnable / std::max(runnable + blocked + asleep, 1.0) - time.running);
  time.queued = share(queued_s, 1 - time.running);
  // We get a CPU more easily while the job sleeps, so our glances only divide up its sleep.
  const double off_cpu = 1 - cpu_demand(time);
  const double blocked_s = seconds * off_cpu * blocked / std::max(blocked + asleep, 1.0);
  time.storage =
      share(std::max(blocked_s, thread.last.disk_delay_s - thread.first.disk_delay_s), off_cpu);
  return time;
}

Tracker::Tracker(int root_pid) : root_pid_(root_pid), started_s_(seconds_since_boot()) {}

bool Tracker::read_thread(ProcessHistory& process, int thread) const {
  const auto reading = read_task(process.pid, thread);
  if (!reading || reading->state == State::ended) {
    return false;
  }
  const double now_s = seconds_since_boot();
  const auto [place, is_first] = process.threads.try_emplace(thread);
  ThreadHistory& history = place->second;
  if (is_first) {
    const bool is_new = reading->started_s > started_s_;
    history.first = is_new ? TaskReading{} : *reading;
    history.from_s = is_new ? reading->started_s : now_s;
  } else if (reading->started_s != history.last.started_s) { // its number was given out again
    return false;
  }
  history.last = *reading;
  history.until_s = now_s;
  ++history.seen[reading->state];
  return true;
}

ProcessHistory* Tracker::follow(int pid, int parent) {
  if (!living_.contains(pid)) {
    ProcessHistory process{.pid = pid, .parent = parent};
    if (pid == ::getpid() || !read_thread(process, pid)) {
      return nullptr;
    }
    process.command = proc_text(pid, "cmdline");
    process.is_new = main_thread(process).last.started_s > started_s_;
    process.cpus = cpus_of(pid);
    living_[pid] = history_.processes.size();
    history_.processes.push_back(std::move(process));
  }
  if (const auto above = living_.find(parent); above != living_.end()) {
    history_.processes[above->second].has_children = true;
  }
  return &history_.processes[living_.at(pid)];
}

void Tracker::read_files(ProcessHistory& process) {
  const auto files = open_files_of(process.pid);
  if (!files) { // a launcher such as sudo is often another user's, and that hides nothing
    history_.was_refused |= (has_work(main_thread(process)) || !process.has_children) &&
                            read_thread(process, process.pid);
    return;
  }
  history_.has_gpu_open = history_.has_gpu_open.value_or(false) || files->has_gpu;
  process.connections.insert(files->connections.begin(), files->connections.end());
  if (history_.files_read.size() < most_files_kept) {
    history_.files_read.insert(files->being_read.begin(), files->being_read.end());
  }
}

bool Tracker::survey() {
  if (!history_.processes.empty() && has_root_ended()) {
    return false;
  }
  const std::vector<ProcessStatus> tree = process_tree(root_pid_);
  ProcessHistory* root = tree.empty() ? nullptr : follow(root_pid_, tree.front().parent);
  if (root == nullptr || !read_thread(*root, root_pid_)) {
    return false;
  }
  TreeTotals totals{.at_s = seconds_since_boot()};
  for (const ProcessStatus& status : tree) {
    follow(status.pid, status.parent);
  }
  for (const ProcessStatus& status : tree) {
    if (status.pid == ::getpid()) {
      continue;
    }
    totals.cpu_s += status.own_cpu_s + status.reaped_cpu_s;
    totals.major_faults += major_faults_of(status.pid);
    if (const auto io = read_io(status.pid)) {
      const IoBytes sum = totals.io.value_or(IoBytes{});
      totals.io = {sum.read + io->read, sum.fetched + io->fetched, sum.written + io->written};
    }
    ProcessHistory* process = follow(status.pid, status.parent);
    if (process == nullptr) {
      continue;
    }
    for (const int thread : threads_of(status.pid)) {
      read_thread(*process, thread);
    }
    const double earlier_s =
        process->first_reaped_cpu_s.value_or(process->is_new ? 0 : status.reaped_cpu_s);
    process->first_reaped_cpu_s = earlier_s;
    process->reaped_cpu_s = status.reaped_cpu_s - earlier_s;
    // Not smaps, which would hold the job's memory map for as long as it takes to walk it.
    const std::string text = proc_text(status.pid, "status");
    process->private_bytes = number_after(text, "RssAnon") * kib;
    process->swapped_bytes = number_after(text, "VmSwap") * kib;
    // It may have been caught between its fork and its exec.
    if (std::string command = process->is_new ? proc_text(status.pid, "cmdline") : "";
        !command.empty()) {
      process->command = std::move(command);
    }
    read_files(*process);
  }
  history_.first = history_.first.at_s > 0 ? history_.first : totals;
  history_.last = totals;
  return true;
}

void Tracker::glance() {
  std::vector<std::pair<int, int>> children;
  std::erase_if(living_, [&](const auto& entry) {
    ProcessHistory& process = history_.processes[entry.second];
    process.has_ended = !read_thread(process, process.pid);
    if (process.has_ended) {
      return true;
    }
    for (const auto& [id, thread] : process.threads) {
      // One that was not there at the last survey has ended.
      if (id != process.pid && thread.until_s >= history_.last.at_s && has_work(thread)) {
        read_thread(process, id);
      }
    }
    if (process.has_children || process.pid == root_pid_) {
      for (const int child : children_of(process.pid)) {
        children.emplace_back(child, process.pid);
      }
    }
    return false;
  });
  for (const auto& [child, parent] : children) {
    follow(child, parent);
  }
}

} // namespace advisor::live
