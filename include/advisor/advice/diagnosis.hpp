#pragma once

// What limits a job that is already running, and what to do about it. The fields of these records
// are the keys of its JSON.

#include "advisor/search/machine.hpp"
#include "advisor/workload/activity.hpp"

namespace advisor {

// Why the limiting stage is as slow as it is.
enum class Cause : std::uint8_t {
  model,
  main_thread,
  pinning,
  workers,
  no_workers,
  cores,
  quota,
  affinity,
  other_programs,
  storage,
  network,
  swap
};
constexpr auto spellings(Cause /*tag*/) {
  return std::to_array<std::string_view>({"model", "main-thread", "pinning", "workers",
                                          "no-workers", "cores", "quota", "affinity",
                                          "other-programs", "storage", "network", "swap"});
}

// A range whose low end can be a loss.
struct Saving {
  ADVISOR_RECORD(Saving, SavedAs);
  ADVISOR_FIELD(double, low, .least = -1e19);
  ADVISOR_FIELD(double, mid, .least = -1e19);
  ADVISOR_FIELD(double, high, .least = -1e19);
};

struct Fix {
  ADVISOR_RECORD(Fix, SavedAs);
  ADVISOR_FIELD(std::string, change);
  ADVISOR_FIELD(Finding, summary);
  ADVISOR_FIELD(bool, free);                                   // it rents nothing else
  ADVISOR_FIELD(std::optional<int>, loader_workers);           // of a node
  ADVISOR_FIELD(std::string, instance, .blank_is_null = true); // of another machine
  ADVISOR_FIELD(std::optional<Range>, speedup);                // times today's rate
  ADVISOR_FIELD(std::optional<Saving>, saving_share);          // of today's bill
  ADVISOR_DERIVED(saving_usd,
                  self.saving_range_usd ? std::optional(self.saving_range_usd->mid) : std::nullopt,
                  .least = -1e19);
  ADVISOR_FIELD(std::optional<Saving>, saving_range_usd); // over the whole job
  ADVISOR_FIELD(std::optional<Candidate>, candidate);
};

struct Diagnosis {
  ADVISOR_RECORD(Diagnosis, SavedAs);
  ADVISOR_FIELD(std::optional<Stage>, bottleneck); // unset where the evidence does not decide
  ADVISOR_FIELD(std::optional<Cause>, cause);
  ADVISOR_FIELD(std::vector<Stage>, possible); // those that the evidence leaves
  ADVISOR_FIELD(Finding, summary);
  ADVISOR_FIELD(std::optional<double>, gpu_utilization, .most = 1); // the mean of the job's GPUs
  ADVISOR_FIELD(std::optional<double>, samples_per_s);
  ADVISOR_FIELD(std::vector<Finding>, evidence);
  ADVISOR_FIELD(std::vector<Finding>, would_decide);
  ADVISOR_FIELD(std::vector<Fix>, suggestions); // the free ones first
  ADVISOR_FIELD(std::optional<Candidate>, current);
  ADVISOR_FIELD(std::string, prices_as_of, .blank_is_null = true);
  ADVISOR_FIELD(std::optional<HostActivity>, host);
  ADVISOR_FIELD(std::vector<GpuActivity>, gpus);
  ADVISOR_FIELD(CodedFindings, findings); // the gravest first

  std::optional<Profile> profile; // with what the run showed; unset where it showed nothing to keep
};

// All that is known of the run. What the user states outranks what was seen.
struct RunFacts {
  JobActivity seen;
  std::optional<double> gpu_utilization;
  std::optional<double> samples_per_s; // over all nodes
  std::optional<Stage> limit;
  std::optional<MachineRequest> machine;
  int nodes = 1;
};

// Whether it has a model, or a measurement that stands in for one.
bool has_gpu_work(const Profile& profile);

Diagnosis diagnose(const RunFacts& run, const Profile& profile, const Catalog& catalog,
                   const Calibration& calibration);

} // namespace advisor
