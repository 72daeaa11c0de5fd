// Reads the files under catalogs/.

#include "advisor/base/files.hpp"
#include "advisor/base/json.hpp"
#include "advisor/catalog/catalog.hpp"
#include "advisor/catalog/price_sheet.hpp"
#include "cloud_terms.hpp"

#include <algorithm>
#include <functional>
#include <future>

namespace advisor {
namespace {

std::vector<VideoEngines> read_video_engines(const JsonView& gpu) {
  constexpr double pixels_at_1080p = 1920 * 1080;
  std::vector<VideoEngines> engines;
  if (const auto rates = gpu.find("video_decoder_fps")) {
    for (const auto& [codec, fps] : rates->members()) {
      engines.push_back(
          {codec, gpu["video_decoders"].integer(1) * fps.positive() * pixels_at_1080p});
    }
  }
  return engines;
}

Gpu read_gpu(const JsonView& json) {
  return {.id = json["id"].text(),
          .aliases = json.texts("aliases"),
          .architecture = json["architecture"].text(),
          .memory_gib = json["memory_gib"].positive(),
          .memory_gb_s = json["memory_gb_s"].positive(),
          .fp32_tflops = json["fp32_tflops"].positive(),
          .tf32_tflops = json.optional_number("tf32_tflops"),
          .fp16_tflops = json.optional_number("fp16_tflops"),
          .sm_count = json["sm_count"].positive(),
          .clock_ghz = json["clock_ghz"].positive(),
          .pcie_generation = json["pcie_generation"].integer(1, 10),
          .nvlink_gb_s = json["nvlink_gb_s"].number(),
          .watts = json.number_or("watts", 0),
          .l2_mib = json.number_or("l2_mib", 0),
          .jpeg_engines = static_cast<int>(json.number_or("jpeg_decoders", 0)),
          .built_like = json.text_or_empty("built_like"),
          .video = read_video_engines(json)};
}

HostCpu read_cpu(const JsonView& json, std::string_view name_key, std::string_view speed_key) {
  return {.name = json.text_or_empty(name_key),
          .speed = json[speed_key].positive(),
          .threads_per_core = json["threads_per_core"].integer(1, 2),
          .second_thread_gain = json["second_thread_gain"].number(0, 1)};
}

Offer read_offer(const JsonView& json, std::size_t origins) {
  const auto cells = json.items();
  if (cells.size() < 5) {
    json.fail({"not-a-price-row"});
  }
  Offer offer{.region = cells[0].text()};
  const auto read_price = [&](std::size_t at, Market market) {
    // Zero is unpriced, never free.
    if (at + 1 < cells.size() && !cells[at].is_null() && cells[at].number() > 0) {
      offer.*slot_of(market).usd_h = cells[at].number(least_usd_h, most_usd_h);
      offer.*slot_of(market).origin =
          static_cast<std::size_t>(cells[at + 1].integer(0, static_cast<int>(origins) - 1));
    }
  };
  read_price(1, Market::on_demand);
  read_price(3, Market::spot);
  read_price(6, Market::flex);
  read_price(8, Market::block);
  if (const double edge =
          cells.size() > 5 && !cells[5].is_null() ? interruption_edge(cells[5].text()) : 1;
      edge < 1) {
    offer.most_interrupted = edge;
  }
  return offer;
}

std::vector<Assumption> read_assumed(const JsonView& json) {
  std::vector<Assumption> assumptions;
  if (const auto assumed = json.find("assumed")) {
    for (const auto& [field, reason] : assumed->members()) {
      assumptions.push_back({field, reason.text()});
    }
  }
  return assumptions;
}

Zones read_zones(const JsonView& json) {
  Zones zones{json.text_or_empty("gpu")};
  for (const auto& [region, zone] : json["by_region"].members()) {
    zones.by_region[region] = zone.text();
  }
  return zones;
}

Instance read_instance(const JsonView& json, std::size_t origins) {
  const auto count = [](const JsonView& value) { return value.integer(1, 100'000); };
  Instance instance{
      .name = json["name"].text(),
      .machine_type = json.find("machine_type").value_or(json["name"]).text(),
      .family = json.text_or_empty("family"),
      .arm = json.text_or_empty("architecture") == "arm64",
      .vcpus = json["vcpus"].number(1, most_vcpus),
      .ram_gib = json["ram_gib"].positive(most_ram_gib),
      .cpu = read_cpu(json, "cpu", "cpu_speed"),
      .gpu = json.text_or_empty("gpu"),
      .nvlink = json.flag_or_false("nvlink"),
      .network_gbps = json["network_gbps"].positive(),
      .block_mib_s = json["block_mib_s"].positive(),
      .block_iops = json["block_iops"].positive(),
      .block_burst_mib_s = json.optional_number("block_burst_mib_s"),
      .rdma_gbps = json.optional_number("rdma_gbps"),
      .rdma_interfaces = json.optional("rdma_interfaces", count).value_or(1),
      .max_pods = json.optional("max_pods", count),
      .local_nvme_gib = json.number_or("local_nvme_gib", 0),
      .max_added_ssd_gib = json.optional_number("max_added_ssd_gib"),
      .unavailable = json.text_or_empty("unavailable"),
      .spot_only = json.flag_or_false("spot_only"),
      .assumed = read_assumed(json),
      .offers = json.list("prices", [&](const JsonView& row) { return read_offer(row, origins); }),
      .is_marketplace = json.flag_or_false("marketplace"),
      .max_nodes = json.optional("max_nodes", count),
      .listed_as = json.text_or_empty("listed_as"),
      .host_usd_h = json.number_or("host_usd_h", 0),
      .in_skypilot_as = json.optional("in_skypilot_as", std::mem_fn(&JsonView::text))};
  if (const auto date = json.find("sold_out_on")) {
    instance.stock = {true, date->date()};
  }
  if (!instance.gpu.empty()) {
    instance.gpus = json["gpus"].number(1e-3, 1024);
    instance.host_to_gpu_gb_s = json["host_to_gpu_gb_s"].positive();
  }
  return instance;
}

StoragePrice read_storage_price(const JsonView& json) {
  return {.regions = json.texts("regions"),
          .borrowed = json.flag_or_false("borrowed"),
          .usd_month = json.number_or("usd_month", 0),
          .usd_gib_month = json.number_or("usd_gib_month", 0),
          .usd_iops_month = json.number_or("usd_iops_month", 0),
          .usd_mib_s_month = json.number_or("usd_mib_s_month", 0),
          .usd_gib_read = json.number_or("usd_gib_read", 0),
          .usd_gib_write = json.number_or("usd_gib_write", 0),
          .usd_per_1k_reads = json.number_or("usd_per_1k_reads", 0),
          .usd_per_1k_writes = json.number_or("usd_per_1k_writes", 0)};
}

StorageTier read_tier(const JsonView& json) {
  return {.name = json["name"].text(),
          .kind = json["kind"].name<StorageKind>(),
          .bundled = json.flag_or_false("bundled"),
          .families = json.texts("families"),
          .latency_ms = json["latency_ms"].number(),
          .min_gib = json.number_or("min_gib", 0),
          .max_gib = json.number_or("max_gib", unlimited),
          .step_gib = json.number_or("step_gib", 1),
          .base_iops = json.number_or("base_iops", 0),
          .iops_per_gib = json.number_or("iops_per_gib", 0),
          .max_iops = json.number_or("max_iops", unlimited),
          .max_iops_per_gib = json.number_or("max_iops_per_gib", unlimited),
          .base_mib_s = json.number_or("base_mib_s", 0),
          .mib_s_per_gib = json.number_or("mib_s_per_gib", 0),
          .min_mib_s = json.number_or("min_mib_s", 0),
          .max_mib_s = json.number_or("max_mib_s", unlimited),
          .max_mib_s_per_iops = json.number_or("max_mib_s_per_iops", unlimited),
          .mib_s_per_reader = json.number_or("mib_s_per_reader", unlimited),
          .sells_iops = json.flag_or_false("sells_iops"),
          .sells_mib_s = json.flag_or_false("sells_mib_s"),
          .basis = json.flag_or_false("limits_verified") ? Basis::estimated : Basis::assumed,
          .price_confirmed = std::ranges::none_of(
              json.texts("unverified"),
              [](const std::string& field) { return field.starts_with("usd_"); }),
          .as_of = json.text_or_empty("as_of"),
          .assumed = read_assumed(json),
          .prices = json.list("prices", read_storage_price)};
}

ShapeRule read_shape_rule(const JsonView& json, std::size_t origins) {
  const auto read_parts = [](const JsonView& parts) {
    return PartPrices{parts["gpu"].positive(), parts["vcpu"].positive(), parts["gib"].positive()};
  };
  const auto read_price = [&](const JsonView& price) {
    const auto origin =
        static_cast<std::size_t>(price["origin"].integer(0, static_cast<int>(origins) - 1));
    return ShapePrice{price["region"].text(), origin, origin,
                      price.optional("on_demand", read_parts), price.optional("spot", read_parts)};
  };
  return {.family = json["family"].text(),
          .gpu = json["gpu"].text(),
          .gpus = json["gpus"].number(1, 1024),
          .suffix = json.text_or_empty("suffix"),
          .min_vcpus = json["min_vcpus"].integer(1, 4096),
          .max_vcpus = json["max_vcpus"].integer(1, 4096),
          .min_ram_gib = json.number_or("min_ram_gib", 0),
          .max_ram_gib = json["max_ram_gib"].positive(),
          .min_ram_gib_per_vcpu = json.number_or("min_ram_gib_per_vcpu", 0),
          .max_ram_gib_per_vcpu = json.number_or("max_ram_gib_per_vcpu", unlimited),
          .ram_step_gib = json["ram_step_gib"].positive(),
          .included_ram_gib_per_vcpu = json.number_or("included_ram_gib_per_vcpu", 0),
          .price_note = json["price_note"].text(),
          .prices = json.list("prices", read_price)};
}

// From a file of its own, since the clouds' files are generated.
void add_tier(Catalog& catalog, const JsonView& json) {
  const auto cloud = std::ranges::find(catalog.clouds, json["cloud"].text(), &Cloud::name);
  if (cloud == catalog.clouds.end()) {
    json["cloud"].fail({"not-a-cloud"});
  }
  if (find_tier(*cloud, json["name"].text()) != nullptr) {
    json["name"].fail({"tier-name-taken"});
  }
  cloud->storage.push_back(read_tier(json));
}

// `instances` are those that were read while the file was parsed, and are no longer in `json`.
Cloud read_cloud_with(const JsonView& json, std::vector<Instance> instances) {
  Cloud cloud{.name = json["cloud"].text(),
              .default_region = json["default_region"].text(),
              .object_store = json.text_or_empty("object_store"),
              .data_from = json.text_or_empty("data_from"),
              .boot_disk = json.text_or_empty("boot_disk"),
              .price_origins = json.list("price_origins",
                                         [](const JsonView& item) {
                                           return PriceOrigin{item["source"].text(),
                                                              item["as_of"].date()};
                                         }),
              .storage = json.list("storage", read_tier),
              .zones = json.list("zones", read_zones),
              .in_skypilot = !json.flag_or_false("not_in_skypilot")};
  for (const std::string& role : {cloud.object_store, cloud.boot_disk}) {
    if (!role.empty() && find_tier(cloud, role) == nullptr) {
      json["storage"].fail({"lacks-tier", {{"tier", role}}});
    }
  }
  cloud.instances = json.list("instances", [&](const JsonView& item) {
    return read_instance(item, cloud.price_origins.size());
  });
  if (cloud.instances.empty()) {
    cloud.instances = std::move(instances);
  }
  cloud.shape_rules = json.list("custom_shapes", [&](const JsonView& item) {
    return read_shape_rule(item, cloud.price_origins.size());
  });
  read_terms(json, cloud);
  if (!cloud.object_store.empty()) {
    const JsonView egress = json["egress"];
    cloud.egress = {egress["inter_region_usd_gib"].number(), egress["internet_usd_gib"].number()};
  }
  return cloud;
}

Cloud load_cloud(const std::filesystem::path& file) {
  constexpr std::size_t most_origins = 1'000'000; // the real ones may come later in the file
  std::vector<Instance> instances;
  const JsonView json = JsonView::load(file, "instances", [&](const JsonView& item) {
    instances.push_back(read_instance(item, most_origins));
  });
  Cloud cloud = read_cloud_with(json, std::move(instances));
  for (const Instance& instance : cloud.instances) {
    for (const Offer& offer : instance.offers) {
      if (std::ranges::any_of(all_markets, [&](Market market) {
            const PriceSlot slot = slot_of(market);
            return offer.*slot.usd_h && offer.*slot.origin >= cloud.price_origins.size();
          })) {
        json.fail({"lacks-origin", {{"instance", instance.name}}});
      }
    }
  }
  return cloud;
}

// Reading them is a third of a default search, and the largest is half of that.
std::vector<Cloud> load_clouds(const std::vector<std::filesystem::path>& files) {
  const auto largest = std::ranges::max_element(files, {}, [](const std::filesystem::path& file) {
    std::error_code left_to_the_reader;
    return std::filesystem::file_size(file, left_to_the_reader);
  });
  if (largest == files.end()) {
    return {};
  }
  std::future<Cloud> aside = std::async(load_cloud, *largest);
  std::vector<Cloud> clouds;
  for (const auto& file : files) {
    if (file != *largest) {
      clouds.push_back(load_cloud(file));
    }
  }
  clouds.insert(clouds.begin() + (largest - files.begin()), aside.get());
  return clouds;
}

} // namespace

Cloud read_cloud(const JsonView& json) { return read_cloud_with(json, {}); }

Catalog load_catalog(const std::filesystem::path& folder) {
  const JsonView cpus = JsonView::load(folder / "cpus.json");
  Catalog catalog{
      .gpus = JsonView::load(folder / "gpus.json").list("gpus", read_gpu),
      .cpus = cpus.list("cpus", [](const JsonView& cpu) { return read_cpu(cpu, "name", "speed"); }),
      .cpu_scaling_error = cpus["scaling_log_error_p90"].number(),
      .unknown_cpu_error = cpus["unknown_cpu_log_error_p90"].number()};
  catalog.clouds = load_clouds(json_files_in(folder / "clouds"));
  if (std::filesystem::is_directory(folder / "tiers")) {
    for (const auto& file : json_files_in(folder / "tiers")) {
      add_tier(catalog, JsonView::load(file));
    }
  }
  weigh_price_ages(catalog);
  return catalog;
}

} // namespace advisor
