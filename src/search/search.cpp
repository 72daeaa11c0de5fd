#include "advisor/search/search.hpp"

#include "setups.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t entrants_a_wave = 8;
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

Search::Search(const Job& job, const SearchRequest& request)
    : job_(job), request_(request), space_(space_of(job, request.filters)) {
  for (Entrant& entrant : space_.entrants) {
    if (entrant.stopped_by == Constraint::none) {
      entrant.stopped_by = Constraint::storage; // until a set-up is found
      contenders_.push_back({&entrant});
    }
  }
  tbb::parallel_for(std::size_t{0}, contenders_.size(),
                    [&](std::size_t i) { bound(contenders_[i]); });
  std::erase_if(contenders_, [](const Contender& contender) { return contender.branches.empty(); });
  if (request.exhaustive) {
    solve_wave(contenders_.size());
    return;
  }
  std::ranges::stable_sort(contenders_, {}, &Contender::bound);
  for (const Contender& contender : contenders_) {
    for (const Bounded& bounded : contender.branches) {
      configurations_ += std::ssize(bounded.branch->sales);
    }
  }
}

void Search::bound(Contender& contender) const {
  const Target& target = request_.target;
  for (const Branch& branch : contender.entrant->branches) {
    if (request_.exhaustive) {
      contender.branches.push_back({&branch});
    } else if (const auto bound = bound_of(job_, branch, target)) {
      const Score score = score_of(*bound, target);
      contender.bound = contender.branches.empty() ? score : std::min(contender.bound, score);
      contender.branches.push_back({&branch, *bound});
    }
  }
}

std::int64_t Search::solve(Contender& contender, Frontier& frontier) const {
  if (std::exchange(contender.solved, true)) {
    return 0;
  }
  const Target& target = request_.target;
  std::optional<Setup>& best = contender.entrant->best;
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
    std::ranges::stable_sort(contender.branches, {}, [&](const Bounded& bounded) {
      return thrifty_score_of(bounded.bound, target);
    });
  }
  std::int64_t configurations = 0;
  for (const auto& [branch, bound] : contender.branches) {
    if (visitor.could_use && !visitor.could_use(bound)) {
      break;
    }
    configurations += for_each_setup(job_, *branch, target, visitor);
  }
  if (best) {
    contender.entrant->stopped_by = best->standing.violation.constraint;
  }
  return configurations;
}

void Search::solve_wave(std::size_t size) {
  const std::span wave =
      std::span(contenders_).subspan(opened_, std::min(size, contenders_.size() - opened_));
  opened_ += wave.size();
  configurations_ += run_wave(wave.size(), frontier_, [&](std::size_t i, Frontier& frontier) {
    return solve(wave[i], frontier);
  });
  for (const Contender& contender : wave) {
    if (contender.entrant->best) {
      waiting_.push_back(contender.entrant);
    }
  }
  std::ranges::sort(waiting_, [&](const Entrant* a, const Entrant* b) {
    return a->best && b->best && ranks_before(*b->best, *a->best, request_.target);
  });
}

const Entrant* Search::best_left(Constraint at_least, double ceiling) {
  const auto could_beat_all = [&](const Score& bound) {
    const std::optional<Setup> best = waiting_.empty() ? std::nullopt : waiting_.back()->best;
    return could_reach(bound, at_least) && std::get<2>(bound) <= ceiling &&
           (!best || bound <= score_of(best->standing, request_.target));
  };
  while (opened_ < contenders_.size() && could_beat_all(contenders_[opened_].bound)) {
    solve_wave(entrants_a_wave);
  }
  return !waiting_.empty() && waiting_.back()->stopped_by >= at_least ? waiting_.back() : nullptr;
}

const Entrant* Search::next(double ceiling) {
  const Entrant* best = best_left(Constraint::none, ceiling);
  if (best != nullptr) {
    waiting_.pop_back();
  }
  return best;
}

const Entrant* Search::furthest() {
  if (const Entrant* best = best_left(Constraint::cloud);
      best != nullptr || space_.entrants.empty()) {
    return best;
  }
  return &*std::ranges::max_element(space_.entrants, {}, &Entrant::stopped_by);
}

const Entrant* Search::lowest_hourly() {
  constexpr Constraint fits = Constraint::throughput; // the first that is part of the target
  std::vector<Contender*> by_price;
  for (Contender& contender : contenders_) {
    if (contender.entrant->lowest_usd_h < unlimited &&
        (request_.exhaustive || could_reach(contender.bound, fits))) {
      by_price.push_back(&contender);
    }
  }
  std::ranges::sort(by_price, {}, [](const Contender* contender) {
    return std::pair(contender->entrant->lowest_usd_h, contender->entrant); // in the order of names
  });
  for (Contender* contender : by_price) {
    configurations_ += solve(*contender, frontier_);
    if (contender->entrant->stopped_by >= fits) {
      return contender->entrant;
    }
  }
  return nullptr;
}

std::vector<Setup> Search::frontier() {
  std::vector<Bounded> open;
  for (const Contender& contender : contenders_) {
    std::ranges::copy_if(contender.branches, std::back_inserter(open), [&](const Bounded& bounded) {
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
