#include "advisor/output/saved_plan.hpp"
#include "local_paths.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr int max_count = 1 << 24;

Range read_range(const JsonView& json) {
  const Range range{json["low"].positive(), json["mid"].positive(), json["high"].positive()};
  if (range.low > range.high * (1 + 1e-9)) {
    json.fail("its low end is above its high end");
  }
  // The ends are scenarios of their own, and the middle one can lie just outside them.
  if (range.mid > 2 * range.high || range.mid < range.low / 2) {
    json["mid"].fail("lies far outside its range");
  }
  return range;
}

StageReport read_stage(const JsonView& json) {
  return {json["name"].name<Stage>(), json.optional("range", read_range),
          json["basis"].name<Basis>(), json.text_or_empty("evidence")};
}

CostLine read_line(const JsonView& json) {
  return {json["item"].text(), json["quantity"].number(), json["unit"].text(),
          json["unit_usd"].number(), json["usd"].number(0, 1e15)};
}

std::optional<StorageReport> read_storage(const JsonView& json) {
  if (!json.find("tier")) {
    return std::nullopt;
  }
  return StorageReport{json["tier"].text(),
                       json["kind"].name<StorageKind>(),
                       json["size_gib"].number(0, 1e12),
                       json.optional_number("iops"),
                       json.optional_number("mib_s"),
                       json["cache_hit_rate"].number(0, 1)};
}

JobHours read_phases(const JsonView& json) {
  return {json["conversion"].number(),  json["startup"].number(),      json["staging"].number(),
          json["training"].number(),    json["cold_start"].number(),   json["validation"].number(),
          json["checkpoints"].number(), json["interruptions"].number()};
}

HelperReport read_helpers(const JsonView& json) {
  return {json["instance"].text(),
          json["nodes"].integer(1, max_count),
          json["vcpus_per_node"].number(1, 1e6),
          json["ram_gib_per_node"].number(1e-3, 1e6),
          json["workers_per_node"].integer(0, max_count),
          json.optional_number("usd_per_hour")};
}

SpotReport read_spot(const JsonView& json) {
  return {json["life_hours"].positive(),
          json["life_source"].text(),
          json["checkpoint_every_hours"].number(),
          json["interruptions"].number(0, 1e30),
          json.optional_number("break_even_life_hours"),
          json.flag_or_false("never_cheaper")};
}

// What a point of the frontier has too.
Candidate read_point(const JsonView& json) {
  return {.cloud = json["cloud"].text(),
          .region = json.text_or_empty("region"),
          .instance = json["instance"].text(),
          .market = json["market"].name<Market>(),
          .nodes = json["nodes"].integer(1, 1024),
          .data_format = json["data_format"].name<DataFormat>(),
          .placement = json["placement"].name<Placement>(),
          .hours = json.optional("hours", read_range),
          .cost_usd = json.optional("cost_usd", read_range)};
}

void check_sum(const JsonView& json, const Candidate& candidate) {
  const double usd = usd_of(candidate.cost_lines);
  if (candidate.cost_usd && std::abs(usd - candidate.cost_usd->mid) > 0.005 + 1e-6 * usd) {
    json["cost_lines"].fail("they do not add up to cost_usd.mid. Make the plan again");
  }
}

Candidate read_candidate(const JsonView& json, const Profile& workload) {
  Candidate row = read_point(json);
  row.machine_type = json["machine_type"].text();
  row.gpu = json["gpu"].text();
  row.gpus_per_node = json["gpus_per_node"].integer(1, 1024);
  row.vcpus_per_node = json["vcpus_per_node"].number(1, 1e6);
  row.ram_gib_per_node = json["ram_gib_per_node"].number(1e-3, 1e6);
  row.cpu = json.text_or_empty("cpu");
  row.loader_workers = json["loader_workers"].integer(0, max_count);
  row.batching = {json["batch_per_gpu"].integer(1, max_count),
                  json["accumulation_steps"].integer(1, max_count),
                  json["global_batch"].integer(1, std::numeric_limits<int>::max()) /
                      (row.nodes * row.gpus_per_node)};
  row.storage = read_storage(json["storage"]);
  row.helpers = json.optional("remote", read_helpers);
  row.data_from = json.optional("data_from", read_location).value_or(DataLocation{});
  row.needs = {json["arm"].flag(), json["rdma"].flag(), json["boot_disk_gib"].number(0, 1e6),
               json["shared_memory_gib"].number(0, 1e9)};
  row.checkpoints = json.optional("checkpoints", [&](const JsonView& saves) {
    return CheckpointReport{json["checkpoint_gib"].number(0, 1e9), saves["kept"].integer(1),
                            saves["mib_s"].positive(), saves["disk"].name<CheckpointDisk>(),
                            saves["room_gib"].number(0, 1e9)};
  });
  if (!workload.global_batch && global_batch_of(row) > workload.batch_per_gpu) {
    row.global_batch_raised_from = workload.batch_per_gpu;
  }
  row.unit = workload.unit;
  row.samples_per_s = read_range(json["samples_per_s"]);
  row.first_epoch_samples_per_s = json["first_epoch_samples_per_s"].positive();
  row.hours_by_phase = json.optional("hours_by_phase", read_phases).value_or(JobHours{});
  row.stages = json.list("stages", read_stage);
  row.bottleneck = json["bottleneck"].name<Stage>();
  row.gpu_utilization = json["gpu_utilization"].number(0, 1);
  row.gpu_memory_gib = json.optional_number("gpu_memory_gib");
  row.host_memory_gib = json["host_memory_gib"].number();
  row.misfit = json.text_or_empty("reason");
  row.usd_per_hour = json.optional_number("usd_per_hour");
  row.cost_lines = json.list("cost_lines", read_line);
  row.idle_gpu_usd =
      json.optional("idle_gpu_usd", [](const JsonView& usd) { return usd.number(-1e-6); });
  row.spot = json.optional("spot", read_spot);
  row.price_origin = {json.text_or_empty("price_source"), json.text_or_empty("price_as_of")};
  row.storage_prices_as_of = json.text_or_empty("storage_prices_as_of");
  row.assumptions = json.texts("assumptions");
  row.warnings = json.texts("warnings");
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
    plan.infeasible = {failure["constraint"].name<Constraint>(), failure["reason"].text(),
                       failure.optional("nearest", candidate)};
  } else if (!plan.recommendation->usd_per_hour) {
    json["recommendation"].fail("the field 'usd_per_hour' is missing");
  }
  plan.alternatives = json.list("alternatives", candidate);
  plan.on_spot = json.optional("on_spot", candidate);
  plan.tie = json.optional("tie", [&](const JsonView& tie) {
    const int last = static_cast<int>(plan.alternatives.size()) - 1;
    return Tie{
        tie.list("alternatives", [&](const JsonView& place) { return place.integer(0, last); }),
        tie["settled_by"].text()};
  });
  plan.current = json.optional(
      "current", [&](const JsonView& today) { return candidate(today["candidate"]); });
  plan.suggestions = json.list("suggestions", [&](const JsonView& item) {
    return Suggestion{item["change"].text(),
                      item["summary"].text(),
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

SavedPlan read_plan(const JsonView& json, std::string name) {
  if (json.text_or_empty("kind") != "plan") {
    json.fail(
        "this is not a plan (its 'kind' differs). Make one with `advisor recommend -o plan.json`");
  }
  const JsonView workload = json["workload"];
  // Not an initializer list: if one throws, GCC 12 destroys the members that it left out twice.
  SavedPlan saved;
  saved.name = std::move(name);
  saved.model = workload.text_or_empty("model");
  saved.job = workload["summary"].text();
  saved.workload_digest = workload["digest"].text();
  add_settings(workload, saved.workload);
  for (const char* derived : {"summary", "digest", "dataset"}) {
    saved.workload.erase(derived);
  }
  add_settings(json["target"], saved.request);
  add_settings(json["filters"], saved.request);
  saved.plan.request.filters.max_nodes = json["filters"]["max_nodes"].integer(1);

  Plan& plan = saved.plan;
  plan.workload.epochs = workload["epochs"].number(1e-9, 1e6);
  plan.workload.samples =
      workload.optional("samples", [](const JsonView& count) { return count.count(); });
  plan.workload.training = workload.optional("training", read_training).value_or(Training{});
  for (const char* setting : {"input_size", "checkpoint_every_s", "checkpoint_mib_s",
                              "keep_checkpoints", "spot_life_s"}) {
    workload.optional(setting, [](const JsonView& value) { return value.positive(1e10); })
        .reset(); // only checked
  }
  const auto batch = [](const JsonView& value) { return value.integer(1, max_count); };
  plan.workload.batch_per_gpu = workload.optional("batch_per_gpu", batch);
  plan.workload.global_batch = workload.optional("global_batch", batch);
  plan.workload.unit = workload["unit"].text();
  plan.workload.dataset = workload.optional("dataset", read_dataset_summary);
  if (plan.workload.dataset) {
    saved.workload["dataset"] =
        plan.workload.dataset->name + ", " + format_bytes(plan.workload.dataset->bytes);
  }
  plan.request.target = read_target(json["target"]);
  read_advice(json, plan);
  plan.fallbacks = json.texts("fallbacks");
  plan.frontier = json.list("frontier", read_point);
  plan.vcpu_curve = json.list("vcpu_curve", read_vcpu_point);
  plan.configurations = json["search"]["configurations"].count();
  plan.prices_as_of = json.text_or_empty("prices_as_of");
  plan.prices_digest = json["prices_digest"].text();
  plan.warnings = json.texts("warnings");
  plan.not_modelled = json.texts("not_modelled");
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
  return read_plan(JsonView::parse(without_folders(json.dump(), paths), path.string()),
                   path.stem().string());
}

} // namespace advisor
