#pragma once

#include "advisor/evaluate/candidate.hpp"
#include "advisor/search/request.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct Infeasible {
  Constraint constraint = Constraint::none; // that removed the last candidate
  Finding reason;
  std::optional<Candidate> nearest;
};

// A change to the question, after which something meets the target.
struct Remedy {
  std::vector<std::string> settings; // each key=value
  std::vector<std::string> dropped;  // the keys to leave out
  Candidate candidate;               // what is then recommended
};

// What sets another choice apart. All but the last have another GPU or seller than the
// recommendation, and than each other.
enum class Contrast : std::uint8_t {
  another_gpu,
  another_seller,
  large_cloud,
  faster,
  cheaper,
  more_gpus
};
constexpr auto spellings(Contrast /*tag*/) {
  return std::to_array<std::string_view>(
      {"another-gpu", "another-seller", "large-cloud", "faster", "cheaper", "more-gpus"});
}

// It meets the target too.
struct OtherChoice {
  Contrast contrast = Contrast::another_gpu;
  Candidate candidate;
};

// The machine that a price list would have picked.
struct LowestHourly {
  Candidate candidate;
  Finding why_it_lost;
};

// A change to the user's code that the search may not make itself.
struct Suggestion {
  std::string change;
  Finding summary;
  std::vector<std::string>
      settings; // each key=value; with them, the same request gives `candidate`
  std::optional<double>
      saving_usd; // after the one-off cost; unset where nothing else meets the target
  std::optional<double> saving_hours;
  double one_off_usd = 0;
  Candidate candidate; // the best with the change made
};

// Alternatives that the ranking cannot tell from the recommendation.
struct Tie {
  std::vector<int> alternatives; // their places in the plan's list
  Finding settled_by;            // the measurement that would decide against the first of them
};

// The recommendation's GPUs, on a host with another number of vCPUs.
struct VcpuPoint {
  double vcpus_per_gpu = 0;
  std::string instance; // empty for a shape that is not sold
  Range samples_per_s;
  std::optional<Range> cost_usd;
};

// What to ask a Slurm cluster for, with a task for each GPU.
struct SlurmRequest {
  ADVISOR_RECORD(SlurmRequest, SavedAs);
  ADVISOR_FIELD(std::string, partition);
  ADVISOR_FIELD(int, nodes, .least = 1);
  ADVISOR_FIELD(std::string, gres); // of each node
  ADVISOR_FIELD(std::string, constraint, .blank_is_null = true);
  ADVISOR_FIELD(int, tasks_per_node, .least = 1);
  ADVISOR_FIELD(int, cpus_per_task, .least = 1);
  ADVISOR_FIELD(int, mem_gib, .least = 1); // of each node
  ADVISOR_FIELD(std::optional<int>, time_minutes, .least = 1);
  ADVISOR_FIELD(std::optional<Range>, gpu_hours);
  ADVISOR_FIELD(int, trials, .least = 1);
  ADVISOR_FIELD(int, waves, .least = 1); // in which an idle partition runs the trials
};

// It has either the first two, or the last.
struct SlurmAnswer {
  std::optional<SlurmRequest> request;
  std::optional<Candidate> candidate; // with no prices
  std::optional<Finding> why_not;
};

struct Plan {
  Profile workload;
  SearchRequest request;
  std::optional<Candidate> recommendation;
  std::optional<Infeasible> infeasible; // set exactly when there is no recommendation
  std::vector<Candidate> alternatives;  // the best of other instance types that meet the target
  std::vector<std::string> fallbacks;   // those that still do with the recommendation's set-up
  std::vector<VcpuPoint> vcpu_curve;
  std::optional<Tie> tie;
  std::vector<Candidate> frontier;  // the cheapest way to each shorter time, whatever the target
  std::optional<Candidate> on_spot; // its machines, where spot was searched and lost
  std::optional<Candidate> current; // what the user runs today
  std::optional<LowestHourly> lowest_hourly; // unset where it is the recommendation
  std::vector<Suggestion> suggestions;
  std::int64_t configurations = 0;
  std::string prices_as_of;  // the oldest price among the rows
  std::string prices_digest; // of the whole catalog's
  std::vector<Finding> warnings;
  std::vector<Finding> not_modelled;
  std::optional<SlurmAnswer> slurm; // beside the rest, which is about renting
  std::vector<OtherChoice> other_choices;
  std::vector<Remedy> remedies; // from `find_remedies`, where nothing meets the target
};

std::vector<Finding> findings_of(const Plan& plan); // the gravest first

// Such as "2 x spot g5.xlarge in us-east-1".
Finding machines_of(const Candidate& candidate);

Finding terms_in_short(const TermsReport& terms);

// Of the recommendation against what the user runs today, where both have a bill.
std::optional<double> saving_usd(const Plan& plan);

// The best of every configuration that the filters allow. The result does not depend on the number
// of threads or on the catalog's order.
Plan recommend(const Job& given, const SearchRequest& asked);

// The least change of the target that is met, and a filter whose lifting meets the target as it is;
// the smaller first. Failing both, several changes at once. Each is proved by searching with it.
std::vector<Remedy> find_remedies(const Job& given, const SearchRequest& asked,
                                  const Infeasible& failure);

} // namespace advisor
