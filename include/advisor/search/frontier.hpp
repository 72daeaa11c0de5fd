#pragma once

#include "advisor/search/order.hpp"

#include <vector>

namespace advisor {

// The cheapest set-up that fits within each span of time, whatever the target. Times are taken in
// steps of 5%, so that what is kept does not depend on the order of arrival, and little is kept.
class Frontier {
public:
  void add(const Setup& setup);
  void add(const Frontier& other);
  [[nodiscard]] bool could_use(const Standing& bound) const;

  // From the cheapest to the fastest, each clearly faster than the last.
  [[nodiscard]] std::vector<Setup> points() const;

private:
  struct Point {
    int step = 0;
    Setup setup;
  };
  [[nodiscard]] std::vector<Point>::const_iterator slower_than(int step) const;

  std::vector<Point> points_; // from the fastest to the cheapest
};

} // namespace advisor
