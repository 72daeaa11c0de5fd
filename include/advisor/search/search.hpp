#pragma once

// Branch and bound. Work is done in waves of a fixed size, and what one wave finds is used only by
// the next, so not even the count of configurations depends on the number of threads.

#include "advisor/search/frontier.hpp"
#include "advisor/search/space.hpp"

#include <vector>

namespace advisor {

// The job, its cache and the request must outlive it, and it must outlive what it returns.
class Search {
public:
  Search(const Job& job, SearchCache& cache, const SearchRequest& request);

  // The instance types that meet the target, best first; then null. It may stop short of those
  // whose bill, or time where that is minimized, is over the request's ceiling.
  const MachineType* next();

  // Where none meets it, the one that got furthest. Null for an empty catalog.
  const MachineType* furthest();

  // The fixed shape with the lowest hourly price that passes the filters and can run the job.
  const MachineType* lowest_hourly();

  std::vector<Setup> frontier();

  [[nodiscard]] std::int64_t configurations() const { return configurations_; }

private:
  struct Bounded {
    const Branch* branch = nullptr;
    Standing bound;
  };
  struct BoundedType {
    MachineType* type = nullptr;
    std::vector<Bounded> branches;
    Score bound;
    bool solved = false;
  };

  void bound(BoundedType& each) const;
  std::int64_t solve(BoundedType& each, Frontier& frontier) const;
  void solve_wave(std::size_t size);
  const MachineType* best_left(Constraint at_least);

  const Job& job_;
  const SearchRequest& request_;
  Space space_;
  std::vector<BoundedType> bounded_;        // by bound
  std::size_t opened_ = 0;                  // how many of them the waves have solved
  std::vector<const MachineType*> waiting_; // solved and not yet returned, the best last
  Frontier frontier_;
  std::int64_t configurations_ = 0;
};

} // namespace advisor
