#include "advisor/output/saved_plan.hpp"
#include "local_paths.hpp"
#include "records.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

void check_sum(const JsonView& json, const Candidate& candidate) {
  const double usd = usd_of(candidate.cost_lines);
  if (candidate.cost_usd && std::abs(usd - candidate.cost_usd->mid) > 0.005 + 1e-6 * usd) {
    json["cost_lines"].fail(as_worded("they do not add up to cost_usd.mid. Make the plan again"));
  }
}

Candidate read_candidate(const JsonView& json, const Profile& workload) {
  auto row = read_record<Candidate>(json);
  row.unit = workload.unit;
  if (!json.find("recipe")) { // the first release trained every candidate as the job said
    row.recipe = workload.recipe;
    row.recipe.batch_size = row.batch_per_gpu;
    row.recipe.global_batch = row.global_batch;
    row.global_batch_raised_from = raised_from(row, workload.recipe);
  }
  row.warnings = json.findings();
  row.assumptions = json.findings("assumptions");
  check_sum(json, row);
  return row;
}

Target read_target(const JsonView& json) {
  const auto positive = [](const JsonView& value) { return value.positive(); };
  return {json.optional("deadline_hours", positive), json.optional("samples_per_s", positive),
          json.optional("budget_usd", positive), json["minimize"].name<Objective>(),
          json["confidence"].number(0.01, 0.999)};
}

VcpuPoint read_vcpu_point(const JsonView& json) {
  return {json["vcpus_per_gpu"].positive(), json.text_or_empty("instance"),
          read_range(json["samples_per_s"]), json.optional("cost_usd", read_range)};
}

void read_advice(const JsonView& json, Plan& plan) {
  const auto candidate = [&](const JsonView& item) { return read_candidate(item, plan.workload); };
  const auto any_sign = [](const JsonView& value) { return value.number(-1e19); };
  plan.recommendation = json.optional("recommendation", candidate);
  if (!plan.recommendation) {
    const JsonView failure = json["infeasible"];
    plan.infeasible = {failure["constraint"].name<Constraint>(),
                       as_worded(failure["reason"].text()), failure.optional("nearest", candidate)};
  } else if (!plan.recommendation->usd_per_hour) {
    json["recommendation"].fail(as_worded("the field 'usd_per_hour' is missing"));
  }
  plan.alternatives = json.list("alternatives", candidate);
  plan.on_spot = json.optional("on_spot", candidate);
  plan.slurm = json.optional("slurm", [&](const JsonView& answer) {
    return SlurmAnswer{
        answer.optional("request",
                        [](const JsonView& asked) { return read_record<SlurmRequest>(asked); }),
        answer.optional("candidate", candidate),
        answer.optional("reason", [](const JsonView& why) { return as_worded(why.text()); })};
  });
  plan.tie = json.optional("tie", [&](const JsonView& tie) {
    const int last = static_cast<int>(plan.alternatives.size()) - 1;
    return Tie{
        tie.list("alternatives", [&](const JsonView& place) { return place.integer(0, last); }),
        as_worded(tie["settled_by"].text())};
  });
  plan.current = json.optional(
      "current", [&](const JsonView& today) { return candidate(today["candidate"]); });
  plan.suggestions = json.list("suggestions", [&](const JsonView& item) {
    return Suggestion{item["change"].text(),
                      as_worded(item["summary"].text()),
                      {},
                      item.optional("saving_usd", any_sign),
                      item.optional("saving_hours", any_sign),
                      item["one_off_usd"].number(),
                      candidate(item["candidate"])};
  });
}

void add_settings(const JsonView& json, std::map<std::string, std::string>& settings) {
  for (const auto& [key, value] : json.members()) {
    settings[key] = value.dump();
  }
}

} // namespace

Range read_range(const JsonView& json) {
  const Range range{json["low"].positive(), json["mid"].positive(), json["high"].positive()};
  if (range.low > range.high * (1 + 1e-9)) {
    json.fail(as_worded("its low end is above its high end"));
  }
  // The ends are scenarios of their own, and the middle one can lie just outside them.
  if (range.mid > 2 * range.high || range.mid < range.low / 2) {
    json["mid"].fail(as_worded("lies far outside its range"));
  }
  return range;
}

SavedPlan read_plan(const JsonView& json, std::string name) {
  if (json.text_or_empty("kind") != "plan") {
    json.fail(as_worded(
        "this is not a plan (its 'kind' differs). Make one with `advisor recommend -o plan.json`"));
  }
  const JsonView workload = json["workload"];
  // Not an initializer list: if one throws, GCC 12 destroys the members that it left out twice.
  SavedPlan saved;
  saved.name = std::move(name);
  saved.model = workload.text_or_empty("model");
  saved.job = workload["summary"].text();
  saved.workload_digest = workload["digest"].text();
  saved.digest_kind = workload.text_or_empty("digest_kind");
  add_settings(workload, saved.workload);
  for (const char* derived :
       {"summary", "digest", "digest_kind", "dataset", "training", "source"}) {
    saved.workload.erase(derived);
  }
  add_settings(json["target"], saved.request);
  add_settings(json["filters"], saved.request);
  saved.request.try_emplace("max_gpus", "null"); // so that plans of two releases compare
  saved.request.try_emplace("quotas", "[]");
  saved.plan.request.filters.max_nodes = json["filters"]["max_nodes"].integer(1);

  Plan& plan = saved.plan;
  plan.workload.epochs = workload["epochs"].number(1e-9, 1e6);
  plan.workload.samples =
      workload.optional("samples", [](const JsonView& count) { return count.count(); });
  plan.workload.recipe = read_job_recipe(workload);
  // Through the recipe, so that plans of two releases compare field by field.
  add_settings(JsonView::parse(job_recipe_json(plan.workload.recipe).dump(), "")["training"],
               saved.workload);
  for (const char* setting : {"input_size", "checkpoint_every_s", "checkpoint_mib_s",
                              "keep_checkpoints", "spot_life_s"}) {
    workload.optional(setting, [](const JsonView& value) { return value.positive(1e10); })
        .reset(); // only checked
  }
  plan.workload.unit = workload["unit"].text();
  plan.workload.dataset = workload.optional("dataset", read_dataset_summary);
  if (plan.workload.dataset) {
    saved.workload["dataset"] =
        plan.workload.dataset->name + ", " + format_bytes(plan.workload.dataset->bytes);
  }
  plan.request.target = read_target(json["target"]);
  read_advice(json, plan);
  plan.fallbacks = json.texts("fallbacks");
  plan.frontier = json.list(
      "frontier", [](const JsonView& point) { return read_record<Candidate>(point, point_keys); });
  plan.vcpu_curve = json.list("vcpu_curve", read_vcpu_point);
  plan.configurations = json["search"]["configurations"].count();
  plan.prices_as_of = json.text_or_empty("prices_as_of");
  plan.prices_digest = json["prices_digest"].text();
  plan.warnings = json.findings();
  plan.not_modelled = json.findings("not_modelled");
  return saved;
}

SavedPlan load_plan(const std::filesystem::path& path) {
  const JsonView json = JsonView::load(path);
  read_plan(json, ""); // so that a fault is found in the file as it is
  const JsonView workload = json["workload"];
  std::vector<std::string> paths = {workload.text_or_empty("model"),
                                    workload.text_or_empty("loader")};
  if (const auto dataset = workload.optional("dataset", read_dataset_summary)) {
    paths.push_back(dataset->name);
    std::ranges::transform(dataset->skipped, std::back_inserter(paths), &SkippedFile::path);
  }
  SavedPlan saved = read_plan(JsonView::parse(without_folders(json.dump(), paths), path.string()),
                              path.stem().string());
  // Only exports read it, and they need its paths whole.
  saved.plan.workload.source = workload.optional("source", read_job_source);
  return saved;
}

} // namespace advisor
