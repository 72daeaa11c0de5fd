#include "advisor/cost/paid_time.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double quarter_hours = hours_per_month / 4;
constexpr double hours_per_week = 168;

double within_a_month(const SustainedUse& shares, double hours) {
  double paid = 0;
  for (const double share : shares) {
    paid += share * std::clamp(hours, 0.0, quarter_hours);
    hours -= quarter_hours;
  }
  return paid;
}

} // namespace

double booked_hours(const Terms& terms, const Usage& usage) {
  if (terms.unit_hours == 0 || !usage.in_whole_units) {
    return usage.hours;
  }
  const double needed =
      std::max(usage.hours, terms.is_prepaid ? usage.slow_hours : 0) + terms.ends_early_hours;
  const double unit = needed > terms.weeks_after_hours ? hours_per_week : terms.unit_hours;
  return unit * std::ceil(needed / unit);
}

double least_discounted_hours(const SustainedUse& shares, double hours) {
  const double months = std::floor(hours / hours_per_month);
  return months * within_a_month(shares, hours_per_month) +
         within_a_month(shares, hours - months * hours_per_month);
}

double discounted_hours(const SustainedUse& shares, double hours) {
  if (hours <= quarter_hours) {
    return shares.front() * hours;
  }
  constexpr int starts = 15;
  double paid = 0;
  for (int i = 0; i < starts; ++i) {
    const double in_first_month = std::min(hours, hours_per_month * (i + 0.5) / starts);
    paid += within_a_month(shares, in_first_month) +
            least_discounted_hours(shares, hours - in_first_month);
  }
  return paid / starts;
}

double paid_share(const Rental& rental, double hours) {
  const bool applies =
      rental.instance != nullptr && rental.market == Market::on_demand && hours > 0;
  return applies && rental.instance->sustained_use
             ? discounted_hours(*rental.instance->sustained_use, hours) / hours
             : 1;
}

} // namespace advisor
