#pragma once

#include <algorithm>
#include <random>
#include <vector>

class Dice {
public:
  explicit Dice(unsigned seed) : random_(seed) {}

  // From few values, so that there are ties.
  template <class T> T pick(std::initializer_list<T> values) {
    return std::vector(values).at(random_() % values.size());
  }
  bool flip() { return pick({false, true}); }
  void shuffle(auto& items) { std::ranges::shuffle(items, random_); }
  auto& one_of(auto& items) { return items.at(random_() % items.size()); }

private:
  std::mt19937 random_;
};
