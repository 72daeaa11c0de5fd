#include "gpu_series.hpp"

#include "advisor/base/statistics.hpp"

#include <numeric>
#include <span>

namespace advisor::live {
namespace {

// Below this it is idle. That is relative, since a starved GPU may never pass 10%.
double idle_below(std::vector<double> readings) {
  std::erase(readings, 0.0);
  constexpr double least_shown = 0.005;
  return readings.empty() ? least_shown : std::max(0.1 * quantile(readings, 0.9), least_shown);
}

struct Burst {
  std::size_t first = 0;
  std::size_t end = 0;
};

std::vector<Burst> bursts_in(const std::vector<double>& readings) {
  const double least = idle_below(readings);
  std::vector<Burst> bursts;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (readings[i] >= least && (bursts.empty() || bursts.back().end < i)) {
      bursts.push_back({i, i + 1});
    } else if (readings[i] >= least) {
      ++bursts.back().end;
    }
  }
  return bursts;
}

// Loading the model makes a blip long before the first step, and saving it one after the last. So
// the ends go, as far as they hold little of the work and lie beyond a pause that training has not.
std::span<const double> training_part(const std::vector<double>& readings) {
  const std::vector<Burst> bursts = bursts_in(readings);
  if (bursts.empty()) {
    return readings;
  }
  std::vector<double> work_before = {0};
  for (const Burst& burst : bursts) {
    const auto part = std::span(readings).subspan(burst.first, burst.end - burst.first);
    work_before.push_back(std::accumulate(part.begin(), part.end(), work_before.back()));
  }
  const double little = 0.05 * work_before.back();
  std::size_t first = 0;
  std::size_t last = bursts.size() - 1;
  while (work_before[first + 1] < little) {
    ++first;
  }
  while (work_before.back() - work_before[last] < little) {
    --last;
  }
  const auto pause_after = [&](std::size_t i) { return bursts[i + 1].first - bursts[i].end; };
  std::size_t longest = 1;
  for (std::size_t i = first; i < last; ++i) {
    longest = std::max(longest, pause_after(i));
  }
  while (first > 0 && pause_after(first - 1) <= 2 * longest) {
    --first;
  }
  while (last + 1 < bursts.size() && pause_after(last) <= 2 * longest) {
    ++last;
  }
  return std::span(readings).subspan(bursts[first].first, bursts[last].end - bursts[first].first);
}

} // namespace

GpuActivity activity_of(const GpuSeries& series, Tails tails) {
  const std::span<const double> part =
      tails == Tails::left_out ? training_part(series.utilization) : series.utilization;
  const auto count = static_cast<double>(part.size());
  const auto is_idle = [least = idle_below(series.utilization)](double reading) {
    return reading < least;
  };
  return {.id = series.id,
          .name = series.name,
          .utilization = std::min(std::accumulate(part.begin(), part.end(), 0.0) / count, 1.0),
          .stalled_share = static_cast<double>(std::ranges::count_if(part, is_idle)) / count,
          .readings = static_cast<int>(part.size()),
          .readings_left_out = static_cast<int>(series.utilization.size() - part.size()),
          .memory_used_gib = series.memory_used_gib,
          .memory_gib = series.memory_gib};
}

void add_working_gpus(const std::vector<GpuSeries>& all, Tails tails, JobActivity& job) {
  const auto work_of = [](const GpuSeries& series) {
    return std::accumulate(series.utilization.begin(), series.utilization.end(), 0.0);
  };
  double most = 0;
  for (const GpuSeries& series : all) {
    most = std::max(most, work_of(series));
  }
  constexpr double least_share = 0.05;
  for (const GpuSeries& series : all) {
    if (series.utilization.empty()) {
      job.findings.push_back({"gpu-shows-no-utilization", {{"gpu", series.id}}});
    } else if (work_of(series) < least_share * most) {
      ++job.unused_gpus;
    } else {
      job.gpus.push_back(activity_of(series, tails));
    }
  }
}

} // namespace advisor::live
