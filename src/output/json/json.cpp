#include "advisor/output/json.hpp"
#include "../text/buying_text.hpp"
#include "../text/phrases.hpp"
#include "advisor/output/flags.hpp"
#include "local_paths.hpp"
#include "records.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

Json point_json(const Candidate& point) {
  return record_json(point, point_keys)
      .set("storage", point.storage ? Json(point.storage->tier) : Json());
}

Json vcpu_point_json(const VcpuPoint& point) {
  return Json::object({{"vcpus_per_gpu", point.vcpus_per_gpu},
                       {"instance", Json::text_or_null(point.instance)},
                       {"samples_per_s", value_json(point.samples_per_s)},
                       {"cost_usd", value_json(point.cost_usd)}});
}

Json tie_json(const Tie& tie) {
  return Json::object({{"alternatives", tie.alternatives}, {"settled_by", tie.settled_by}});
}

Json workload_json(const Profile& profile) {
  // The same job in another checkout is the same job.
  Profile measured = profile;
  measured.source.reset();
  const std::string content = without_folders(
      to_json(measured).dump(), {profile.model ? profile.model->name : "", profile.loader,
                                 profile.dataset ? profile.dataset->name : ""});
  Recipe recipe = profile.recipe;
  recipe.batch_size = batch_per_gpu_of(profile);
  return Json::object(
             {{"summary", job_phrase(profile)},
              {"digest", fmt::format("{:016x}", digest_of(content))},
              // Digests of releases whose profiles have other keys cannot be compared.
              {"digest_kind", fmt::format("{:016x}", digest_of(to_json(Profile{}).dump()))},
              {"model", profile.model ? Json(profile.model->name) : Json()},
              {"input_size", input_size_of(profile)}})
      .merge(job_recipe_json(recipe))
      .merge(Json::object({{"loader", profile.loader},
                           {"unit", unit_of(profile)},
                           {"samples", samples_of(profile)},
                           {"epochs", profile.epochs},
                           {"trials", profile.trials},
                           {"validation_samples", profile.validation_samples},
                           {"checkpoint_every_s", profile.checkpoint_every_s},
                           {"checkpoint_mib_s", profile.checkpoint_mib_s},
                           {"keep_checkpoints", profile.kept_checkpoints},
                           {"spot_life_s", profile.spot_life_s},
                           {"data_location", to_json(profile.data_location)},
                           {"dataset", profile.dataset ? to_json(*profile.dataset) : Json()},
                           {"source", profile.source ? to_json(*profile.source) : Json()}}));
}

Json target_json(const Target& target) {
  return Json::object({{"deadline_hours", target.deadline_hours},
                       {"samples_per_s", target.samples_per_s},
                       {"budget_usd", target.budget_usd},
                       {"minimize", target.minimize},
                       {"confidence", target.confidence}});
}

Json quota_json(const QuotaLimit& quota) {
  return Json::object({{"cloud", quota.cloud},
                       {"region", Json::text_or_null(quota.region)},
                       {"name", quota.name},
                       {"limit", quota.limit < 1e12 ? Json(quota.limit) : Json()},
                       {"used", quota.used}});
}

Json filters_json(const Filters& filters) {
  return Json::object(
      {{"clouds", filters.clouds},
       {"regions", filters.any_region ? std::vector<std::string>{"any"} : filters.regions},
       {"gpus", filters.gpus},
       {"instances", filters.instances},
       {"storage", filters.storage},
       {"markets", filters.markets},
       {"max_nodes", filters.max_nodes},
       {"max_global_batch", filters.max_global_batch},
       {"max_gpus", filters.max_gpus},
       {"quotas", Json::array(filters.quotas, quota_json)},
       {"allow", filters.allowed}});
}

Json suggestion_json(const Suggestion& suggestion) {
  return Json::object({{"change", suggestion.change},
                       {"summary", suggestion.summary},
                       {"flags", flags_for(suggestion.settings)},
                       {"saving_usd", suggestion.saving_usd},
                       {"saving_hours", suggestion.saving_hours},
                       {"one_off_usd", suggestion.one_off_usd},
                       {"candidate", to_json(suggestion.candidate)}});
}

Json other_choice_json(const OtherChoice& choice) {
  return Json::object({{"contrast", choice.contrast}, {"candidate", to_json(choice.candidate)}});
}

Json remedy_json(const Remedy& remedy) {
  return Json::object({{"flags", flags_for(remedy.settings)},
                       {"without", flags_for(remedy.dropped)},
                       {"candidate", to_json(remedy.candidate)}});
}

Json candidate_or_null(const std::optional<Candidate>& candidate) {
  return candidate ? to_json(*candidate) : Json();
}

Json slurm_json(const SlurmAnswer& answer) {
  return Json::object({{"request", value_json(answer.request)},
                       {"sbatch", answer.request ? Json(sbatch_options(*answer.request)) : Json()},
                       {"candidate", candidate_or_null(answer.candidate)},
                       {"reason", answer.why_not}});
}

} // namespace

Json to_json(const Candidate& candidate) { return record_json(candidate); }

Json prediction_json(const Candidate& candidate, const Profile& workload) {
  return Json::object({{"schema_version", schema_version}, {"kind", "candidate"}})
      .merge(to_json(candidate))
      .set("workload", workload_json(workload));
}

Json sweep_json(const Sweep& sweep, const Profile& workload) {
  return Json::object(
      {{"schema_version", schema_version},
       {"kind", "sweep"},
       {"sweep", sweep.over},
       {"candidates", Json::array(sweep.rows, [](const Candidate& row) { return to_json(row); })},
       {"best", sweep.best ? Json(static_cast<std::int64_t>(*sweep.best)) : Json()},
       {"workload", workload_json(workload)}});
}

Json to_json(const Plan& plan) {
  Json infeasible;
  if (plan.infeasible) {
    infeasible = Json::object({{"constraint", plan.infeasible->constraint},
                               {"reason", plan.infeasible->reason},
                               {"nearest", candidate_or_null(plan.infeasible->nearest)}});
  }
  Json lowest_hourly;
  if (plan.lowest_hourly) {
    lowest_hourly = Json::object({{"why_it_lost", plan.lowest_hourly->why_it_lost},
                                  {"candidate", to_json(plan.lowest_hourly->candidate)}});
  }
  return Json::object(
      {{"schema_version", schema_version},
       {"kind", "plan"},
       {"workload", workload_json(plan.workload)},
       {"target", target_json(plan.request.target)},
       {"filters", filters_json(plan.request.filters)},
       {"recommendation", candidate_or_null(plan.recommendation)},
       {"infeasible", infeasible},
       {"remedies", Json::array(plan.remedies, remedy_json)},
       {"slurm", plan.slurm ? slurm_json(*plan.slurm) : Json()},
       {"alternatives",
        Json::array(plan.alternatives, [](const Candidate& row) { return to_json(row); })},
       {"other_choices", Json::array(plan.other_choices, other_choice_json)},
       {"fallbacks", plan.fallbacks},
       {"tie", plan.tie ? tie_json(*plan.tie) : Json()},
       {"frontier", Json::array(plan.frontier, point_json)},
       {"on_spot", candidate_or_null(plan.on_spot)},
       {"vcpu_curve", Json::array(plan.vcpu_curve, vcpu_point_json)},
       {"current", plan.current ? Json::object({{"saving_usd", saving_usd(plan)},
                                                {"candidate", to_json(*plan.current)}})
                                : Json()},
       {"lowest_hourly", lowest_hourly},
       {"suggestions", Json::array(plan.suggestions, suggestion_json)},
       {"search", Json::object({{"configurations", plan.configurations}})},
       {"prices_as_of", Json::text_or_null(plan.prices_as_of)},
       {"prices_digest", plan.prices_digest},
       {"warnings", plan.warnings},
       {"findings", findings_json(findings_of(plan))},
       {"not_modelled", plan.not_modelled}});
}

} // namespace advisor
