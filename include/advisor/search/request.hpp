#pragma once

#include "advisor/evaluate/fit.hpp"

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

enum class Objective : std::uint8_t { cost, time };
constexpr auto spellings(Objective /*tag*/) {
  return std::to_array<std::string_view>({"cost", "time"});
}

struct Target {
  std::optional<double> deadline_hours;
  std::optional<double> samples_per_s;
  std::optional<double> budget_usd;
  Objective minimize = Objective::cost;
  double confidence = 0.9; // with which each of the three must hold
};

// To the user's pipeline or recipe, or to the software that they would have to install. The search
// makes one only where it is allowed to.
enum class Change : std::uint8_t {
  records,
  gpu_augment,
  gpu_decode,
  remote,
  arm,
  old_gpus,
  recipe,
  compile,
  fused_loss,
  offload,
  parallelism,
  amd,
  marketplace
};
constexpr auto spellings(Change /*tag*/) {
  return std::to_array<std::string_view>({"records", "gpu-augment", "gpu-decode", "remote", "arm",
                                          "old-gpus", "recipe", "compile", "fused-loss", "offload",
                                          "parallelism", "amd", "marketplace"});
}

// Names are the catalog's own, and an empty list allows everything.
struct Filters {
  std::vector<std::string> clouds;
  std::vector<std::string> instances; // or patterns; a host type also stands for its shapes
  std::vector<std::string> gpus;
  std::vector<std::string>
      regions; // empty: the data's, and each other cloud's default; unless `any_region`
  bool any_region = false;
  std::vector<std::string> storage;
  std::vector<Market> markets = {Market::on_demand};
  int max_nodes = 4;
  std::optional<int> max_global_batch; // default: the model's own limit
  std::vector<Change> allowed;

  double least_gpu_gib = 0;
  std::optional<int> max_gpus;    // over all nodes and trials
  std::vector<QuotaLimit> quotas; // a cloud with none is taken to allow anything
  bool ignores_quotas = false;    // but for their regions, to find what a raise would save
};

struct SearchRequest {
  Target target;
  Filters filters;
  int top = 5;                 // rows, the recommendation included
  bool exhaustive = false;     // price everything; the answer is the same
  std::vector<Recipe> recipes; // to choose among; none means the job's own
  // Where it is set, only what meets the target is of use, and only up to this bill, or this many
  // hours where time is minimized.
  std::optional<double> ceiling;
};

bool allows(const std::vector<std::string>& filter, const std::string& name);
bool allows(const Filters& filters, Change change);
bool allows(const Filters& filters, Placement placement);

bool allows(const Filters& filters, const ShapeRule& rule);

// A quota that no command prints is counted on only for a GPU or a machine that the user names.
Account account_of(const Filters& filters, const Cloud& cloud);

// Of the filters on cloud, instance and GPU.
Constraint first_unmet(const Filters& filters, const Cloud& cloud, const Instance& instance);

} // namespace advisor
