#include "advisor/output/listings.hpp"

#include "advisor/output/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

// Collects the two forms of one list side by side.
struct Rows {
  std::vector<std::vector<std::string>> cells;
  std::vector<Json> records;

  void add(std::vector<std::string> row, const Json& record) {
    cells.push_back(std::move(row));
    records.push_back(record);
  }

  [[nodiscard]] Listing as(const std::string& key, const std::vector<Column>& columns) const {
    return {table(columns, cells),
            Json::object({{"schema_version", schema_version}, {key, records}})};
  }
};

std::string or_dash(std::optional<double> value, std::string (*format)(double) = format_number) {
  return value && std::isfinite(*value) ? format(*value) : "-";
}

std::vector<const Offer*> offers_to_show(const Cloud& cloud, const Instance& instance,
                                         const Filters& filters) {
  std::vector<const Offer*> offers;
  for (const Offer& offer : instance.offers) {
    if (allows(filters.regions, offer.region)) {
      offers.push_back(&offer);
    }
  }
  if (!filters.regions.empty() || (filters.any_region && !offers.empty())) {
    return offers;
  }
  return {usual_offer(cloud, instance, Market::on_demand)};
}

void add_instance(Rows& rows, const Catalog& catalog, const Cloud& cloud, const Instance& instance,
                  const Offer* listed) {
  const Offer offer = listed != nullptr ? *listed : Offer{};
  std::string excluded = why_excluded(catalog, instance);
  if (excluded.empty() && !offer.on_demand_usd_h) {
    excluded = offer.spot_usd_h                        ? "spot only"
               : offer.flex_usd_h || offer.block_usd_h ? "flex or block only"
                                                       : "unpriced";
  }
  const auto origin = [&](const std::optional<double>& price, std::size_t index) {
    return price ? Json::object({{"source", cloud.price_origins.at(index).source},
                                 {"as_of", cloud.price_origins.at(index).as_of}})
                 : Json();
  };
  Json assumed = Json::object();
  for (const Assumption& blank : instance.assumed) {
    assumed.set(blank.field, blank.reason);
  }
  rows.add(
      {cloud.name, instance.name, offer.region,
       instance.gpu.empty() ? "-" : fmt::format("{:.2g} x {}", instance.gpus, instance.gpu),
       format_number(instance.vcpus), or_dash(offer.on_demand_usd_h, format_usd),
       or_dash(offer.spot_usd_h, format_usd), excluded},
      Json::object({{"cloud", cloud.name},
                    {"instance", instance.name},
                    {"region", Json::text_or_null(offer.region)},
                    {"gpu", Json::text_or_null(instance.gpu)},
                    {"gpus", instance.gpus},
                    {"vcpus", instance.vcpus},
                    {"ram_gib", instance.ram_gib},
                    {"cpu", Json::text_or_null(instance.cpu.name)},
                    {"local_nvme_gib", instance.local_nvme_gib},
                    {"on_demand_usd_h", offer.on_demand_usd_h},
                    {"on_demand_origin", origin(offer.on_demand_usd_h, offer.on_demand_origin)},
                    {"spot_usd_h", offer.spot_usd_h},
                    {"spot_origin", origin(offer.spot_usd_h, offer.spot_origin)},
                    {"flex_usd_h", offer.flex_usd_h},
                    {"flex_origin", origin(offer.flex_usd_h, offer.flex_origin)},
                    {"block_usd_h", offer.block_usd_h},
                    {"block_origin", origin(offer.block_usd_h, offer.block_origin)},
                    {"marketplace", instance.is_marketplace},
                    {"max_nodes", instance.max_nodes},
                    {"excluded", Json::text_or_null(excluded)},
                    {"assumed", assumed}}));
}

// One line each would not fit with the longest names, so the reason heads a group of rows.
std::string grouped_by_reason(const Rows& rows, bool many_regions) {
  std::set<std::string> reasons;
  for (const auto& row : rows.cells) {
    reasons.insert(row.back());
  }
  std::string text;
  for (const std::string& reason : reasons) {
    auto group = rows.cells;
    std::erase_if(group, [&](const auto& row) { return row.back() != reason; });
    text += reason.empty() ? "Offered by `recommend`\n"
                           : fmt::format("\nLeft out of `recommend`: {}\n", reason);
    std::vector<Column> columns = {
        {"Cloud", false, 1}, {"Instance"},       {"Region", false, many_regions ? 0 : 2},
        {"GPUs", false, 3},  {"vCPUs", true, 5}, {"On-demand", true},
        {"Spot", true, 4}};
    if (!reason.empty()) {
      columns.push_back({"Reason"});
    }
    text += table(columns, group);
  }
  return rows.cells.empty() ? "No machine passes these filters.\n"
                            : text.substr(text.starts_with('\n') ? 1 : 0);
}

} // namespace

Listing list_shipped(const std::vector<ModelDescription>& models,
                     const std::vector<DatasetSummary>& datasets,
                     const std::vector<LoaderDescription>& loaders) {
  Rows model_rows;
  for (const ModelDescription& model : models) {
    const double gmacs = forward_macs(model) / 1e9;
    model_rows.add({model.name, std::to_string(model.input_size),
                    format_number(model.parameters / 1e6), format_number(gmacs),
                    std::string(name_of(model.optimizer)), std::to_string(model.batch_per_gpu),
                    format_number(model.max_global_batch)},
                   Json::object({{"name", model.name},
                                 {"input", model.input},
                                 {"input_size", model.input_size},
                                 {"parameters", model.parameters},
                                 {"macs", forward_macs(model)},
                                 {"optimizer", model.optimizer},
                                 {"batch_per_gpu", model.batch_per_gpu},
                                 {"max_global_batch", model.max_global_batch},
                                 {"source", model.source}}));
  }
  Listing listing = model_rows.as("models", {{"Model"},
                                             {"Input", true},
                                             {"Parameters (M)", true},
                                             {"GMACs", true},
                                             {"Optimizer"},
                                             {"Batch", true},
                                             {"Max global batch", true}});
  Rows dataset_rows;
  for (const DatasetSummary& dataset : datasets) {
    dataset_rows.add({dataset.name, format_number(static_cast<double>(dataset.samples)),
                      format_bytes(dataset.bytes), dataset.format},
                     to_json(dataset));
  }
  std::vector<std::string> loader_names;
  loader_names.reserve(loaders.size() + 1);
  for (const LoaderDescription& loader : loaders) {
    loader_names.push_back(loader.name);
  }
  loader_names.emplace_back("synthetic");
  listing.text +=
      "\n" +
      table({{"Dataset"}, {"Samples", true}, {"Size", true}, {"Format"}}, dataset_rows.cells) +
      "\n" + paragraph(join(loader_names, ", "), "Loaders: ");
  listing.json.set("datasets", dataset_rows.records).set("loaders", loader_names);
  return listing;
}

Listing list_instances(const Catalog& catalog, const Filters& filters) {
  Rows rows;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      if (first_unmet(filters, cloud, instance) == Constraint::none) {
        for (const Offer* offer : offers_to_show(cloud, instance, filters)) {
          add_instance(rows, catalog, cloud, instance, offer);
        }
      }
    }
  }
  return {grouped_by_reason(rows, filters.any_region || filters.regions.size() > 1),
          Json::object({{"schema_version", schema_version}, {"instances", rows.records}})};
}

Listing list_gpus(const Catalog& catalog, const Filters& filters) {
  Rows rows;
  for (const Gpu& gpu : catalog.gpus) {
    if (allows(filters.gpus, gpu.id)) {
      rows.add({gpu.id, gpu.architecture, format_number(gpu.memory_gib),
                format_number(gpu.memory_gb_s), format_number(gpu.fp32_tflops),
                or_dash(gpu.tf32_tflops), or_dash(gpu.fp16_tflops)},
               Json::object({{"id", gpu.id},
                             {"aliases", gpu.aliases},
                             {"architecture", gpu.architecture},
                             {"memory_gib", gpu.memory_gib},
                             {"memory_gb_s", gpu.memory_gb_s},
                             {"fp32_tflops", gpu.fp32_tflops},
                             {"tf32_tflops", gpu.tf32_tflops},
                             {"fp16_tflops", gpu.fp16_tflops}}));
    }
  }
  return rows.as("gpus", {{"GPU"},
                          {"Architecture"},
                          {"Usable GiB", true},
                          {"GB/s", true},
                          {"fp32 TFLOPS", true},
                          {"tf32", true},
                          {"fp16", true}});
}

Listing list_cpus(const Catalog& catalog, const Filters& /*filters*/) {
  Rows rows;
  for (const HostCpu& cpu : catalog.cpus) {
    rows.add(
        {cpu.name, fmt::format("{:.2f}", cpu.speed),
         cpu.threads_per_core > 1 ? fmt::format("+{:.0f}%", 100 * cpu.second_thread_gain) : "-"},
        Json::object({{"name", cpu.name},
                      {"speed", cpu.speed},
                      {"threads_per_core", cpu.threads_per_core},
                      {"second_thread_gain", cpu.second_thread_gain}}));
  }
  return rows.as("cpus", {{"CPU"}, {"Speed", true}, {"Second thread", true}});
}

Listing list_storage(const Catalog& catalog, const Filters& filters) {
  Rows rows;
  for (const Cloud& cloud : catalog.clouds) {
    for (const StorageTier& tier : cloud.storage) {
      if (allows(filters.clouds, cloud.name)) {
        rows.add({cloud.name, tier.name, std::string(name_of(tier.kind)),
                  format_number(tier.latency_ms), or_dash(tier.max_iops), or_dash(tier.max_mib_s),
                  std::string(name_of(tier.basis)), tier.as_of},
                 Json::object({{"cloud", cloud.name},
                               {"tier", tier.name},
                               {"kind", tier.kind},
                               {"latency_ms", tier.latency_ms},
                               {"max_iops", tier.max_iops},
                               {"max_mib_s", tier.max_mib_s},
                               {"basis", tier.basis},
                               {"as_of", Json::text_or_null(tier.as_of)}}));
      }
    }
  }
  return rows.as("storage", {{"Cloud"},
                             {"Tier"},
                             {"Kind"},
                             {"Latency ms", true},
                             {"Max IOPS", true},
                             {"Max MiB/s", true},
                             {"Limits"},
                             {"Priced", false, 1}});
}

Listing list_regions(const Catalog& catalog, const Filters& filters) {
  Rows rows;
  for (const Cloud& cloud : catalog.clouds) {
    for (const std::string& region :
         allows(filters.clouds, cloud.name) ? regions_of(cloud) : std::vector<std::string>{}) {
      const bool is_default = region == cloud.default_region;
      rows.add({cloud.name, region, is_default ? "default" : ""},
               Json::object({{"cloud", cloud.name}, {"region", region}, {"default", is_default}}));
    }
  }
  return rows.as("regions", {{"Cloud"}, {"Region"}, {""}});
}

} // namespace advisor
