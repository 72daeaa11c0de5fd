#include "suggestions.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/pipeline_cost.hpp"
#include "advisor/search/search.hpp"
#include "advisor/search/software.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr double least_gain = 0.05;      // of the bill, or of the time where that is minimized
constexpr double small_gpu_gib = 14;     // what a T4 or a 16 GB V100 has room for
constexpr double large_parameters = 3e8; // below which sharding frees little

struct Trial {
  std::string name;
  std::string description;
  std::vector<Change> allowed;
  std::optional<Profile> profile;  // where the job itself changes
  double core_hours = 0;           // of one-off work on the data, which the bill leaves out
  bool combines = false;           // changes that were each tried alone
  double most_gpu_gib = unlimited; // on larger GPUs the change has nothing to give
};

std::vector<Trial> pipeline_trials(const Job& job, const Filters& filters) {
  std::vector<Trial> trials;
  std::vector<Change> all;
  const auto add = [&](Change change, bool possible, const char* description) {
    if (possible && !allows(filters, change)) {
      const std::string name(name_of(change));
      trials.push_back({name, fmt::format("{} (--allow {})", description, name), {change}});
      all.push_back(change);
    }
  };
  const auto can_place = [&](Placement placement) {
    return why_not_placed(job, placement).empty();
  };
  add(Change::records, converts(job, DataFormat::records), "packing the files into record shards");
  add(Change::gpu_augment, can_place(Placement::gpu_augment), "augmenting on the GPU");
  add(Change::gpu_decode, can_place(Placement::gpu_decode), "decoding on the GPU");
  add(Change::remote, can_place(Placement::remote), "preprocessing on CPU-only helpers");
  add(Change::arm, true, "an Arm host, which needs aarch64 builds of your software");
  add(Change::old_gpus, true, "an older GPU, which needs a PyTorch built for CUDA 12");
  if (all.size() > 1) {
    trials.push_back({.name = "all", .allowed = all, .combines = true});
  }
  return trials;
}

// The job's profile, in a form whose settings can be changed.
Profile changeable_profile(const Job& job) {
  Profile profile = job.profile;
  if (job.model_stands_in) {
    profile.model.reset();
  }
  for (KnownGpuRate& rate : profile.gpu_rates) {
    rate.settings = rate.settings.value_or(settings_of(job.profile));
  }
  return profile;
}

// These are for making room on a GPU that was too small.
std::vector<Trial> memory_trials(const Profile& profile, const std::optional<Candidate>& winner) {
  if (!profile.model || (winner && winner->gpu_memory_gib <= small_gpu_gib)) {
    return {};
  }
  std::vector<Trial> trials;
  Profile changed = profile;
  if (!profile.training.checkpointing) {
    changed.training.checkpointing = true;
    trials.push_back(
        {"checkpointing", "recomputing activations (--activation-checkpointing)", {}, changed});
  }
  const bool shards =
      profile.training.sharding != Sharding::fsdp && profile.model->parameters >= large_parameters;
  changed = profile;
  changed.training.sharding = Sharding::fsdp;
  if (shards) {
    trials.push_back({"fsdp", "sharding the model over the GPUs (--sharding fsdp)", {}, changed});
  }
  if (shards && !profile.training.checkpointing) {
    changed.training.checkpointing = true;
    trials.push_back(
        {.name = "fsdp+checkpointing",
         .description = "sharding and recomputing (--sharding fsdp --activation-checkpointing)",
         .profile = changed,
         .combines = true});
  }
  for (Trial& trial : trials) { // twice, since the winner may have halved its batch to fit
    trial.most_gpu_gib = winner ? 2 * winner->gpu_memory_gib.value_or(unlimited) : unlimited;
  }
  return trials;
}

std::optional<Trial> batch_trial(const Job& job, int batch) {
  Profile profile = changeable_profile(job);
  if (!profile.model || batch > max_batch ||
      (profile.global_batch ? *profile.global_batch % batch != 0
                            : batch > profile.model->max_global_batch)) {
    return std::nullopt;
  }
  profile.batch_per_gpu = batch;
  return Trial{
      "batch",
      fmt::format("a larger batch (--batch-size {}; {})", batch,
                  profile.global_batch ? "the global batch stays" : "retune the learning rate"),
      {},
      profile};
}

// The share of its memory traffic that 16-bit weights would spare: next to none in most CNNs.
double traffic_kept_wide(const ModelDescription& model) {
  double half_bytes = 0;
  double mixed_bytes = 0;
  for (const Operator& op : model.operators) {
    half_bytes += op.count * op.bytes_fp32 / 2;
    mixed_bytes += op.count * op.bytes_mixed;
  }
  return mixed_bytes > 0 ? 1 - half_bytes / mixed_bytes : 0;
}

std::vector<Trial> job_trials(const Job& job, const std::optional<Candidate>& winner) {
  const Profile profile = changeable_profile(job);
  std::vector<Trial> trials;
  const bool estimates_mixed =
      is_mixed(profile.precision) && profile.gpu_rates.empty() && !profile.trace;
  if (estimates_mixed && profile.model && !runs_in_half(profile.training, profile.precision) &&
      traffic_kept_wide(*profile.model) > least_gain) {
    Profile changed = profile;
    changed.training.half_weights = true;
    trials.push_back({"half-weights",
                      "a model in 16 bits throughout (--half-weights; check that it converges)",
                      {},
                      changed});
  }
  if (estimates_mixed && profile.layout == Layout::nchw && profile.model &&
      profile.model->input == InputKind::image) {
    Profile changed = profile;
    changed.layout = Layout::nhwc;
    trials.push_back({"nhwc", "channels-last tensors (--layout nhwc)", {}, changed});
  }
  std::ranges::move(memory_trials(profile, winner), std::back_inserter(trials));
  if (const auto resized = with_resized_images(profile);
      resized && profile.cpu_probe && profile.cpu_probe->resized) {
    const ResizeProbe& probe = *profile.cpu_probe->resized;
    // On the reference CPU, as the work is rented and not done where it was timed.
    const double convert_ms =
        probe.convert_ms * speed_from_reference(profile.cpu_probe->reference_ms, *job.calibration);
    const double hours =
        convert_ms / 1e3 * static_cast<double>(samples_of(profile).value_or(0)) / seconds_per_hour;
    trials.push_back({"resize",
                      fmt::format("shrinking the images once to a short side of {} ({} of one "
                                  "core; it can cost accuracy)",
                                  probe.short_side, format_hours(hours)),
                      {},
                      resized,
                      hours});
  }
  return trials;
}

// Of work on a converter that reads and rewrites every sample.
double one_off_usd(const Job& job, const Configuration& config, double core_hours) {
  const DatasetSummary* dataset = data_read_by(job);
  const DataSource& source = config.source;
  const StoragePrice* price =
      source.store != nullptr ? price_in(*source.store, source.region) : nullptr;
  if (core_hours == 0 || dataset == nullptr || price == nullptr) {
    return 0;
  }
  const double cores = converter_vcpus / 2;
  const double hours = job.calibration->assumptions.startup_minutes / 60 + core_hours / cores;
  const double requests =
      static_cast<double>(dataset->samples) *
      reads_per_sample(bytes_per_sample(*dataset), format_of(*dataset), StorageKind::object);
  return hours * source.converter_usd_h.value_or(
                     usd_per_hour(*config.offer, config.market).value_or(0)) +
         requests / 1000 * (price->usd_per_1k_reads + price->usd_per_1k_writes);
}

double conversion_usd(const Candidate& candidate) {
  return usd_of(candidate.cost_lines, "conversion");
}

// Of several that were allowed together, those that the best configuration makes.
std::string changes_made(const Job& job, const Configuration& config, const Filters& filters) {
  std::vector<std::string> names;
  for (const Change change : filters.allowed) {
    const bool made =
        change == Change::records
            ? converts(job, config.data_format)
            : name_of(change) == name_of(config.placement) ||
                  std::ranges::count(builds_needed(*job.catalog, *config.instance), change) > 0;
    if (made) {
      names.emplace_back(name_of(change));
    }
  }
  return fmt::format("{} together (--allow {})", join(names, " and "), join(names, ","));
}

std::string summary_of(const Suggestion& suggestion, const std::string& change,
                       Objective objective) {
  const Candidate& best = suggestion.candidate;
  const std::string usd = format_usd(best.cost_usd.value_or(Range{}).mid);
  const std::string gain =
      !suggestion.saving_usd ? "meet the target" + (best.cost_usd ? " for about " + usd : "")
      : objective == Objective::time
          ? fmt::format("finish in {} for {}", format_hours(best.hours.value_or(Range{}).mid), usd)
          : "save about " + format_usd(*suggestion.saving_usd);
  return fmt::format("{} would {}{}, on {}.", change, gain,
                     suggestion.one_off_usd >= 0.005
                         ? fmt::format(" after a one-off {}", format_usd(suggestion.one_off_usd))
                         : "",
                     short_machine_phrase(best));
}

std::optional<Suggestion> try_change(const Job& given, SearchRequest request, const Trial& trial,
                                     const std::optional<Candidate>& winner) {
  request.filters.most_gpu_gib = trial.most_gpu_gib;
  auto changed =
      trial.profile ? std::optional(resolve_job(*trial.profile, *given.catalog, *given.calibration))
                    : std::nullopt;
  if (changed) {
    changed->memory_z = given.memory_z;
  }
  const Job& job = changed ? *changed : given;
  request.exhaustive = false;
  request.filters.allowed.insert(request.filters.allowed.end(), trial.allowed.begin(),
                                 trial.allowed.end());
  Search search(job, request);
  const bool compares = winner && winner->cost_usd && winner->hours;
  const bool by_cost = request.target.minimize == Objective::cost;
  const double to_beat = !compares ? unlimited
                         : by_cost ? winner->cost_usd->mid
                                   : winner->hours->mid;
  const Entrant* first = search.next((1 - least_gain) * to_beat);
  if (first == nullptr || !first->best) {
    return std::nullopt;
  }
  const double unbilled_usd = one_off_usd(given, first->best->config, trial.core_hours);
  Suggestion suggestion{.change = trial.name, .candidate = evaluate(job, first->best->config)};
  suggestion.one_off_usd = unbilled_usd + std::max(0.0, conversion_usd(suggestion.candidate) -
                                                            (winner ? conversion_usd(*winner) : 0));
  if (compares) {
    const Outcome& mid = first->best->standing.mid;
    suggestion.saving_usd = winner->cost_usd->mid - mid.usd - unbilled_usd;
    suggestion.saving_hours = winner->hours->mid - mid.hours;
    if ((by_cost ? *suggestion.saving_usd : *suggestion.saving_hours) < least_gain * to_beat) {
      return std::nullopt;
    }
  }
  suggestion.summary =
      summary_of(suggestion,
                 trial.description.empty() ? changes_made(job, first->best->config, request.filters)
                                           : trial.description,
                 request.target.minimize);
  if (is_on_gpu(suggestion.candidate.placement) &&
      (job.profile.loader_probe || job.profile.cpu_time)) {
    suggestion.summary += " That takes all of your own augmentation to move to the GPU.";
  }
  return suggestion;
}

bool clearly_beats(const Suggestion& one, const Suggestion& other, Objective objective) {
  const auto& figure = objective == Objective::cost ? &Candidate::cost_usd : &Candidate::hours;
  return (one.candidate.*figure).value_or(Range{}).mid <
         (1 - least_gain) * (other.candidate.*figure).value_or(Range{}).mid;
}

// What FSDP gains there, it gains by its 16-bit weights, which are a trial of their own.
bool shards_over_one_gpu(const Job& job, const Trial& trial, const Candidate& best) {
  return trial.profile && trial.profile->training.sharding != job.profile.training.sharding &&
         best.nodes * best.gpus_per_node == 1;
}

// Doubles it for as long as that clearly pays.
std::optional<Suggestion> larger_batch(const Job& job, const SearchRequest& request,
                                       const std::optional<Candidate>& winner) {
  std::optional<Suggestion> best;
  for (int batch = 2 * (winner ? winner->batching.per_gpu : job.batch_per_gpu);; batch *= 2) {
    const auto trial = batch_trial(job, batch);
    auto found = trial ? try_change(job, request, *trial, winner) : std::nullopt;
    if (!found || (best && !clearly_beats(*found, *best, request.target.minimize))) {
      return best;
    }
    best = std::move(found);
  }
}

} // namespace

std::vector<Suggestion> suggest_changes(const Job& job, const SearchRequest& request,
                                        const std::optional<Candidate>& winner) {
  if (winner && !winner->cost_usd) {
    return {};
  }
  std::vector<Trial> trials = pipeline_trials(job, request.filters);
  std::ranges::move(job_trials(job, winner), std::back_inserter(trials));
  std::vector<Suggestion> suggestions;
  for (const Trial& trial : trials) {
    auto found = try_change(job, request, trial, winner);
    if (found && shards_over_one_gpu(job, trial, found->candidate)) {
      continue;
    }
    // Changes together are worth a line only where they clearly beat each one alone.
    const auto is_beaten = [&](const Suggestion& single) {
      return clearly_beats(*found, single, request.target.minimize);
    };
    if (found && (!trial.combines || std::ranges::all_of(suggestions, is_beaten))) {
      suggestions.push_back(std::move(*found));
    }
  }
  if (auto batch = larger_batch(job, request, winner)) {
    suggestions.push_back(std::move(*batch));
  }
  std::ranges::stable_sort(suggestions, std::greater(), [&](const Suggestion& suggestion) {
    return request.target.minimize == Objective::cost ? suggestion.saving_usd
                                                      : suggestion.saving_hours;
  });
  return suggestions;
}

} // namespace advisor
