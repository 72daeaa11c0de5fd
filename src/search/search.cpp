#include "advisor/search/search.hpp"

#include "setups.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t types_a_wave = 8;
constexpr std::size_t branches_a_wave = 16;

bool could_reach(const Score& bound, Constraint constraint) {
  return std::get<0>(bound) <= -static_cast<int>(constraint);
}

// What one task of a wave found.
struct Yield {
  Frontier frontier;
  std::int64_t configurations = 0;
};

template <class Task>
std::int64_t run_wave(std::size_t size, Frontier& frontier, const Task& task) {
  std::vector<Yield> yields(size, {frontier});
  tbb::parallel_for(std::size_t{0}, size,
                    [&](std::size_t i) { yields[i].configurations = task(i, yields[i].frontier); });
  std::int64_t configurations = 0;
  for (const Yield& yield : yields) {
    frontier.add(yield.frontier);
    configurations += yield.configurations;
  }
  return configurations;
}

} // namespace

Search::Search(const Job& job, SearchCache& cache, const SearchRequest& request)
    : job_(job), request_(request), space_(space_of(job, cache, request)) {
  for (MachineType& type : space_.types) {
    if (type.stopped_by == Constraint::none) {
      type.stopped_by = Constraint::storage; // until a set-up is found
      bounded_.push_back({&type});
    }
  }
  tbb::parallel_for(std::size_t{0}, bounded_.size(), [&](std::size_t i) { bound(bounded_[i]); });
  std::erase_if(bounded_, [](const BoundedType& each) { return each.branches.empty(); });
  if (request.exhaustive) {
    solve_wave(bounded_.size());
    return;
  }
  std::ranges::stable_sort(bounded_, {}, &BoundedType::bound);
  for (const BoundedType& each : bounded_) {
    for (const Bounded& bounded : each.branches) {
      configurations_ += std::ssize(bounded.branch->sales);
    }
  }
}

void Search::bound(BoundedType& each) const {
  const Target& target = request_.target;
  for (const Branch& branch : each.type->branches) {
    if (request_.exhaustive) {
      each.branches.push_back({&branch});
    } else if (const auto bound = bound_of(job_, branch, target)) {
      const Score score = score_of(*bound, target);
      each.bound = each.branches.empty() ? score : std::min(each.bound, score);
      each.branches.push_back({&branch, *bound});
    }
  }
}

std::int64_t Search::solve(BoundedType& each, Frontier& frontier) const {
  if (std::exchange(each.solved, true)) {
    return 0;
  }
  const Target& target = request_.target;
  std::optional<Setup>& best = each.type->best;
  Score best_score;
  Visitor visitor{.visit = [&](const Setup& setup) {
    frontier.add(setup);
    const Score score = thrifty_score_of(setup.standing, target);
    if (!best || score < best_score || (score == best_score && breaks_tie(setup, *best))) {
      best = setup;
      best_score = score;
    }
  }};
  if (!request_.exhaustive) {
    visitor.could_use = [&](const Standing& bound) {
      return !best || thrifty_score_of(bound, target) <= best_score;
    };
    std::ranges::stable_sort(each.branches, {}, [&](const Bounded& bounded) {
      return thrifty_score_of(bounded.bound, target);
    });
  }
  std::int64_t configurations = 0;
  for (const auto& [branch, bound] : each.branches) {
    if (visitor.could_use && !visitor.could_use(bound)) {
      break;
    }
    configurations += for_each_setup(job_, *branch, target, visitor);
  }
  if (best) {
    each.type->stopped_by = best->standing.violation.constraint;
  }
  return configurations;
}

void Search::solve_wave(std::size_t size) {
  const std::span wave =
      std::span(bounded_).subspan(opened_, std::min(size, bounded_.size() - opened_));
  opened_ += wave.size();
  configurations_ += run_wave(wave.size(), frontier_, [&](std::size_t i, Frontier& frontier) {
    return solve(wave[i], frontier);
  });
  for (const BoundedType& each : wave) {
    if (each.type->best) {
      waiting_.push_back(each.type);
    }
  }
  std::ranges::sort(waiting_, [&](const MachineType* a, const MachineType* b) {
    return a->best && b->best && ranks_before(*b->best, *a->best, request_.target);
  });
}

const MachineType* Search::best_left(Constraint at_least) {
  const auto could_beat_all = [&](const Score& bound) {
    const std::optional<Setup> best = waiting_.empty() ? std::nullopt : waiting_.back()->best;
    return could_reach(bound, at_least) &&
           std::get<2>(bound) <= request_.ceiling.value_or(unlimited) &&
           (!best || bound <= score_of(best->standing, request_.target));
  };
  while (opened_ < bounded_.size() && could_beat_all(bounded_[opened_].bound)) {
    solve_wave(types_a_wave);
  }
  return !waiting_.empty() && waiting_.back()->stopped_by >= at_least ? waiting_.back() : nullptr;
}

const MachineType* Search::next() {
  const MachineType* best = best_left(Constraint::none);
  if (best != nullptr) {
    waiting_.pop_back();
  }
  return best;
}

const MachineType* Search::furthest() {
  if (const MachineType* best = best_left(Constraint::cloud);
      best != nullptr || space_.types.empty()) {
    return best;
  }
  return &*std::ranges::max_element(space_.types, {}, &MachineType::stopped_by);
}

const MachineType* Search::lowest_hourly() {
  constexpr Constraint fits = Constraint::throughput; // the first that is part of the target
  std::vector<BoundedType*> by_price;
  for (BoundedType& each : bounded_) {
    if (each.type->lowest_usd_h < unlimited &&
        (request_.exhaustive || could_reach(each.bound, fits))) {
      by_price.push_back(&each);
    }
  }
  std::ranges::sort(by_price, {}, [](const BoundedType* each) {
    return std::pair(each->type->lowest_usd_h, each->type); // in the order of names
  });
  for (BoundedType* each : by_price) {
    configurations_ += solve(*each, frontier_);
    if (each->type->stopped_by >= fits) {
      return each->type;
    }
  }
  return nullptr;
}

std::vector<Setup> Search::frontier() {
  std::vector<Bounded> open;
  for (const BoundedType& each : bounded_) {
    std::ranges::copy_if(each.branches, std::back_inserter(open), [&](const Bounded& bounded) {
      return !request_.exhaustive && frontier_.could_use(bounded.bound);
    });
  }
  std::ranges::stable_sort(open, {}, [](const Bounded& bounded) { return bounded.bound.mid.usd; });
  for (auto next = open.begin(); next != open.end();) {
    std::vector<const Branch*> wave;
    for (; next != open.end() && wave.size() < branches_a_wave; ++next) {
      if (frontier_.could_use(next->bound)) {
        wave.push_back(next->branch);
      }
    }
    configurations_ += run_wave(wave.size(), frontier_, [&](std::size_t i, Frontier& frontier) {
      return for_each_setup(job_, *wave[i], {},
                            {[&](const Standing& bound) { return frontier.could_use(bound); },
                             [&](const Setup& setup) { frontier.add(setup); }});
    });
  }
  return frontier_.points();
}

} // namespace advisor
