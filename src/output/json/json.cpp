#include "advisor/output/json.hpp"
#include "local_paths.hpp"
#include "../text/phrases.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

Json range_json(const std::optional<Range>& range) {
  return range ? Json::object({{"low", range->low}, {"mid", range->mid}, {"high", range->high}})
               : Json();
}

Json stage_json(const StageReport& stage) {
  return Json::object(
      {{"name", stage.stage},
       {"samples_per_s", stage.samples_per_s ? Json(stage.samples_per_s->mid) : Json()},
       {"basis", stage.basis},
       {"range", range_json(stage.samples_per_s)},
       {"evidence", stage.evidence}});
}

Json line_json(const CostLine& line) {
  return Json::object({{"item", line.item},
                       {"quantity", line.quantity},
                       {"unit", line.unit},
                       {"unit_usd", line.unit_usd},
                       {"usd", line.usd}});
}

Json storage_json(const std::optional<StorageReport>& storage) {
  if (!storage) {
    return Json::object({{"tier", {}},
                         {"kind", {}},
                         {"size_gib", {}},
                         {"iops", {}},
                         {"mib_s", {}},
                         {"cache_hit_rate", {}}});
  }
  return Json::object({{"tier", storage->tier},
                       {"kind", storage->kind},
                       {"size_gib", storage->size_gib},
                       {"iops", storage->iops},
                       {"mib_s", storage->mib_s},
                       {"cache_hit_rate", storage->cache_hit_rate}});
}

Json phases_json(const JobHours& hours) {
  return Json::object({{"conversion", hours.conversion},
                       {"startup", hours.startup},
                       {"staging", hours.staging},
                       {"training", hours.training},
                       {"cold_start", hours.cold_start},
                       {"validation", hours.validation},
                       {"checkpoints", hours.checkpoints},
                       {"interruptions", hours.interruptions}});
}

Json spot_json(const SpotReport& spot) {
  return Json::object({{"life_hours", spot.life_hours},
                       {"life_source", spot.life_source},
                       {"checkpoint_every_hours", spot.checkpoint_every_hours},
                       {"interruptions", spot.interruptions},
                       {"break_even_life_hours", spot.break_even_life_hours},
                       {"never_cheaper", spot.never_cheaper}});
}

Json helpers_json(const HelperReport& helpers) {
  return Json::object({{"instance", helpers.instance},
                       {"nodes", helpers.count},
                       {"vcpus_per_node", helpers.vcpus},
                       {"ram_gib_per_node", helpers.ram_gib},
                       {"workers_per_node", helpers.workers},
                       {"usd_per_hour", helpers.usd_per_hour}});
}

Json point_json(const Candidate& point) {
  return Json::object({{"cloud", point.cloud},
                       {"region", point.region},
                       {"instance", point.instance},
                       {"market", point.market},
                       {"nodes", point.nodes},
                       {"storage", point.storage ? Json(point.storage->tier) : Json()},
                       {"data_format", point.data_format},
                       {"placement", point.placement},
                       {"hours", range_json(point.hours)},
                       {"cost_usd", range_json(point.cost_usd)}});
}

Json vcpu_point_json(const VcpuPoint& point) {
  return Json::object({{"vcpus_per_gpu", point.vcpus_per_gpu},
                       {"instance", Json::text_or_null(point.instance)},
                       {"samples_per_s", range_json(point.samples_per_s)},
                       {"cost_usd", range_json(point.cost_usd)}});
}

Json tie_json(const Tie& tie) {
  return Json::object({{"alternatives", tie.alternatives}, {"settled_by", tie.settled_by}});
}

Json workload_json(const Profile& profile) {
  // The same job in another checkout is the same job.
  const std::string content = without_folders(
      to_json(profile).dump(), {profile.model ? profile.model->name : "", profile.loader,
                                profile.dataset ? profile.dataset->name : ""});
  return Json::object({{"summary", job_phrase(profile)},
                       {"digest", fmt::format("{:016x}", digest_of(content))},
                       {"model", profile.model ? Json(profile.model->name) : Json()},
                       {"input_size", input_size_of(profile)},
                       {"precision", profile.precision},
                       {"layout", profile.layout},
                       {"training", to_json(profile.training)},
                       {"loader", profile.loader},
                       {"unit", unit_of(profile)},
                       {"samples", samples_of(profile)},
                       {"epochs", profile.epochs},
                       {"batch_per_gpu", batch_per_gpu_of(profile)},
                       {"global_batch", profile.global_batch},
                       {"checkpoint_every_s", profile.checkpoint_every_s},
                       {"checkpoint_mib_s", profile.checkpoint_mib_s},
                       {"keep_checkpoints", profile.kept_checkpoints},
                       {"spot_life_s", profile.spot_life_s},
                       {"data_location", to_json(profile.data_location)},
                       {"dataset", profile.dataset ? to_json(*profile.dataset) : Json()}});
}

Json target_json(const Target& target) {
  return Json::object({{"deadline_hours", target.deadline_hours},
                       {"samples_per_s", target.samples_per_s},
                       {"budget_usd", target.budget_usd},
                       {"minimize", target.minimize},
                       {"confidence", target.confidence}});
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
       {"allow", filters.allowed}});
}

Json suggestion_json(const Suggestion& suggestion) {
  return Json::object({{"change", suggestion.change},
                       {"summary", suggestion.summary},
                       {"saving_usd", suggestion.saving_usd},
                       {"saving_hours", suggestion.saving_hours},
                       {"one_off_usd", suggestion.one_off_usd},
                       {"candidate", to_json(suggestion.candidate)}});
}

Json candidate_or_null(const std::optional<Candidate>& candidate) {
  return candidate ? to_json(*candidate) : Json();
}

} // namespace

Json to_json(const Candidate& candidate) {
  const bool has_gpu = candidate.gpus_per_node > 0;
  const auto& saves = candidate.checkpoints;
  return Json::object(
      {{"cloud", Json::text_or_null(candidate.cloud)},
       {"region", Json::text_or_null(candidate.region)},
       {"instance", Json::text_or_null(candidate.instance)},
       {"machine_type", Json::text_or_null(candidate.machine_type)},
       {"market", candidate.market},
       {"nodes", candidate.nodes},
       {"gpu", Json::text_or_null(candidate.gpu)},
       {"gpus_per_node", candidate.gpus_per_node},
       {"vcpus_per_node", candidate.vcpus_per_node},
       {"ram_gib_per_node", candidate.ram_gib_per_node},
       {"cpu", Json::text_or_null(candidate.cpu)},
       {"loader_workers", candidate.loader_workers},
       {"batch_per_gpu", candidate.batching.per_gpu},
       {"accumulation_steps", candidate.batching.accumulation},
       {"global_batch", has_gpu ? Json(global_batch_of(candidate)) : Json()},
       {"global_batch_raised_from", candidate.global_batch_raised_from},
       {"storage", storage_json(candidate.storage)},
       {"data_format", candidate.data_format},
       {"placement", candidate.placement},
       {"remote", candidate.helpers ? helpers_json(*candidate.helpers) : Json()},
       {"data_from", to_json(candidate.data_from)},
       {"samples_per_s", range_json(candidate.samples_per_s)},
       {"first_epoch_samples_per_s", candidate.first_epoch_samples_per_s},
       {"hours", range_json(candidate.hours)},
       {"hours_by_phase", candidate.hours ? phases_json(candidate.hours_by_phase) : Json()},
       {"cost_usd", range_json(candidate.cost_usd)},
       {"cost_lines", Json::array(candidate.cost_lines, line_json)},
       {"idle_gpu_usd", candidate.idle_gpu_usd},
       {"spot", candidate.spot ? spot_json(*candidate.spot) : Json()},
       {"usd_per_hour", candidate.usd_per_hour},
       {"price_source", Json::text_or_null(candidate.price_origin.source)},
       {"price_as_of", Json::text_or_null(candidate.price_origin.as_of)},
       {"storage_prices_as_of", Json::text_or_null(candidate.storage_prices_as_of)},
       {"stages", Json::array(candidate.stages, stage_json)},
       {"bottleneck", candidate.bottleneck},
       {"gpu_utilization", candidate.gpu_utilization},
       {"gpu_memory_gib", candidate.gpu_memory_gib},
       {"host_memory_gib", candidate.host_memory_gib},
       {"shared_memory_gib", candidate.needs.shared_memory_gib},
       {"boot_disk_gib", candidate.needs.boot_disk_gib},
       {"checkpoint_gib", saves ? Json(saves->size_gib) : Json()},
       {"checkpoints", saves ? Json::object({{"kept", saves->kept},
                                             {"mib_s", saves->mib_s},
                                             {"disk", saves->disk},
                                             {"room_gib", saves->room_gib}})
                             : Json()},
       {"arm", candidate.needs.arm},
       {"rdma", candidate.needs.rdma},
       {"fits", candidate.misfit.empty()},
       {"reason", Json::text_or_null(candidate.misfit)},
       {"assumptions", candidate.assumptions},
       {"warnings", candidate.warnings}});
}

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
       {"alternatives",
        Json::array(plan.alternatives, [](const Candidate& row) { return to_json(row); })},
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
       {"not_modelled", plan.not_modelled}});
}

} // namespace advisor
