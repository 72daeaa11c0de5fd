#pragma once

// What changed between two plans, and why.

#include "advisor/advice/plan.hpp"

#include <map>

namespace advisor {

// A plan as its file holds it: of the workload, only its length, unit, location and dataset.
struct SavedPlan {
  std::string name; // of the file, without its folder and ending
  Plan plan;
  std::string model; // empty where none was named
  std::string job;   // in words
  std::string workload_digest;
  std::string digest_kind;
  std::map<std::string, std::string> workload; // each setting, as JSON
  std::map<std::string, std::string> request;  // the same for the target and the filters
};

struct ChangedSetting {
  std::string name;
  std::string before;
  std::string after;
};

struct PlanDiff {
  std::optional<Candidate> before; // the recommendations
  std::optional<Candidate> after;
  bool hourly = false;              // one has no length, so the dollars are an hour's
  std::optional<double> before_usd; // unset where nothing meets the target
  std::optional<double> after_usd;
  std::vector<ChangedSetting> workload;
  std::vector<ChangedSetting> request;
  bool remeasured =
      false; // the same settings, on other measurements or another definition of the model
  bool repriced = false;
  // They add up to the difference. Unset where both changed, and the old machine is not in the new
  // plan.
  std::optional<double> workload_usd; // the target's and the filters' part too
  std::optional<double> prices_usd;
  double noise = 0; // as a share of the bill
  bool within_noise = false;
};

PlanDiff diff_plans(const SavedPlan& before, const SavedPlan& after);

// A share of the old bill, or else dollars.
struct Allowance {
  double amount = 0;
  bool is_share = true;
};

// Losing the last plan that met the target is past any.
bool exceeds(const PlanDiff& diff, Allowance allowance);

} // namespace advisor
