#include "tree_usage.hpp"

#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

std::string proc_file(pid_t pid, std::string_view name) {
  return read_small_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

double queued_seconds(pid_t pid) {
  double nanoseconds = 0;
  std::error_code error; // it may end meanwhile
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), error), end;
       !error && task != end; task.increment(error)) {
    const auto fields = split(read_small_file(task->path() / "schedstat").value_or(""), ' ');
    nanoseconds += fields.size() > 1 ? decimal_number(fields[1]).value_or(0) : 0;
  }
  return nanoseconds / 1e9;
}

// Looks through a shell that only waits for the real program.
const ProcessStatus& main_of(const std::vector<ProcessStatus>& tree) {
  const ProcessStatus* main = &tree.front();
  while (std::ranges::count(tree, main->pid, &ProcessStatus::parent) == 1 &&
         trim(proc_file(main->pid, "comm")).ends_with("sh")) {
    main = &*std::ranges::find(tree, main->pid, &ProcessStatus::parent);
  }
  return *main;
}

} // namespace

TreeUsage usage_of(const std::vector<ProcessStatus>& tree) {
  TreeUsage usage;
  if (tree.empty()) {
    return usage;
  }
  const ProcessStatus& main = main_of(tree);
  for (const ProcessStatus& process : tree) {
    // Bytes asked for, since the page cache hides them from the count of bytes fetched.
    const double bytes = number_after(proc_file(process.pid, "io"), "rchar");
    usage.cpu_s += process.own_cpu_s + process.reaped_cpu_s;
    usage.read_bytes += bytes;
    usage.queued_s += queued_seconds(process.pid);
  }
  usage.main_process_cpu_s = main.own_cpu_s;
  const std::string thread = fmt::format("task/{}/", main.pid);
  usage.main_thread_cpu_s =
      read_status(fmt::format("/proc/{}/{}stat", main.pid, thread)).value_or(main).own_cpu_s;
  usage.main_read_bytes = number_after(proc_file(main.pid, thread + "io"), "rchar");
  return usage;
}

double allocated_gib_of(const std::vector<ProcessStatus>& tree) {
  double allocated_gib = 0;
  for (const ProcessStatus& process : tree) {
    allocated_gib += number_after(proc_file(process.pid, "status"), "RssAnon:") * kib / gib;
  }
  return allocated_gib;
}

TreeMemory memory_of(const std::vector<ProcessStatus>& tree) {
  const pid_t main = tree.empty() ? 0 : main_of(tree).pid;
  TreeMemory memory;
  for (const ProcessStatus& process : tree) {
    const std::string rollup = proc_file(process.pid, "smaps_rollup");
    const auto gib_of = [&](std::string_view key) { return number_after(rollup, key) * kib / gib; };
    // Batches on their way through shared memory come and go, and the model counts them apart.
    const double own_gib = std::max(0.0, gib_of("Private_Dirty:") - gib_of("Pss_Shmem:"));
    memory.total_gib += gib_of("Pss:");
    memory.workers_private_gib += process.pid != main ? own_gib : 0;
  }
  return memory;
}

} // namespace advisor
