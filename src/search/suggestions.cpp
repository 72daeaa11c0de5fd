#include "suggestions.hpp"

#include "enumerate.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

constexpr double least_saving = 0.1; // of the bill

struct Change {
  std::string name;
  std::string description;
  std::optional<Profile> profile;
};

Profile as_given(const Job& job) {
  Profile profile = job.profile;
  if (job.model_stands_in) {
    profile.model.reset();
  }
  return profile;
}

std::vector<Change> changes_to(const Profile& profile) {
  std::vector<Change> changes = {
      {"records", "packing the files into record shards", with_records(profile)}};
  if (profile.layout == Layout::nchw && is_mixed(profile.precision) && profile.gpu_rates.empty() &&
      !profile.trace) {
    Profile changed = profile;
    changed.layout = Layout::nhwc;
    changes.push_back({"nhwc", "channels-last tensors (--layout nhwc)", changed});
  }
  if (profile.cpu_probe && profile.cpu_probe->resized) {
    const ResizeProbe& resized = *profile.cpu_probe->resized;
    const double hours = resized.convert_ms / 1e3 *
                         static_cast<double>(samples_of(profile).value_or(0)) / seconds_per_hour;
    changes.push_back({"resize",
                       fmt::format("shrinking the images once to a short side of {} ({} of one "
                                   "core; it can cost accuracy)",
                                   resized.short_side, format_hours(hours)),
                       with_resized_images(profile)});
  }
  return changes;
}

} // namespace

std::vector<Suggestion> suggest_changes(const Job& job, SearchRequest request,
                                        const Candidate& winner) {
  if (!winner.cost_usd || request.target.minimize != Objective::cost) {
    return {};
  }
  const double bill_usd = winner.cost_usd->mid;
  request.filters.clouds = {winner.cloud};
  request.filters.regions = {winner.region};
  request.filters.any_region = false;
  std::vector<Suggestion> suggestions;
  for (const Change& change : changes_to(as_given(job))) {
    if (!change.profile) {
      continue;
    }
    const Job changed = resolve_job(*change.profile, *job.catalog, *job.calibration);
    const Entrant best = rank_instances(changed, request).front();
    if (best.best && best.stopped_by == Constraint::none &&
        best.best->mid.usd < (1 - least_saving) * bill_usd) {
      const double saving = bill_usd - best.best->mid.usd;
      suggestions.push_back(
          {change.name,
           fmt::format("{} would save about {}, on {} x {}.", change.description,
                       format_usd(saving), best.best->config.nodes, best.instance->name),
           saving});
    }
  }
  return suggestions;
}

} // namespace advisor
