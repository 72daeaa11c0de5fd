#pragma once

// A candidate's fields are declared here and nowhere else: its JSON, the reader of saved plans, the
// schemas, the CSV and the Python types follow from these lines.

#include "advisor/base/record.hpp"
#include "advisor/cost/bill.hpp"
#include "advisor/evaluate/job.hpp"
#include "advisor/evaluate/prediction.hpp"
#include "advisor/perf/checkpoint.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct StageReport {
  ADVISOR_RECORD(StageReport, SavedAs);
  ADVISOR_FIELD_FROM(Stage, stage, Stage::gpu, .key = "name");
  ADVISOR_DERIVED(samples_per_s, self.range ? std::optional(self.range->mid) : std::nullopt);
  ADVISOR_FIELD(std::optional<Range>, range); // of that rate; empty where it sets no limit
  ADVISOR_FIELD_FROM(Basis, basis, Basis::estimated);
  ADVISOR_FIELD(Finding, evidence);
};

struct StorageReport {
  ADVISOR_RECORD(StorageReport, SavedAs);
  ADVISOR_FIELD(std::string, tier);
  ADVISOR_FIELD(StorageKind, kind);
  ADVISOR_FIELD(double, size_gib, .most = 1e12);
  ADVISOR_FIELD(std::optional<double>, iops);
  ADVISOR_FIELD(std::optional<double>, mib_s);
  ADVISOR_FIELD(double, cache_hit_rate, .most = 1);
};

struct HelperReport {
  ADVISOR_RECORD(HelperReport, SavedAs);
  ADVISOR_FIELD(std::string, instance);
  ADVISOR_FIELD(int, count, .key = "nodes", .least = 1, .most = max_batch);
  ADVISOR_FIELD(double, vcpus, .key = "vcpus_per_node", .least = 1, .most = 1e6);
  ADVISOR_FIELD(double, ram_gib, .key = "ram_gib_per_node", .least = 1e-3, .most = 1e6);
  ADVISOR_FIELD(int, workers, .key = "workers_per_node", .most = max_batch);
  ADVISOR_FIELD(std::optional<double>, usd_per_hour); // of all
};

struct CheckpointReport {
  ADVISOR_RECORD(CheckpointReport, SavedAs);
  ADVISOR_FIELD(int, kept, .least = 1);
  ADVISOR_FIELD(double, mib_s, .least = 1e-12); // over all nodes
  ADVISOR_FIELD(CheckpointDisk, disk);
  ADVISOR_FIELD(double, room_gib, .most = 1e9); // on each node, for them and the weights
};

// What fills one GPU at the peak of a step. All but the last add up to `gpu_memory_gib`.
struct MemoryReport {
  ADVISOR_RECORD(MemoryReport, SavedAs);
  ADVISOR_FIELD(double, weights_gib, .most = 1e12); // with their 16-bit or gathered copies
  ADVISOR_FIELD(double, gradients_gib, .most = 1e12);
  ADVISOR_FIELD(double, optimizer_gib, .most = 1e12);
  ADVISOR_FIELD(double, activations_gib, .most = 1e12);
  ADVISOR_FIELD(double, preprocessing_gib, .most = 1e12);
  ADVISOR_FIELD(double, overhead_gib, .most = 1e12); // the CUDA context and the allocator's cache
  ADVISOR_FIELD(double, capacity_gib, .least = 1e-3, .most = 1e12);
};

struct SpotReport {
  ADVISOR_RECORD(SpotReport, SavedAs);
  ADVISOR_FIELD(double, life_hours, .least = 1e-12); // of one machine, on average
  ADVISOR_FIELD(Finding, life_source);
  ADVISOR_FIELD(double, checkpoint_every_hours);
  ADVISOR_FIELD(double, interruptions, .most = 1e30);
  // Below which the same machines cost less on demand.
  ADVISOR_FIELD(std::optional<double>, break_even_life_hours);
  ADVISOR_FIELD(bool, never_cheaper);
};

// Of a market that has a wait, a longest run or payment in advance.
struct TermsReport {
  ADVISOR_RECORD(TermsReport, SavedAs);
  ADVISOR_FIELD(double, least_wait_hours);
  ADVISOR_FIELD(double, most_wait_hours);
  ADVISOR_FIELD(std::optional<double>, longest_hours);
  ADVISOR_FIELD(std::optional<double>, prepaid_hours); // to book, for the job's slow end
};

struct QuotaNeed {
  ADVISOR_RECORD(QuotaNeed, SavedAs);
  ADVISOR_FIELD(std::string, name);
  ADVISOR_FIELD(std::string, title);
  ADVISOR_FIELD(QuotaUnit, unit);
  ADVISOR_FIELD(double, needed);
  ADVISOR_FIELD(std::optional<double>, available); // where the user's listing has a limit
  ADVISOR_FIELD(std::optional<double>, ask_for);   // where they have too little, or may have
  ADVISOR_FIELD(std::string, request, .blank_is_null = true); // the command that asks for that
};

struct Candidate;
std::vector<Finding> findings_of(const Candidate& candidate); // the gravest first

// One configuration with all that is predicted for it. It owns its data, so it outlives the
// catalog. Empty text and unset figures are not known.
struct Candidate {
  ADVISOR_RECORD(Candidate, SavedAs);
  ADVISOR_FIELD(std::string, cloud, .blank_is_null = true, .needed = true);
  ADVISOR_FIELD(std::string, region, .blank_is_null = true);
  ADVISOR_FIELD(std::string, instance, .blank_is_null = true, .needed = true);
  ADVISOR_FIELD(std::string, machine_type, .blank_is_null = true, .needed = true);
  ADVISOR_FIELD(std::optional<Market>, market, .needed = true);
  ADVISOR_FIELD_FROM(int, nodes, 1, .least = 1, .most = 1024);
  ADVISOR_FIELD(std::string, gpu, .blank_is_null = true, .needed = true);
  ADVISOR_FIELD(int, gpus_per_node, .least = 1, .most = 1024);
  ADVISOR_FIELD(double, vcpus_per_node, .least = 1, .most = 1e6);
  ADVISOR_FIELD(double, ram_gib_per_node, .least = 1e-3, .most = 1e6);
  ADVISOR_FIELD(std::string, cpu, .blank_is_null = true);
  ADVISOR_FIELD(int, loader_workers, .most = max_batch);
  ADVISOR_FIELD(int, batch_per_gpu, .least = 1, .most = max_batch);
  ADVISOR_FIELD(int, accumulation_steps, .least = 1, .most = max_batch);
  ADVISOR_FIELD(std::optional<int>, global_batch, .least = 1, .needed = true);
  // Where more GPUs each took the job's own batch.
  ADVISOR_FIELD(std::optional<int>, global_batch_raised_from, .least = 1, .added = true);
  ADVISOR_FIELD(Recipe, recipe, .added = true);                   // with what was chosen for it
  ADVISOR_FIELD(std::vector<std::string>, chosen, .added = true); // each key=value, of that recipe
  ADVISOR_FIELD_FROM(int, trials, 1, .least = 1, .most = max_trials,
                     .added = true); // each has such machines, and the bill is for all
  ADVISOR_FIELD(std::optional<StorageReport>, storage, .null_inside = true);
  ADVISOR_FIELD(DataFormat, data_format);
  ADVISOR_FIELD(Placement, placement);
  ADVISOR_FIELD(std::optional<HelperReport>, helpers, .key = "remote");
  ADVISOR_FIELD(DataLocation, data_from, .blank_is_null = true); // where that is outside the region

  ADVISOR_FIELD(Range, samples_per_s);
  ADVISOR_FIELD(double, first_epoch_samples_per_s, .least = 1e-12);
  ADVISOR_FIELD(std::optional<Range>, hours);
  ADVISOR_FIELD(JobHours, hours_by_phase, .blank_is_null = true);
  ADVISOR_FIELD(std::optional<Range>, cost_usd);
  ADVISOR_FIELD(std::vector<CostLine>, cost_lines);
  // The machines' cost for the time in which the GPUs do nothing.
  ADVISOR_FIELD(std::optional<double>, idle_gpu_usd, .least = -1e-6);
  ADVISOR_FIELD(std::optional<SpotReport>, spot);
  ADVISOR_FIELD(std::optional<TermsReport>, terms, .added = true);
  ADVISOR_FIELD(std::vector<QuotaNeed>, quota, .added = true);
  ADVISOR_FIELD(std::optional<double>, usd_per_hour); // the GPU machines alone
  ADVISOR_FIELD(std::string, price_source, .blank_is_null = true);
  ADVISOR_FIELD(std::string, price_as_of, .blank_is_null = true);
  ADVISOR_FIELD(std::string, storage_prices_as_of, .blank_is_null = true); // the oldest

  ADVISOR_FIELD(std::vector<StageReport>, stages);
  ADVISOR_FIELD_FROM(Stage, bottleneck, Stage::gpu);
  ADVISOR_FIELD(std::optional<double>, gpu_utilization, .most = 1, .needed = true);
  ADVISOR_FIELD(std::optional<double>, gpu_memory_gib);
  ADVISOR_FIELD(std::optional<double>, gpu_allocated_gib, .added = true); // of that, in tensors
  ADVISOR_FIELD(std::optional<MemoryReport>, gpu_memory_by_kind, .added = true);
  ADVISOR_FIELD(double, host_memory_gib);
  ADVISOR_FIELD(double, shared_memory_gib, .most = 1e9); // for the workers' queued batches
  ADVISOR_FIELD(double, boot_disk_gib, .most = 1e6); // zero where the machine's price includes it
  ADVISOR_FIELD(std::optional<double>, checkpoint_gib, .most = 1e9, .added = true);
  ADVISOR_FIELD(std::optional<CheckpointReport>, checkpoints, .added = true);
  ADVISOR_FIELD(bool, arm);
  ADVISOR_FIELD(bool, rdma);

  ADVISOR_DERIVED(fits, !self.misfit);
  ADVISOR_FIELD(std::optional<Finding>, misfit, .key = "reason"); // why it cannot run
  ADVISOR_FIELD(std::vector<Finding>, assumptions); // blanks in the catalog that it rests on
  ADVISOR_FIELD(std::vector<Finding>, warnings);
  ADVISOR_DERIVED(findings, CodedFindings{findings_of(self)}, .added = true);

  std::string unit; // what a sample is
};

// False where the prices hold for any region of the cloud, or there is no cloud.
inline bool has_region(const Candidate& candidate) {
  return !candidate.region.empty() && candidate.region != "any";
}

inline int global_batch_of(const Candidate& candidate) {
  return candidate.global_batch.value_or(0);
}

inline std::optional<double> all_usd_per_hour(const Candidate& candidate) {
  const double helpers_usd_h = candidate.helpers ? candidate.helpers->usd_per_hour.value_or(0) : 0;
  return candidate.usd_per_hour ? std::optional(*candidate.usd_per_hour + helpers_usd_h)
                                : std::nullopt;
}

// Empty where the stage sets no limit.
std::optional<Range> rate_of(const Candidate& candidate, Stage stage);

// The samples in one replica's update, if the job states no global batch and the candidate's is
// larger.
std::optional<int> raised_from(const Candidate& candidate, const Recipe& asked);

BootDisks boot_disks_of(const ModelFiles& files, const Assumptions& assumptions);

// A plan shows no time and no bill for a configuration that cannot run.
Candidate priced_if_it_fits(Candidate candidate);

// The one way from a configuration to its figures, for `predict` and `recommend` alike.
Candidate evaluate(const Job& job, const Configuration& config);

} // namespace advisor
