#include "advisor/search/order.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

Score score_of(const Standing& standing, const Target& target) {
  const Outcome& mid = standing.mid;
  const bool open_ended = mid.hours == 0;
  // With no length to the job, a rate to sustain is paid by the hour, and anything else by the
  // sample.
  const double cost = open_ended && !target.samples_per_s ? mid.usd / mid.samples_per_s : mid.usd;
  const double time = open_ended ? 1 / mid.samples_per_s : mid.hours;
  const bool by_cost = target.minimize == Objective::cost;
  return {-static_cast<int>(standing.violation.constraint), standing.violation.excess,
          by_cost ? cost : time, by_cost ? time : cost};
}

Score thrifty_score_of(Standing standing, const Target& target) {
  const Constraint missed = standing.violation.constraint;
  const bool too_slow = missed == Constraint::deadline || missed == Constraint::throughput;
  const bool by_time = target.minimize == Objective::time;
  const double penalty = too_slow || by_time ? std::pow(std::max(standing.mid.usd, 1e-9), 0.05) : 1;
  standing.violation.excess *= too_slow ? penalty : 1;
  Score score = score_of(standing, target);
  std::get<2>(score) *= by_time ? penalty : 1;
  return score;
}

bool breaks_tie(const Setup& a, const Setup& b) {
  const auto figures = [](const Setup& setup) {
    const Configuration& config = setup.config;
    return std::tuple(config.placement, config.data_format, -setup.cpu_headroom, config.nodes,
                      config.helpers.count, config.workers, config.training->recipe);
  };
  if (figures(a) != figures(b)) {
    return figures(a) < figures(b);
  }
  const auto name = [](const auto* part) {
    return part != nullptr ? std::string_view(part->name) : "";
  };
  const auto names = [&](const Configuration& config) {
    const Volume& volume = config.storage;
    return std::tuple(name(config.instance), name(config.cloud),
                      config.offer != nullptr ? std::string_view(config.offer->region) : "",
                      config.market, name(volume.tier), volume.size_gib, volume.iops, volume.mib_s,
                      name(config.helpers.instance));
  };
  return names(a.config) < names(b.config);
}

bool ranks_before(const Setup& a, const Setup& b, const Target& target) {
  const Score ours = score_of(a.standing, target);
  const Score theirs = score_of(b.standing, target);
  return ours != theirs ? ours < theirs : breaks_tie(a, b);
}

} // namespace advisor
