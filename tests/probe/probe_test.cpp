#include "advisor/base/units.hpp"
#include "advisor/probe/cpu_probe.hpp"
#include "advisor/probe/pipeline.hpp"
#include "advisor/probe/reference.hpp"
#include "catch.hpp"
#include "scratch.hpp"

#include <numeric>

using namespace advisor;

namespace {

std::vector<int> cpus_up_to(int count) {
  std::vector<int> cpus(static_cast<std::size_t>(count));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

} // namespace

TEST_CASE("threads follow the tighter of quota and affinity") {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal:       67108864 kB\n");
  SECTION("cgroup v2, with the limit on a parent group") {
    root.write("proc/self/cgroup", "0::/pod/app\n");
    root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/pod/memory.max", "8589934592\n");
    root.write("sys/fs/cgroup/pod/cpu.stat", "nr_periods 9\nnr_throttled 7\n");
  }
  SECTION("cgroup v1, mounted at the container's own group") {
    root.write("proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8589934592\n");
    root.write("sys/fs/cgroup/cpu/cpu.stat", "nr_throttled 7\n");
  }
  const LocalMachine machine = describe_machine(root.root(), cpus_up_to(96));
  CHECK(usable_vcpus(machine) == 2.5);
  CHECK(thread_counts(machine) == std::vector{1, 2});
  CHECK(machine.ram_gib == 8);
  CHECK(throttled_periods(root.root()) == 7);
  CHECK(usable_vcpus(describe_machine(root.root(), {3, 9})) == 2);
}

TEST_CASE("without a quota, every small thread count is tried and then doublings") {
  const Scratch root;
  root.write("sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0,1\n");
  root.write("sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "0,1\n");
  root.write("proc/driver/nvidia/gpus/0000:00:1e.0/information", "Model: \t\t Tesla T4\nIRQ: 1\n");
  const LocalMachine machine = describe_machine(root.root(), cpus_up_to(40));
  CHECK(thread_counts(machine) == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 40});
  CHECK(machine.cores == 39);
  CHECK(machine.gpus == std::vector<std::string>{"Tesla T4"});
}

TEST_CASE("the probe predicts the dataset's mean image, not its sample's") {
  std::vector<Timing> timings;
  for (int i = 0; i < 60; ++i) {
    Timing timing{.bytes = (1 + i % 7) * mib / 10, .pixels = (1 + i % 5) * 1e5};
    timing.ms[NativeStage::decode] = 0.1 + 6 * timing.bytes / mib + 4 * timing.pixels / 1e6;
    timings.push_back(timing);
  }
  const DatasetSummary dataset{.samples = 10, .bytes = 10 * mib, .mean_pixels = 2e6};
  CpuProbe probe;
  fit_timings(timings, dataset, probe);
  CHECK(probe.stage_ms[NativeStage::decode] == Approx(14.1).epsilon(1e-3));
  CHECK(probe.fit[NativeStage::decode].ms_per_mib == Approx(6).epsilon(1e-3));
  CHECK(probe.relative_error < 1e-3);

  for (std::size_t i = 0; i < timings.size(); ++i) {
    timings[i].ms[NativeStage::resize] = i % 2 == 0 ? 0 : 2; // a deviation of one
  }
  fit_timings(timings, dataset, probe);
  CHECK(probe.relative_error == Approx(1.96 / std::sqrt(60.0) / 15.1).epsilon(0.1));
}

TEST_CASE("resizing averages what it shrinks and keeps to the crop") {
  Image stripes = flat_image(64, 64, 0);
  for (std::size_t i = 0; i < stripes.rgb.size(); ++i) {
    const std::size_t x = i / 3 % 64;
    stripes.rgb[i] = x < 32 ? 200 * (x % 2) : 255;
  }
  Image resized;
  resize_crop(stripes, {0, 8, {32, 32}}, {4, 4}, resized);
  for (const std::uint8_t value : resized.rgb) {
    CHECK(static_cast<double>(value) == Approx(100).margin(4));
  }
  resize_crop(stripes, {63, 63, {1, 1}}, {5, 5}, resized);
  CHECK(resized.rgb == Bytes(75, 255));
}

TEST_CASE("flip and normalize give PyTorch's values") {
  Image image{{2, 1}, {255, 0, 0, 0, 0, 255}};
  flip(image);
  CHECK(image.rgb == Bytes{0, 0, 255, 255, 0, 0});
  std::vector<float> tensor;
  normalize(image, tensor);
  CHECK(tensor[0] == Approx(-0.485 / 0.229));
  CHECK(tensor[1] == Approx(0.515 / 0.229));
  CHECK(tensor[4] == Approx(0.594 / 0.225));
}

TEST_CASE("a random crop lies inside any image") {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const ImageSize size{1 + i % 97, 1 + i * 7 % 301};
    const Box box = random_crop(size, random);
    REQUIRE(std::min({box.left, box.top, box.size.width - 1, box.size.height - 1}) >= 0);
    REQUIRE(box.left + box.size.width <= size.width);
    REQUIRE(box.top + box.size.height <= size.height);
  }
}

TEST_CASE("the reference photo stops when its time is up, but is always timed once") {
  ReferenceTimer timer;
  CHECK(timer.run_until([] { return true; }, 40) == 1);
  CHECK(usual_times(timer.runs()).ms[NativeStage::decode] > 0);
  int looks = 0;
  CHECK(timer.run_until([&] { return ++looks == 2; }, 40) == 2);
  CHECK(timer.run_until([] { return false; }, 3) == 3);
}
