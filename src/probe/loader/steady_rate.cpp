#include "advisor/probe/steady_rate.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace advisor {
namespace {

// Batches that were queued up arrive at once, however many they are, so part of the warm-up is
// time.
constexpr double warm_up_share = 0.15;
// A fresh loader runs slowly while its buffers grow. That takes as long in a short run as in a
// long.
constexpr double least_warm_up_s = 0.6;
constexpr double most_warm_up_share = 0.35;

struct Cycle {
  double seconds = 0;
  double samples = 0;
};

void add_cycles(std::span<const BatchArrival> pass, std::size_t workers,
                std::vector<Cycle>& cycles) {
  const double span_s = pass.back().seconds - pass.front().seconds;
  const double warm_at = pass.front().seconds + std::clamp(least_warm_up_s, warm_up_share * span_s,
                                                           most_warm_up_share * span_s);
  std::size_t start = workers - 1;
  while (start < pass.size() && pass[start].seconds <= warm_at) {
    start += workers;
  }
  for (; start + workers < pass.size(); start += workers) {
    const auto batches = pass.subspan(start + 1, workers);
    if (std::ranges::any_of(batches, &BatchArrival::slowed)) {
      continue;
    }
    Cycle& cycle = cycles.emplace_back(Cycle{batches.back().seconds - pass[start].seconds});
    for (const BatchArrival& batch : batches) {
      cycle.samples += batch.samples;
    }
  }
}

std::optional<SteadyRate> rate_of(const std::vector<Cycle>& cycles) {
  Cycle total;
  for (const Cycle& cycle : cycles) {
    total.seconds += cycle.seconds;
    total.samples += cycle.samples;
  }
  if (total.seconds <= 0 || total.samples <= 0) {
    return std::nullopt;
  }
  const double rate = total.samples / total.seconds;
  double squares = 0;
  for (const Cycle& cycle : cycles) {
    squares += std::pow(cycle.samples - rate * cycle.seconds, 2);
  }
  const auto count = static_cast<double>(cycles.size());
  constexpr double error_of_one_cycle = 0.25;
  const double error =
      count > 1 ? std::sqrt(squares * count / (count - 1)) / total.samples : error_of_one_cycle;
  return SteadyRate{rate, std::min(error, 1.0), static_cast<int>(cycles.size()), total.seconds};
}

} // namespace

std::optional<SteadyRate> steady_rate(const std::vector<BatchArrival>& arrivals, int workers) {
  std::vector<Cycle> cycles;
  int passes = 0;
  for (auto first = arrivals.begin(); first != arrivals.end(); ++passes) {
    const auto next = std::find_if(first + 1, arrivals.end(),
                                   [](const BatchArrival& batch) { return batch.after_restart; });
    add_cycles({first, next}, static_cast<std::size_t>(workers), cycles);
    first = next;
  }
  if (!cycles.empty() || passes < 3) {
    return rate_of(cycles);
  }
  add_cycles(arrivals, static_cast<std::size_t>(workers), cycles);
  auto rate = rate_of(cycles);
  if (rate) {
    rate->includes_restarts = true;
  }
  return rate;
}

} // namespace advisor
