#include "advisor/probe/cpu_probe.hpp"
#include "advisor/probe/slowdown.hpp"
#include "catch.hpp"

#include <algorithm>
#include <cmath>

using namespace advisor;

namespace {

// Four seconds of a reference that takes about 2 ms, and half as long again from `from_s` to
// `to_s`.
std::vector<ReferenceRun> reference_slowed(double from_s, double to_s) {
  std::vector<ReferenceRun> runs(400);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const double at_s = static_cast<double>(i) / 100;
    const double jitter = i % 2 == 0 ? 1.03 : 0.97;
    runs[i].at_s = at_s;
    runs[i].ms[NativeStage::decode] = 2 * jitter * (at_s >= from_s && at_s < to_s ? 1.5 : 1);
  }
  return runs;
}

double usual_decode_ms(const std::vector<ReferenceRun>& runs) {
  return usual_times(runs).ms[NativeStage::decode];
}

constexpr LoaderInterval calm_interval{
    .seconds = 0.25, .samples = 100, .runnable_s = 0.25, .reference_ms = 2};

// Twenty intervals, of which `count` from the fourth on are `odd`.
Slowdown slowdown_with(const LoaderInterval& odd, int count) {
  std::vector intervals(20, calm_interval);
  std::fill_n(intervals.begin() + 3, count, odd);
  return find_slowdown(intervals, 4);
}

auto left_out(const Slowdown& slowdown) { return std::ranges::count(slowdown.passing, true); }

} // namespace

TEST_CASE("a passing slowdown does not move the reference, wherever it falls") {
  for (const double from_s : {0.0, 0.6, 1.9, 2.8}) {
    const auto runs = reference_slowed(from_s, from_s + 1.2);
    CHECK(mean_without_spikes(runs)[NativeStage::decode] == Approx(2.3).epsilon(0.01));
    CHECK(usual_decode_ms(runs) == Approx(2).epsilon(0.01));
    CHECK(usual_times(runs).disturbance == 0);
  }
  CHECK(usual_times(reference_slowed(0, 0)).settled);
  CHECK_FALSE(usual_times(reference_slowed(0, 1.8)).settled);
}

TEST_CASE("a lasting slowdown is the usual speed, and its size is the disturbance") {
  const auto runs = reference_slowed(0, 3);
  CHECK(usual_decode_ms(runs) == Approx(3).epsilon(0.01));
  CHECK(usual_times(runs).disturbance == Approx(std::log(1.5)).epsilon(0.02));
}

TEST_CASE("one run of the reference that was held up is left out, but a coarse clock's are not") {
  auto runs = reference_slowed(0, 0);
  runs[50].ms[NativeStage::decode] = 200;
  CHECK(mean_without_spikes(runs)[NativeStage::decode] == Approx(2).epsilon(0.01));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i].ms[NativeStage::decode] = i % 5 == 0 ? 10 : 0;
  }
  CHECK(mean_without_spikes(runs)[NativeStage::decode] == Approx(2));
}

TEST_CASE("images that were timed in a slow spell are given at the usual speed") {
  CpuProbe probe;
  probe.stage_ms[NativeStage::read] = 0.1;
  probe.stage_ms[NativeStage::decode] = probe.fit[NativeStage::decode].ms_per_mib = 9;
  probe.reference_ms[NativeStage::decode] = 3;
  use_usual_speed(usual_times(reference_slowed(0, 1)).ms, probe);
  CHECK(probe.stage_ms[NativeStage::decode] == Approx(6).epsilon(0.01));
  CHECK(probe.fit[NativeStage::decode].ms_per_mib == Approx(6).epsilon(0.01));
  CHECK(probe.reference_ms[NativeStage::decode] == Approx(2).epsilon(0.01));
  CHECK(probe.stage_ms[NativeStage::read] == 0.1);
}

TEST_CASE("a loader's passing slowdown is left out on the word of either witness") {
  LoaderInterval crowded = calm_interval;
  crowded.samples = 60;
  LoaderInterval slow_clock = crowded;
  crowded.other_cpus = 2;
  slow_clock.reference_ms = 3.3;
  for (const LoaderInterval& odd : {crowded, slow_clock}) {
    const Slowdown passing = slowdown_with(odd, 6);
    CHECK(left_out(passing) == 6);
    CHECK((passing.passing[3] && passing.passing[8]));
    CHECK(passing.disturbance == 0);

    const Slowdown lasting = slowdown_with(odd, 14);
    CHECK(left_out(lasting) == 0);
    CHECK(lasting.disturbance == Approx(std::log(100 / 60.0)));
  }
}

TEST_CASE("a loader's own stalls and bursts of work stay in its rate") {
  LoaderInterval refill = calm_interval; // of a shuffle buffer
  refill.seconds = refill.runnable_s = 1;
  CHECK(left_out(slowdown_with(refill, 3)) == 0);
  LoaderInterval download = calm_interval; // by a file system's own process
  download.seconds = 1;
  download.other_cpus = 1;
  CHECK(left_out(slowdown_with(download, 3)) == 0);
}

TEST_CASE("other programs that never stop widen the range by their share of the machine") {
  LoaderInterval busy = calm_interval;
  busy.other_cpus = 3;
  const std::vector intervals(20, busy);
  CHECK(find_slowdown(intervals, 4).disturbance == Approx(0.235).epsilon(0.01));
  CHECK(find_slowdown(intervals, 64).disturbance < notable_disturbance);
  CHECK(disturbance_by_others(0.1, 2) == 0);
}
