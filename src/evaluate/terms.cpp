#include "advisor/evaluate/terms.hpp"

#include "advisor/evaluate/spot.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

bool needs_slow_end(const Configuration& config) {
  return config.cloud != nullptr &&
         (terms_of(config).is_prepaid || longest_run_hours(config) < unlimited);
}

double longest_run_hours(const Configuration& config) {
  const Terms terms = config.cloud != nullptr ? terms_of(config) : Terms{};
  return std::min(terms.longest_hours - terms.ends_early_hours, config.instance->longest_run_hours);
}

Prediction in_market(const Schedule& schedule, const Configuration& config, Prediction prediction,
                     double z, double slow_hours) {
  if (config.offer == nullptr || prediction.usage.hours == 0) {
    return prediction;
  }
  const Terms& terms = terms_of(config);
  prediction.usage.slow_hours = slow_hours;
  prediction.hours.waiting = std::lerp(terms.most_wait_hours, terms.least_wait_hours,
                                       (1 + std::clamp(z / z_90, -1.0, 1.0)) / 2);
  if (config.market != Market::spot) {
    return prediction;
  }
  const SpotLife life = spot_life(schedule, *config.offer);
  return interrupted(schedule, config, prediction, life.hours * factor_at(life.spread, z))
      .prediction;
}

} // namespace advisor
