#pragma once

#include "fit.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace advisor {

struct Outcome {
  double samples_per_s = 0;
  double hours = 0; // zero where the job's length is not known, and `usd` is then an hour's
  double usd = 0;   // zero where it has no price
};

struct Setup {
  Configuration config;
  Violation violation;
  Outcome mid;
  Outcome tested;          // at the target's confidence
  double cpu_headroom = 1; // below one if slow workers could hold back a fast GPU
};

struct Sale {
  const Offer* offer = nullptr;
  Market market = Market::on_demand;
};

// What is open on one instance type at one node count.
struct Choices {
  const Cloud* cloud = nullptr;
  const Instance* instance = nullptr;
  int nodes = 1;
  std::vector<Sale> sales;
  std::vector<const StorageTier*> tiers; // a null entry is no storage at all
  std::optional<int> workers;
  std::optional<DataFormat> data_format;
  Placement placement = Placement::cpu;
};

// Visits every tier, worker count and sale, each with its cheapest provisioning. That choice
// ignores the target, so `predict` arrives at the same volume from the tier's name alone.
// Returns how many configurations were priced.
std::int64_t for_each_setup(const Job& job, const Choices& choices, const Target& target,
                            const std::function<void(const Setup&)>& visit);

// The cloud's tiers and RAM; or, for a job that reads nothing, no storage.
std::vector<const StorageTier*> tiers_for(const Job& job, const Cloud* cloud);

// A strict order: the one that gets past more constraints, then the better, then by name.
bool ranks_before(const Setup& a, const Setup& b, const Target& target);

// The same among the set-ups of one instance type, except that a trace of speed is not worth any
// price: a bill twice as high must save 3.5% of the time.
bool is_better_setup(const Setup& a, const Setup& b, const Target& target);

} // namespace advisor
