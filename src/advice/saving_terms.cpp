#include "saving_terms.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/workload/evidence.hpp"
#include "advisor/workload/offers.hpp"

#include <algorithm>

namespace advisor {
namespace {

double rewriting_core_hours(const Profile& profile, const Calibration& calibration) {
  // On the reference CPU, as the work is rented and not done where it was timed.
  if (const auto& media = profile.media_probe; media && media->converted && profile.dataset) {
    return media->converted->cpu_ms_per_second *
           speed_from_reference(media->reference_ms, calibration) / 1e3 *
           seconds_in(*profile.dataset).value_or(0) / seconds_per_hour;
  }
  const auto& probe = profile.cpu_probe;
  const double ms =
      probe && probe->resized
          ? probe->resized->convert_ms * speed_from_reference(probe->reference_ms, calibration)
          : 0;
  const double images =
      profile.dataset ? profile.dataset->decodes_per_sample / profile.dataset->read_share : 1;
  return ms / 1e3 * images * static_cast<double>(samples_of(profile).value_or(0)) /
         seconds_per_hour;
}

// Plans save these names, so they never change.
std::string change_name(const Setting& setting) {
  const RecipeField& field = *setting.field;
  if (field.key == "batch_size") {
    return "batch";
  }
  if (field.key == "recompute" && (setting.value == "full" || setting.value == "none")) {
    return setting.value == "full" ? "checkpointing" : "no-checkpointing";
  }
  return field.names.empty() ? replaced(std::string(field.key), "_", "-") : setting.value;
}

std::vector<std::string> names_of(const std::vector<Change>& changes) {
  std::vector<std::string> names(changes.size());
  std::ranges::transform(changes, names.begin(), name_of<Change>);
  return names;
}

std::vector<std::string> settings_for(const Job& job, const Filters& filters,
                                      const Changes& changes) {
  std::vector<std::string> settings;
  if (!changes.allowed.empty()) { // all of them, since a list replaces that of a config file
    std::vector<Change> allowed = filters.allowed;
    allowed.insert(allowed.end(), changes.allowed.begin(), changes.allowed.end());
    settings.push_back("allow=" + join(names_of(allowed), ","));
  }
  std::ranges::move(as_assignments(changes.settings), std::back_inserter(settings));
  if (changes.market) {
    settings.push_back("market=" + std::string(name_of(*changes.market)));
  }
  if (changes.rewrites_data) {
    settings.emplace_back(job.profile.media_probe ? "convert-media" : "shrink-images");
  }
  if (!changes.settings.empty()) {
    Recipe changed = with_settings(job.training.recipe, changes.settings);
    changed.batch_size = changed.batch_size.value_or(batch_per_gpu_of(job.profile));
    std::ranges::move(measured_with(work_of(job.work).given_with, changed),
                      std::back_inserter(settings));
  }
  return settings;
}

std::vector<Finding> cautions_of(const Job& job, const Changes& changes,
                                 bool changes_global_batch) {
  std::vector<Finding> cautions;
  std::vector<Setting> others = changes.settings;
  if (std::erase_if(others, [](const Setting& each) { return each.field->key == "batch_size"; }) >
          0 ||
      changes_global_batch) {
    cautions.push_back({"caution-batch", {{"global", job.training.recipe.global_batch}}});
  }
  if (effect_of(others) > Effect::none) {
    cautions.push_back({"caution-convergence"});
  }
  if (const auto& probe = job.profile.cpu_probe; changes.rewrites_data && probe && probe->resized) {
    cautions.push_back({"caution-shrinking",
                        {{"side", probe->resized->short_side},
                         {"hours", rewriting_core_hours(job.profile, *job.calibration)}}});
  }
  if (const auto& probe = job.profile.media_probe;
      changes.rewrites_data && probe && probe->converted && job.profile.dataset) {
    cautions.push_back({"caution-converting",
                        {{"side", probe->converted->short_side},
                         {"rate", probe->clip.sample_rate_hz},
                         {"bytes", probe->converted->bytes_per_second *
                                       seconds_in(*job.profile.dataset).value_or(0)},
                         {"hours", rewriting_core_hours(job.profile, *job.calibration)}}});
  }
  return cautions;
}

double conversion_usd(const Candidate& candidate) {
  return usd_of(candidate.cost_lines, "conversion");
}

} // namespace

Finding terms_in_short(const TermsReport& terms) {
  return {"terms",
          {{"least_wait", terms.least_wait_hours},
           {"most_wait", terms.most_wait_hours},
           {"longest", terms.longest_hours},
           {"days", terms.prepaid_hours.value_or(0) / 24}}};
}

std::size_t count_of(const Changes& changes) {
  return changes.allowed.size() + changes.settings.size() + (changes.rewrites_data ? 1 : 0) +
         (changes.market ? 1 : 0) + (changes.raises_quota ? 1 : 0);
}

std::optional<RewrittenJob> with_rewritten_data(const Job& job) {
  auto profile = job.profile.media_probe ? with_converted_media(job.profile)
                                         : with_resized_images(job.profile);
  if (!profile) {
    return std::nullopt;
  }
  if (work_of(job.work).guessed_parameters) {
    profile->model.reset();
  }
  RewrittenJob shrunk{resolve_job(*profile, *job.catalog, *job.calibration),
                      rewriting_core_hours(job.profile, *job.calibration)};
  shrunk.job.work = job.work;
  shrunk.job.quotas = job.quotas;
  return shrunk;
}

double one_off_usd(const Input& input, const Schedule& schedule, const Rental& rental,
                   double core_hours) {
  const DataSource& source = rental.source;
  const StoragePrice* price =
      source.store != nullptr ? price_in(*source.store, source.region) : nullptr;
  if (core_hours == 0 || !input.dataset || price == nullptr) {
    return 0;
  }
  const DatasetSummary& dataset = *input.dataset;
  const double cores = converter_vcpus / 2;
  const double requests =
      static_cast<double>(dataset.samples) *
      reads_per_sample(stored_size(dataset), format_of(dataset), StorageKind::object);
  return (schedule.startup_hours + core_hours / cores) *
             source.converter_usd_h.value_or(
                 usd_per_hour(*rental.offer, rental.market).value_or(0)) +
         requests / 1000 * (price->usd_per_1k_reads + price->usd_per_1k_writes);
}

Suggestion suggestion_of(const Job& job, const SearchRequest& request, const Changes& changes,
                         const Candidate& best, double unbilled_usd,
                         const std::optional<Candidate>& winner) {
  std::vector<std::string> names = names_of(changes.allowed);
  std::ranges::transform(changes.settings, std::back_inserter(names), change_name);
  if (changes.rewrites_data) {
    names.emplace_back(job.profile.media_probe ? "convert" : "resize");
  }
  if (changes.market) {
    names.emplace_back(name_of(*changes.market));
  }
  if (changes.raises_quota) {
    names.emplace_back("quota");
  }
  const bool only_allows = names.size() == changes.allowed.size();
  Suggestion suggestion{
      .change = names.size() > 1 && only_allows ? "all" : join(names, "+"),
      .settings = settings_for(job, request.filters, changes),
      .one_off_usd = unbilled_usd +
                     std::max(0.0, conversion_usd(best) - (winner ? conversion_usd(*winner) : 0)),
      .candidate = best};
  const Range usd = best.cost_usd.value_or(Range{});
  const Range hours = best.hours.value_or(Range{});
  if (winner && winner->cost_usd && winner->hours) {
    suggestion.saving_usd = winner->cost_usd->mid - usd.mid - unbilled_usd;
    suggestion.saving_hours = winner->hours->mid - hours.mid;
  }
  std::vector<Finding> cautions = cautions_of(
      job, changes, winner && !best.chosen.empty() && best.global_batch != winner->global_batch);
  if (changes.market && best.terms) {
    cautions.push_back(terms_in_short(*best.terms));
  }
  for (const QuotaNeed& need : changes.raises_quota ? best.quota : std::vector<QuotaNeed>{}) {
    if (need.ask_for) {
      cautions.push_back({"ask-for-quota",
                          {{"title", need.title},
                           {"region", has_region(best) ? best.region : ""},
                           {"value", need.ask_for},
                           {"left", need.available},
                           {"is_listed", need.available.has_value()}}});
    }
  }
  suggestion.summary = {
      "saving",
      {{"changes", names},
       {"several", names.size() > 1},
       {"settings", suggestion.settings},
       {"cautions", cautions},
       {"compared", winner.has_value()},
       {"by_time", request.target.minimize == Objective::time},
       {"usd", usd.mid},
       {"hours", hours.mid},
       {"saving_usd", suggestion.saving_usd},
       {"one_off_usd", suggestion.one_off_usd >= 0.005 ? suggestion.one_off_usd : 0},
       {"machines", machines_of(best)},
       {"moves_augmentation",
        is_on_gpu(best.placement) && job.input.offload && job.input.offload->is_own_loader}}};
  return suggestion;
}

} // namespace advisor
