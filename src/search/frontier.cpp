#include "advisor/search/frontier.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double clearly_faster = 0.95;

bool counts(const Standing& standing) {
  return standing.violation.constraint >= Constraint::throughput && standing.mid.hours > 0;
}

int step_of(const Standing& standing) {
  return static_cast<int>(std::floor(std::log(standing.mid.hours) / -std::log(clearly_faster)));
}

bool is_cheaper(const Setup& a, const Setup& b) {
  const auto figures = [](const Setup& s) {
    return std::pair(s.standing.mid.usd, s.standing.mid.hours);
  };
  return figures(a) != figures(b) ? figures(a) < figures(b) : breaks_tie(a, b);
}

} // namespace

std::vector<Frontier::Point>::const_iterator Frontier::slower_than(int step) const {
  return std::ranges::upper_bound(points_, step, {}, &Point::step);
}

void Frontier::add(const Setup& setup) {
  if (!counts(setup.standing)) {
    return;
  }
  const int step = step_of(setup.standing);
  if (const auto slower = slower_than(step);
      slower != points_.begin() && !is_cheaper(setup, std::prev(slower)->setup)) {
    return;
  }
  std::erase_if(points_, [&](const Point& point) {
    return point.step >= step && is_cheaper(setup, point.setup);
  });
  points_.insert(slower_than(step), {step, setup});
}

void Frontier::add(const Frontier& other) {
  for (const Point& point : other.points_) {
    add(point.setup);
  }
}

bool Frontier::could_use(const Standing& bound) const {
  if (!counts(bound)) {
    return false;
  }
  const auto slower = slower_than(step_of(bound));
  return slower == points_.begin() || std::prev(slower)->setup.standing.mid.usd >= bound.mid.usd;
}

std::vector<Setup> Frontier::points() const {
  std::vector<Setup> points;
  std::for_each(points_.rbegin(), points_.rend(), [&](const Point& point) {
    if (points.empty() ||
        point.setup.standing.mid.hours < clearly_faster * points.back().standing.mid.hours) {
      points.push_back(point.setup);
    }
  });
  return points;
}

} // namespace advisor
