#include "evidence.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/preprocessing.hpp"
#include "advisor/perf/input/remote.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct Support {
  Basis basis = Basis::estimated;
  Finding evidence;
};

bool is_assumed(const Instance& instance, std::string_view field) {
  return std::ranges::find(instance.assumed, field, &Assumption::field) != instance.assumed.end();
}

// Empty unless the volume is faster than the machine's link to it.
std::optional<Finding> slow_link(const Rental& rental) {
  const Instance& instance = *rental.instance;
  const Volume& volume = rental.storage;
  if (volume.tier->kind != StorageKind::block || volume.mib_s <= instance.block_mib_s) {
    return std::nullopt;
  }
  return Finding{"slow-disk-link",
                 {{"instance", instance.name},
                  {"link_mib_s", instance.block_mib_s},
                  {"mib_s", volume.mib_s},
                  {"burst_mib_s", instance.block_burst_mib_s}}};
}

Support fetch_support(const Input& input, const Assumptions& assumptions,
                      const Configuration& config, const Prediction& mid) {
  const StorageTier* tier = config.storage.tier;
  if (tier == nullptr) {
    return {Basis::assumed, input.pipeline ? Finding{"no-storage"} : Finding{"synthetic-input"}};
  }
  const Basis basis = fetch_basis(input, config);
  if (streams(config) && config.source.distance != Distance::near && basis == Basis::assumed) {
    return {basis,
            {"far-store",
             {{"tier", tier->name},
              {"region", config.source.region},
              {"ms", assumptions.far_latency_ms}}}};
  }
  if (tier->kind == StorageKind::ram) {
    return {basis, {"data-in-ram"}};
  }
  return {basis,
          {"storage-evidence",
           {{"run", basis != storage_basis(config)},
            {"probed", basis == Basis::measured},
            {"documented", basis == Basis::estimated},
            {"tier", tier->name},
            {"link", slow_link(config)},
            {"cached", mid.cache_hit_rate >= 0.005 ? mid.cache_hit_rate : 0}}}};
}

Support cpu_support(const Input& input, const Configuration& config, const PipelineCost* pipeline,
                    const Prediction& mid) {
  if (pipeline == nullptr) {
    return {Basis::assumed, {"synthetic-input"}};
  }
  const HostCpu& cpu = config.instance->cpu;
  Support support{cpu_evidence(*pipeline, *config.instance, 1).basis, pipeline->evidence};
  if ((cpu.name.empty() || cpu.name != pipeline->measured_on) && !pipeline->same_on_every_vcpu) {
    support.evidence = {"scaled-to-cpu", {{"evidence", support.evidence}, {"cpu", cpu.name}}};
  }
  if (mid.crowding_loss >= 0.005) {
    support.evidence = {"workers-crowded",
                        {{"evidence", support.evidence}, {"loss", mid.crowding_loss}}};
  }
  if (const Helpers& helpers = config.helpers; helpers.count > 0) {
    const bool recorded = input.remote.curve.offered_up_to_per_s > 0;
    const bool beyond = extrapolates_helpers(input, config);
    support.basis = beyond ? Basis::assumed
                           : std::max({support.basis, recorded ? Basis::scaled : Basis::estimated,
                                       cpu_evidence(*pipeline, *helpers.instance, 1).basis});
    support.evidence = {"with-helpers",
                        {{"evidence", support.evidence},
                         {"count", helpers.count},
                         {"instance", helpers.instance->name},
                         {"beyond", beyond},
                         {"recorded", recorded}}};
  }
  return support;
}

Support transfer_support(const Input& input, const Configuration& config) {
  const Instance& instance = *config.instance;
  if (!input.pipeline || instance.gpus == 0) {
    return {Basis::assumed, input.pipeline ? Finding{"no-gpu"} : Finding{"synthetic-input"}};
  }
  const bool assumed = is_assumed(instance, "host_to_gpu_gb_s");
  const Finding copying{"copy-rate", {{"gb_s", instance.host_to_gpu_gb_s}, {"assumed", assumed}}};
  if (config.helpers.count > 0) {
    return {Basis::assumed,
            {"helper-links",
             {{"share", input.remote.link_share},
              {"node_gbps", instance.network_gbps},
              {"helper_gbps", config.helpers.instance->network_gbps},
              {"copying", copying}}}};
  }
  return {assumed ? Basis::assumed : Basis::estimated, copying};
}

Finding step_evidence(const DeviceEstimate& device, const Recipe& recipe) {
  if (device.anchor == nullptr) {
    return {"roofline",
            {{"unseen", device.basis == Basis::assumed}, {"precision", recipe.precision}}};
  }
  const Recipe& made = device.anchor->recipe;
  Recipe alike = recipe;
  alike.batch_size = made.batch_size; // the sentence gives these two in any case
  alike.precision = made.precision;
  alike.optimizer = alike.optimizer ? alike.optimizer : made.optimizer;
  return {"measurement",
          {{"source", source_of(*device.anchor)},
           {"gpu", device.anchor->gpu->id},
           {"batch", made.batch_size},
           {"precision", made.precision},
           {"others", as_assignments(changes_between(alike, made))},
           {"scaled", device.basis == Basis::scaled}}};
}

Support gpu_support(const std::optional<DeviceEstimate>& device, const Recipe& recipe) {
  if (!device) {
    return {Basis::assumed, {"no-gpu"}};
  }
  const GpuPreprocessing& work = device->preprocessing;
  const bool guessed = work.seconds > 0 && !work.measured;
  return {guessed ? std::max(device->basis, Basis::estimated) : device->basis,
          {"gpu-evidence",
           {{"step", step_evidence(*device, recipe)},
            {"ms", 1e3 * work.seconds},
            {"engines_per_s", work.engines_per_s < unlimited ? work.engines_per_s : 0},
            {"probed", work.measured},
            {"launch_bound", device->launch_bound}}}};
}

Support sync_support(const Configuration& config, bool observed) {
  const Instance& instance = *config.instance;
  const Recipe& recipe = config.training->recipe;
  const bool offloads = !recipe.offload.empty();
  const bool split = divides_state(recipe) || recipe.cp * recipe.ep > 1;
  if (instance.gpus * config.nodes <= 1) {
    return {Basis::estimated, offloads ? Finding{"exchange-with-host"} : Finding{"no-exchange"}};
  }
  if (config.nodes == 1) {
    return {Basis::estimated,
            {"exchange-in-node",
             {{"split", split}, {"nvlink", instance.nvlink}, {"offloads", offloads}}}};
  }
  if (observed) {
    return {Basis::scaled, {"exchange-observed"}};
  }
  const bool assumed = is_assumed(instance, instance.rdma_gbps ? "rdma_gbps" : "network_gbps");
  return {assumed ? Basis::assumed : Basis::estimated,
          {"exchange-between-nodes",
           {{"split", split}, {"rdma", instance.rdma_gbps}, {"offloads", offloads}}}};
}

// Empty if this configuration does not rest on it.
std::optional<Finding> about_blank(const Assumption& blank, bool has_input, const Rental& rental) {
  const StorageTier* tier = rental.storage.tier;
  const auto uses = [&](StorageKind kind) { return tier != nullptr && tier->kind == kind; };
  const bool over_network = tier != nullptr && (rental.cloud != nullptr || is_shared(*tier));
  const std::string& field = blank.field;
  const auto matters = std::to_array<std::pair<bool, Finding>>({
      {field == "custom_price", Finding{"assumed-custom-price", {{"why", blank.reason}}}},
      {field == "cpu" || field == "cpu_speed", Finding{"assumed-cpu", {{"why", blank.reason}}}},
      {field == "vcpus" && has_input, Finding{"assumed-vcpus", {{"why", blank.reason}}}},
      {field == "ram_gib" && has_input, Finding{"assumed-ram", {{"why", blank.reason}}}},
      {field == "host_to_gpu_gb_s" && has_input && rental.instance->gpus > 0,
       Finding{"assumed-copy-rate", {{"why", blank.reason}}}},
      {field == "network_gbps" && (over_network || rental.nodes > 1 || rental.helpers.count > 0),
       Finding{"assumed-network", {{"why", blank.reason}}}},
      {field == "rdma_gbps" && rental.nodes > 1, Finding{"assumed-rdma", {{"why", blank.reason}}}},
      {field == "block_mib_s" && uses(StorageKind::block),
       Finding{"assumed-disk-link", {{"why", blank.reason}}}},
      {field == "local_nvme_gib" && uses(StorageKind::local),
       Finding{"assumed-local-disk", {{"why", blank.reason}}}},
  });
  const auto* found = std::ranges::find(matters, true, &std::pair<bool, Finding>::first);
  return found != matters.end() ? std::optional(found->second) : std::nullopt;
}

void add_price_assumptions(const Rental& rental, bool is_located, std::vector<Finding>& all) {
  const StorageTier* tier = rental.storage.tier;
  const DataSource& source = rental.source;
  if (source.distance != Distance::near) {
    all.push_back({"assumed-transfer-price",
                   {{"located", is_located},
                    {"store", source.store->name},
                    {"cloud", rental.cloud->name},
                    {"has_store", !rental.cloud->object_store.empty()},
                    {"region", source.cloud->default_region},
                    {"usd_gib", transfer_usd_gib(source)}}});
  }
  for (const StorageTier* priced :
       streams(rental) ? std::vector{tier} : std::vector{tier, source.store}) {
    const StoragePrice* price =
        price_in(*priced, priced == source.store ? source.region : rental.offer->region);
    const bool borrowed = price != nullptr && price->borrowed;
    if ((borrowed || !priced->price_confirmed) && !comes_with(*priced, *rental.instance)) {
      all.push_back({"assumed-storage-price", {{"tier", priced->name}, {"borrowed", borrowed}}});
    }
  }
}

} // namespace

Finding source_of(const GpuAnchor& anchor) {
  return anchor.source == Source::rate    ? Finding{"your-rate"}
         : anchor.source == Source::trace ? Finding{"your-trace"}
                                          : Finding{"the-gpu-probe"};
}

bool was_exchange_observed(const std::optional<GpuWork>& work, const Configuration& config) {
  return work && observed_on(work->exchange_factors, config.instance->name) != nullptr;
}

std::vector<StageReport> report_stages(const Input& input, const Assumptions& assumptions,
                                       const Configuration& config,
                                       const std::optional<DeviceEstimate>& device,
                                       bool exchange_observed, const Scenarios& scenarios) {
  const auto report = [&](Stage stage, double StageRates::* rate, const Support& support) {
    const double mid = scenarios.mid.stages.*rate;
    const Range range{std::min(mid, scenarios.slow.stages.*rate), mid,
                      std::max(mid, scenarios.fast.stages.*rate)};
    return StageReport{stage, std::isfinite(mid) ? std::optional(range) : std::nullopt,
                       support.basis, support.evidence};
  };
  return {report(Stage::fetch, &StageRates::fetch,
                 fetch_support(input, assumptions, config, scenarios.mid)),
          report(Stage::cpu, &StageRates::cpu,
                 cpu_support(input, config, host_pipeline(input, config.placement, device),
                             scenarios.mid)),
          report(Stage::transfer, &StageRates::transfer, transfer_support(input, config)),
          report(Stage::gpu, &StageRates::gpu, gpu_support(device, config.training->recipe)),
          report(Stage::sync, &StageRates::sync, sync_support(config, exchange_observed))};
}

std::vector<Finding> assumptions_of(const Input& input, const Configuration& config,
                                    bool is_located) {
  std::vector<Finding> all;
  for (const Assumption& blank : config.instance->assumed) {
    if (const auto finding = about_blank(blank, input.pipeline.has_value(), config)) {
      all.push_back(*finding);
    }
  }
  const StorageTier* tier = config.storage.tier;
  if (tier != nullptr && !tier->assumed.empty()) {
    all.push_back(
        {"assumed-storage-limits", {{"tier", tier->name}, {"why", tier->assumed.front().reason}}});
  }
  if (tier != nullptr && config.offer != nullptr) {
    add_price_assumptions(config, is_located, all);
  }
  for (Finding& finding : all) {
    finding.severity = Severity::note;
  }
  return all;
}

bool extrapolates_helpers(const Input& input, const Configuration& config) {
  const double recorded_per_s = input.remote.curve.offered_up_to_per_s;
  return config.helpers.count > 0 && recorded_per_s > 0 &&
         offered_rate(input, config, 0, 0).samples_per_s > 1.02 * recorded_per_s;
}

} // namespace advisor
