#include "advisor/probe/slowdown.hpp"

#include "advisor/base/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double same_speed = 1.1;   // an idle machine's spells stay within this of each other
constexpr double spike_factor = 2.5; // more than a shared core or a coarse clock explains
constexpr double spell_s = 0.25;
constexpr std::size_t least_spell_runs = 5;
constexpr double least_other_cpus = 0.3;
constexpr double largest_disturbance = 0.6; // more is queueing, which CPU times do not show

double median_around(const std::vector<double>& values, std::size_t index, std::size_t reach) {
  const std::size_t first = index - std::min(index, reach);
  const auto near =
      std::span(values).subspan(first, std::min(index + reach + 1, values.size()) - first);
  return median({near.begin(), near.end()});
}

StageTimes mean_of_stages(const std::vector<StageTimes>& times) {
  StageTimes mean;
  for (const NativeStage stage : native_stages) {
    for (const StageTimes& each : times) {
      mean[stage] += each[stage] / static_cast<double>(times.size());
    }
    // Some sandboxes tick the thread clock in whole milliseconds, and a zero cannot be divided by.
    mean[stage] = stage == NativeStage::read ? 0 : std::max(mean[stage], 1e-3);
  }
  return mean;
}

// So that a moment weighs the same however many runs fell into it.
std::vector<StageTimes> spell_means(std::span<const ReferenceRun> runs) {
  std::vector<StageTimes> spells;
  while (!runs.empty()) {
    std::size_t count = std::min(least_spell_runs, runs.size());
    while (count < runs.size() && runs[count].at_s < runs.front().at_s + spell_s) {
      ++count;
    }
    count = runs.size() - count < least_spell_runs ? runs.size() : count;
    spells.push_back(mean_without_spikes(runs.first(count)));
    runs = runs.subspan(count);
  }
  return spells;
}

// Where other programs ran, or the reference was slow, beyond what the calmest quarter shows.
std::vector<bool> witnessed(const std::vector<LoaderInterval>& intervals) {
  std::vector<double> others;
  std::vector<double> reference_ms;
  for (const LoaderInterval& interval : intervals) {
    others.push_back(interval.other_cpus);
    reference_ms.push_back(interval.reference_ms);
  }
  const double calm_others = quantile(others, 0.25);
  // Each is a single run, so it needs a neighbour's support and a wider margin.
  const double slow_ms = same_speed * same_speed * quantile(reference_ms, 0.25);
  std::vector<bool> seen;
  seen.reserve(intervals.size());
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    seen.push_back(others[i] > calm_others + least_other_cpus ||
                   median_around(reference_ms, i, 1) > slow_ms);
  }
  return seen;
}

struct IntervalTotal {
  int count = 0;
  double seconds = 0;
  double samples = 0;
  double runnable_s = 0;
};

} // namespace

StageTimes mean_without_spikes(std::span<const ReferenceRun> runs) {
  std::vector<double> totals(runs.size());
  std::ranges::transform(runs, totals.begin(),
                         [](const ReferenceRun& run) { return total_ms(run.ms); });
  std::vector<StageTimes> kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const double around = median_around(totals, i, 3);
    if (around == 0 || totals[i] <= spike_factor * around) {
      kept.push_back(runs[i].ms);
    }
  }
  return mean_of_stages(kept);
}

UsualTimes usual_times(std::span<const ReferenceRun> runs) {
  std::vector<StageTimes> spells = spell_means(runs);
  std::ranges::sort(spells, {}, [](const StageTimes& times) { return total_ms(times); });
  const std::size_t count = spells.size();
  // Of two middle spells the faster, since nothing speeds a machine up.
  const double usual_ms = total_ms(spells[(count - 1) / 2]);
  const double ratio = usual_ms / total_ms(spells[count / 10]);
  std::erase_if(spells, [&](const StageTimes& spell) {
    return std::abs(std::log(total_ms(spell) / usual_ms)) > std::log(same_speed);
  });
  const bool lasting = ratio > same_speed;
  return {.ms = mean_of_stages(spells),
          .disturbance = lasting ? std::min(std::log(ratio), largest_disturbance) : 0,
          .settled = !lasting && 3 * spells.size() >= 2 * count};
}

double disturbance_by_others(double other_cpus, double vcpus) {
  // A thread that shares its core runs at 1.25 / 2 of its speed. Whether it did is not known, so
  // this is half of that.
  const double on_a_full_machine = std::log(2 / 1.25) / 2;
  return other_cpus < least_other_cpus
             ? 0
             : on_a_full_machine * std::min(other_cpus / std::max(vcpus - 1, 1.0), 1.0);
}

Slowdown find_slowdown(const std::vector<LoaderInterval>& intervals, double vcpus) {
  Slowdown found{std::vector<bool>(intervals.size())};
  if (intervals.empty()) {
    return found;
  }
  const std::vector<bool> seen = witnessed(intervals);
  IntervalTotal slow;
  IntervalTotal calm;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    IntervalTotal& total = seen[i] ? slow : calm;
    total = {total.count + 1, total.seconds + intervals[i].seconds,
             total.samples + intervals[i].samples, total.runnable_s + intervals[i].runnable_s};
  }
  // A stall for storage can wake other programs too, but it adds no time on or queued for a CPU.
  constexpr int least_calm_intervals = 3;
  const double scale = slow.samples > 0 && calm.count >= least_calm_intervals && calm.runnable_s > 0
                           ? calm.samples / slow.samples
                           : 0;
  const double ratio =
      scale > 0 ? scale * std::min(slow.seconds / calm.seconds, slow.runnable_s / calm.runnable_s)
                : 1;
  if (ratio > same_speed && slow.seconds <= 2 * calm.seconds) {
    found.passing = seen;
  } else if (ratio > same_speed) {
    found.disturbance = std::min(std::log(ratio), largest_disturbance);
  }
  std::vector<double> others;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    if (!found.passing[i]) {
      others.push_back(intervals[i].other_cpus);
    }
  }
  found.disturbance = std::max(found.disturbance, disturbance_by_others(median(others), vcpus));
  return found;
}

} // namespace advisor
