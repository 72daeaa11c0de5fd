#include "../../src/probe/live/machine_counters.hpp"
#include "../../src/probe/live/summary.hpp"
#include "advisor/base/units.hpp"
#include "catch.hpp"
#include "scratch.hpp"

#include <unistd.h>

using namespace advisor;

namespace {

void write_machine(const Scratch& root) {
  root.write("proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 50331648 kB\nCached: 1024 kB\n");
  root.write("proc/pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=9000000\n");
  root.write("proc/self/cgroup", "0::/watcher\n");
  root.write("sys/fs/cgroup/watcher/cpu.max", "10000 100000\n");
}

live::ProcessHistory seen_for_ten_seconds(int pid, int parent, const std::string& name,
                                          double running_s, bool is_fork = false) {
  live::ProcessHistory process{.pid = pid, .parent = parent, .command = name, .cpus = {0}};
  process.threads[pid] = {
      .last = {.name = name, .is_fork = is_fork, .running_s = running_s, .queued_s = 0},
      .until_s = 10};
  return process;
}

HostActivity summary_with(const std::vector<live::ProcessHistory>& processes) {
  return live::summary_of({.tree = {.processes = processes, .last = {.at_s = 10}}});
}

} // namespace

TEST_CASE("the limits are the tightest above the watched process, under either kind of cgroup") {
  const Scratch root;
  write_machine(root);
  double stall_s = 9;
  SECTION("version 2") {
    root.write("proc/42/cgroup", "0::/pod/job\n");
    root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/pod/job/memory.max", "max\n");
    root.write("sys/fs/cgroup/pod/job/io.pressure",
               "some avg10=1.00 total=2000000\nfull total=1\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 5\nnr_periods 80\nnr_throttled 60\n");
    root.write("sys/fs/cgroup/pod/memory.max", "8589934592\n");
    root.write("sys/fs/cgroup/pod/memory.stat",
               "anon_thp 7\nanon 1073741824\nfile_mapped 3\nfile 3221225472\nshmem 1073741824\n"
               "workingset_refault_anon 9\nworkingset_refault_file 5\n");
    stall_s = 2;
  }
  SECTION("version 1") {
    root.write("proc/42/cgroup", "4:memory:/pod/job\n2:cpu,cpuacct:/pod/job\n");
    root.write("sys/fs/cgroup/cpu/pod/job/cpu.cfs_quota_us", "250000\n");
    root.write("sys/fs/cgroup/cpu/pod/job/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu/pod/job/cpu.stat", "nr_periods 80\nnr_throttled 60\n");
    root.write("sys/fs/cgroup/memory/pod/job/memory.limit_in_bytes", "9223372036854771712\n");
    root.write("sys/fs/cgroup/memory/pod/memory.limit_in_bytes", "8589934592\n");
    root.write("sys/fs/cgroup/memory/pod/memory.stat",
               "shmem 0\ntotal_cache 3221225472\ntotal_rss_huge 7\ntotal_rss 1073741824\n"
               "total_shmem 1073741824\ntotal_workingset_refault_file 5\n");
  }
  const live::MachineCounters counters = live::read_machine_counters(root.root(), 42);
  CHECK(counters.sees_cgroup);
  CHECK(counters.cpu_quota == 2.5);
  CHECK(counters.throttled_periods / counters.periods == 0.75);
  CHECK(counters.memory_limit_bytes == 8 * gib);
  CHECK(counters.memory_used_bytes == 2 * gib);
  CHECK(counters.page_cache_bytes == 2 * gib);
  CHECK(counters.refetched_bytes == 5.0 * static_cast<double>(::sysconf(_SC_PAGESIZE)));
  CHECK(counters.io_stall_s == stall_s);
}

TEST_CASE("a cgroup outside our namespace is not mistaken for our own") {
  const Scratch root;
  write_machine(root);
  root.write("proc/42/cgroup", "0::/../other\n");
  root.write("sys/fs/cgroup/cpu.max", "100000 100000\n");
  root.write("sys/fs/cgroup/cpu.stat", "nr_periods 1\n");
  const live::MachineCounters counters = live::read_machine_counters(root.root(), 42);
  CHECK_FALSE(counters.sees_cgroup);
  CHECK_FALSE(counters.cpu_quota);
  CHECK(counters.memory_limit_bytes == 64 * gib);
}

TEST_CASE("the mount that holds most of the open files is the data's") {
  const HostActivity host = live::summary_of(
      {.tree = {.processes = {seen_for_ten_seconds(7, 1, "python", 1)},
                .last = {.at_s = 10},
                .files_read = {"/mnt/my data/a.jpg", "/mnt/my data/b.jpg", "/mnt/my data2/font"}},
       .mounts = live::parse_mounts("22 1 259:1 / / rw shared:1 - ext4 /dev/root rw\n"
                                    "90 22 0:51 / /mnt/my\\040data rw - nfs4 files:/ rw\n")});
  CHECK(host.disk.mount == "/mnt/my data");
  CHECK(host.disk.file_system == "nfs4");
  CHECK(host.disk.remote);
}

TEST_CASE("helpers and a validation loader do not count as workers") {
  const HostActivity host = summary_with(
      {seen_for_ten_seconds(2, 1, "bash", 0), seen_for_ten_seconds(3, 2, "python", 1),
       seen_for_ten_seconds(4, 3, "python", 9, true), seen_for_ten_seconds(5, 3, "python", 9, true),
       seen_for_ten_seconds(6, 3, "python", 0, true), seen_for_ten_seconds(7, 3, "compiler", 0),
       seen_for_ten_seconds(8, 7, "compiler", 0, true)});
  REQUIRE(host.trainers.size() == 1);
  CHECK(host.trainers[0].pid == 3);
  CHECK(host.trainers[0].workers == 2);
  CHECK(host.trainers[0].idle_workers == 1);
  CHECK(host.trainers[0].worker_time.running == Approx(0.9));
}

TEST_CASE("delay accounting shows the waits that glances missed") {
  live::ProcessHistory process = seen_for_ten_seconds(7, 1, "python", 2);
  process.threads[7].last.disk_delay_s = 6;
  CHECK(summary_with({process}).trainers[0].time.storage == Approx(0.6));
}
