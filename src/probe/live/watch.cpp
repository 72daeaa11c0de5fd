#include "advisor/base/error.hpp"
#include "advisor/base/process.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/live.hpp"
#include "advisor/probe/machine.hpp"
#include "nvml.hpp"
#include "roles.hpp"
#include "summary.hpp"

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <random>
#include <thread>

namespace advisor {
namespace live {
namespace {

// Repeats a reading at its usual interval, or more seldom where that would cost too much: on a
// machine with thousands of processes, or for a job with hundreds of threads.
class Pace {
public:
  Pace(double interval_s, double most_cpus) : interval_s_(interval_s), most_cpus_(most_cpus) {}

  template <class Read> void run_if_due(const Read& read) {
    if (wall_seconds() < due_s_) {
      return;
    }
    const double before_s = thread_cpu_seconds();
    read();
    // At fixed intervals we could fall into step with the job, and always see the same phase.
    const double jitter = std::uniform_real_distribution(0.5, 1.5)(dice_);
    due_s_ = wall_seconds() +
             jitter * std::max(interval_s_, (thread_cpu_seconds() - before_s) / most_cpus_);
  }

  [[nodiscard]] double due_s() const { return due_s_; }

private:
  double interval_s_;
  double most_cpus_;
  double due_s_ = 0;
  std::minstd_rand dice_;
};

// A launcher may lie outside the cgroup and the mounts of what it starts.
int busiest_in(int pid) {
  const std::vector<ProcessStatus> tree = process_tree(pid);
  return tree.empty() ? pid : std::ranges::max(tree, {}, &ProcessStatus::own_cpu_s).pid;
}

// Each kind of reading may use this many CPUs, so that all three stay well under 1% of the job's.
double cpus_to_spend(int member) {
  constexpr double share = 0.002;
  const double quota = read_machine_counters("/", member).cpu_quota.value_or(unlimited);
  return share * std::max(std::min(static_cast<double>(cpus_of(member).size()), quota), 1.0);
}

// Up to the last survey that found the job alive, so that its winding down is left out.
Watched follow_job(int pid, double seconds, GpuWatcher& gpus, const Progress& progress) {
  const int member = busiest_in(pid);
  const double most_cpus = cpus_to_spend(member);
  Watched watched{.mounts = parse_mounts(proc_text(member, "mountinfo"))};
  Tracker tracker(pid);
  const auto survey = [&] {
    watched.has_ended = !tracker.survey();
    if (!watched.has_ended) {
      // The member may be a worker, which ends with its epoch.
      watched.last = read_machine_counters("/", read_task(member, member) ? member : pid);
      watched.first = watched.tree.processes.empty() ? watched.last : watched.first;
      watched.tree = tracker.history();
      gpus.read_details();
    }
  };
  Pace surveys(2, most_cpus);
  Pace glances(0.05, most_cpus);
  Pace gpu_readings(0.25, most_cpus); // the driver averages over 1/6 s to 1 s
  surveys.run_if_due(survey);
  const double end_s = wall_seconds() + seconds;
  while (!watched.has_ended && !tracker.has_root_ended() && wall_seconds() < end_s) {
    progress(in_words({"watching", {{"seconds", std::ceil(end_s - wall_seconds())}}}));
    const double next_s = std::min({surveys.due_s(), glances.due_s(), gpu_readings.due_s(), end_s});
    std::this_thread::sleep_for(std::chrono::duration<double>(next_s - wall_seconds()));
    glances.run_if_due([&] { tracker.glance(); });
    gpu_readings.run_if_due([&] { gpus.read_utilization(); });
    surveys.run_if_due(survey);
  }
  survey();
  watched.gpu_pids = gpus.pids();
  return watched;
}

} // namespace
} // namespace live

void check_watchable(int pid) {
  const auto task = live::read_task(pid, pid);
  if (!task || task->state == live::State::ended) {
    const bool is_hidden = !task && ::getpgid(pid) >= 0; // /proc is mounted with hidepid
    throw InputError({"no-such-process", {{"pid", pid}, {"hidden", is_hidden}}, "pid"});
  }
  const std::string status = live::proc_text(pid, "status");
  const double process = number_after(status, "Tgid");
  const bool is_thread = process > 0 && process != pid;
  if (is_thread || task->name == live::pytorch_worker_name) {
    throw InputError({"pid-is-a-part",
                      {{"pid", pid},
                       {"thread", is_thread},
                       {"whole", std::to_string(std::lround(
                                     is_thread ? process : number_after(status, "PPid")))}},
                      "pid"});
  }
}

JobActivity watch_job(int pid, double seconds, const Progress& progress) {
  check_watchable(pid);
  live::GpuWatcher gpus;
  const live::Watched watched = live::follow_job(pid, seconds, gpus, progress);
  const double seen_s = watched.tree.last.at_s - watched.tree.first.at_s;
  if (seen_s <= 0) {
    throw Failure({"ended-too-soon", {{"pid", pid}}});
  }
  JobActivity job{.host = live::summary_of(watched)};
  if (watched.tree.was_refused) {
    job.findings.push_back(Finding{"not-permitted"});
  }
  if (!watched.last.sees_cgroup) {
    job.findings.push_back(Finding{"cgroup-not-seen"});
  }
  if (watched.has_ended) {
    job.findings.push_back({"ended-while-watched", {{"seconds", seen_s}}});
  }
  std::set<int> pids;
  for (const live::ProcessHistory& process : watched.tree.processes) {
    pids.insert(process.pid);
  }
  gpus.report(pids, job);
  return job;
}

} // namespace advisor
