#pragma once

#include "advisor/dataset/dataset.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <string_view>

namespace advisor {

// The same on every machine, unlike std::hash.
inline std::uint64_t hash_of(std::uint64_t parent, std::string_view name) {
  std::uint64_t hash = parent ^ 0xcbf29ce484222325U;
  for (const char c : name) {
    hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001b3U;
  }
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111ebU;
  return hash ^ (hash >> 31U);
}

// Mixes two even samples in the proportion of what they stand for, at every length.
template <class Item>
std::vector<Item> interleaved(std::vector<Item> a, double a_stands_for, std::vector<Item> b,
                              double b_stands_for) {
  if (a.empty() || b.empty()) {
    return std::move(a.empty() ? b : a);
  }
  std::vector<Item> mixed;
  std::size_t from_a = 0;
  std::size_t from_b = 0;
  while (true) {
    const bool a_is_due = (static_cast<double>(from_a) + 0.5) * b_stands_for <=
                          (static_cast<double>(from_b) + 0.5) * a_stands_for;
    std::vector<Item>& source = a_is_due ? a : b;
    std::size_t& taken = a_is_due ? from_a : from_b;
    if (taken == source.size()) {
      return mixed;
    }
    mixed.push_back(std::move(source[taken++]));
  }
}

// Keeps the samples that hash lowest: an even draw, whatever order and thread they arrive from.
class EvenSample {
public:
  static constexpr std::size_t max_samples = 10'000;
  static constexpr std::size_t max_held_bytes = 64U << 20U;

  // `make` is called only for a sample that may be kept.
  template <class MakeSample> void offer(std::uint64_t hash, MakeSample make) {
    if (hash > threshold_.load(std::memory_order_relaxed)) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (hash <= threshold_) {
      held_bytes_ += kept_.emplace(hash, make())->second.held.size();
    }
    while (kept_.size() > max_samples || (held_bytes_ > max_held_bytes && kept_.size() > 1)) {
      const auto highest = std::prev(kept_.end());
      threshold_ = highest->first;
      held_bytes_ -= highest->second.held.size();
      kept_.erase(highest);
    }
  }

  std::vector<SampleRef> take_in_order() {
    std::vector<SampleRef> sample;
    sample.reserve(kept_.size());
    for (auto& [hash, kept] : kept_) {
      sample.push_back(std::move(kept));
    }
    return sample;
  }

private:
  std::mutex mutex_;
  std::multimap<std::uint64_t, SampleRef> kept_;
  std::size_t held_bytes_ = 0;
  std::atomic<std::uint64_t> threshold_ = UINT64_MAX;
};

} // namespace advisor
