#include "advisor/catalog/own_machines.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "user_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <map>
#include <set>
#include <utility>

namespace advisor {
namespace {

constexpr std::size_t max_machines = 10'000;
constexpr std::size_t max_name_bytes = 100;
constexpr int most_gpus = 1024;
constexpr double most_network_gbps = 1e5;
constexpr double most_disk_gib = 1e8;

// Names are typed in flags, where commas part them.
std::string name_in(std::string_view text, std::string_view what) {
  if (text.empty()) {
    throw InputError({"row-without-name", {{"what", what}}});
  }
  if (text.size() > max_name_bytes || printable(text) != text ||
      text.find_first_of(",\n") != std::string_view::npos) {
    throw InputError({"bad-machine-name", {{"what", what}, {"max_name_bytes", max_name_bytes}}});
  }
  return std::string(text);
}

// Takes out the shipped sellers and machines whose names a user's file has, in lower case.
std::vector<std::string> make_way(Catalog& catalog, const std::set<std::string>& clouds,
                                  const std::set<std::string>& machines, const std::string& file) {
  std::vector<std::string> warnings;
  std::erase_if(catalog.clouds, [&](const Cloud& cloud) {
    const bool replaced = cloud.gives_way && clouds.contains(cloud.name);
    if (replaced) {
      warnings.push_back(in_words({"cloud-replaced", {{"file", file}, {"name", cloud.name}}}));
    }
    return replaced;
  });
  for (Cloud& cloud : catalog.clouds) {
    std::erase_if(cloud.instances, [&](const Instance& machine) {
      return cloud.gives_way && machines.contains(lower(machine.name));
    });
  }
  return warnings;
}

// `--instance` takes a name alone, so it must mean one machine.
class MachineNames {
public:
  explicit MachineNames(const Catalog& catalog) {
    for (const Cloud& cloud : catalog.clouds) {
      for (const Instance& instance : cloud.instances) {
        owners_.try_emplace(lower(instance.name), cloud.name, instance.name);
      }
    }
  }

  void claim(const std::string& cloud, const std::string& name) {
    if (const auto [owner, is_new] = owners_.try_emplace(lower(name), cloud, name); !is_new) {
      throw InputError(
          {"machine-name-taken", {{"cloud", owner->second.first}, {"name", owner->second.second}}});
    }
  }

private:
  std::map<std::string, std::pair<std::string, std::string>> owners_;
};

// As slow as the slowest of its kind that ships, and free of charge.
StorageTier own_tier(const Catalog& catalog, StorageKind kind, std::string name) {
  StorageTier slowest{.max_mib_s = unlimited};
  bool found = false;
  for (const Cloud& cloud : catalog.clouds) {
    for (const StorageTier& tier : cloud.storage) {
      const bool alike =
          kind == StorageKind::local ? tier.bundled : tier.name == cloud.object_store;
      if (tier.kind == kind && alike &&
          (!found || std::pair(tier.max_mib_s, tier.max_iops) <
                         std::pair(slowest.max_mib_s, slowest.max_iops))) {
        slowest = tier;
        found = true;
      }
    }
  }
  slowest.name = std::move(name);
  slowest.families.clear();
  slowest.basis = Basis::assumed;
  slowest.price_confirmed = true;
  slowest.as_of.clear();
  slowest.prices = {{}};
  return slowest;
}

Cloud own_cloud(const Catalog& catalog, const std::string& name, const std::string& region) {
  // Unless told that the data is here, it comes from where it does for the sellers with no store.
  const auto seller = std::ranges::max_element(catalog.clouds, {}, &Cloud::data_from);
  Cloud cloud{.name = name,
              .default_region = region,
              .object_store = "own-store",
              .data_from = seller != catalog.clouds.end() ? seller->data_from : ""};
  cloud.storage = {own_tier(catalog, StorageKind::local, "instance-nvme"),
                   own_tier(catalog, StorageKind::object, cloud.object_store)};
  return cloud;
}

class MachineList {
public:
  MachineList(Catalog& catalog, std::string source, bool decimal_commas)
      : catalog_(catalog), known_(catalog), names_(catalog), source_(std::move(source)),
        decimal_commas_(decimal_commas) {}

  std::string add(const CsvRow& row) {
    const std::string region = lower(cell(row, "region"));
    name_in(cell(row, "instance"), "instance");
    Cloud& cloud = cloud_named(lower(name_in(cell(row, "cloud"), "cloud")), region);
    Instance& instance = machine_of(row, cloud);
    Offer offer{region.empty() ? cloud.default_region : name_in(region, "region")};
    open_region(cloud, offer.region);
    if (find_offer(instance, offer.region) != nullptr) {
      throw InputError({"machine-listed-twice", {{"name", instance.name}}});
    }
    offer.on_demand_usd_h = parse_price(cell(row, "on_demand_usd_h"), decimal_commas_);
    offer.spot_usd_h = parse_price(cell(row, "spot_usd_h"), decimal_commas_);
    offer.on_demand_origin = offer.spot_origin = cloud.price_origins.size();
    cloud.price_origins.push_back({source_, date_in(row)});
    instance.offers.push_back(offer);
    return offer.on_demand_usd_h || offer.spot_usd_h ? "" : in_words({"machine-unpriced"});
  }

private:
  Cloud& cloud_named(const std::string& name, const std::string& region) {
    const auto found = std::ranges::find(catalog_.clouds, name, &Cloud::name);
    return found != catalog_.clouds.end() ? *found
                                          : catalog_.clouds.emplace_back(own_cloud(
                                                known_, name, region.empty() ? "any" : region));
  }

  void open_region(Cloud& cloud, const std::string& region) const {
    if (cloud.object_store != "own-store") {
      if (std::ranges::count(regions_of(*find_cloud(known_, cloud.name)), region) == 0) {
        throw InputError({"row-region-unknown", {{"cloud", cloud.name}, {"region", region}}});
      }
      return;
    }
    for (StorageTier& tier : cloud.storage) {
      if (price_in(tier, region) == nullptr) {
        tier.prices.front().regions.push_back(region);
      }
    }
  }

  Instance& machine_of(const CsvRow& row, Cloud& cloud) {
    Instance instance = describe(row, cloud);
    const auto [place, is_new] =
        added_.try_emplace({cloud.name, instance.name}, cloud.instances.size());
    if (is_new) {
      names_.claim(cloud.name, instance.name);
      if (added_.size() > max_machines) {
        throw InputError({"too-many-machines", {{"max_machines", max_machines}}});
      }
      return cloud.instances.emplace_back(std::move(instance));
    }
    Instance* const same = &cloud.instances[place->second];
    const auto hardware = [](const Instance& m) {
      return std::tie(m.gpu, m.gpus, m.vcpus, m.ram_gib, m.cpu.name, m.network_gbps,
                      m.local_nvme_gib, m.nvlink);
    };
    if (hardware(*same) != hardware(instance)) {
      throw InputError({"machine-hardware-differs", {{"name", instance.name}}});
    }
    return *same;
  }

  // Empty for an empty cell. With `in_gib` it may be a size such as 1.5TB.
  [[nodiscard]] std::optional<double> figure(const CsvRow& row, std::string_view column,
                                             double most, bool in_gib = false) const {
    std::string text(cell(row, column));
    if (text.empty()) {
      return std::nullopt;
    }
    if (const auto space = text.find(' '); space <= 3 && whole_number(text.substr(0, space)) &&
                                           text.size() >= space + 4 &&
                                           whole_number(text.substr(space + 1, 3))) {
      text.erase(space, 1); // as in 1 024
    }
    if (const auto mark = text.find_first_of(".,");
        decimal_commas_ && mark != std::string::npos &&
        std::min(text.find_first_not_of("0123456789", mark + 1), text.size()) == mark + 4) {
      throw InputError({"ambiguous-number", {{"column", column}, {"text", text}}});
    }
    if (const auto unit = lower(text).find('g');
        column == "network_gbps" && unit != std::string::npos) {
      text.resize(unit); // as in 100 Gbps
    }
    if (decimal_commas_) {
      std::ranges::replace(text, ',', '.');
    }
    const double value = decimal_number(text) == 0 ? 0
                         : in_gib                  ? parse_bytes(text, column, gib) / gib
                                                   : parse_amount(text, column);
    if (value > most) {
      throw InputError({"cell-above-limit", {{"column", column}, {"text", text}, {"most", most}}});
    }
    return value;
  }

  [[nodiscard]] MachineDescription hardware_in(const CsvRow& row) {
    MachineDescription machine{.vcpus = figure(row, "vcpus", most_vcpus),
                               .ram_gib = figure(row, "ram_gib", most_ram_gib, true),
                               .network_gbps = figure(row, "network_gbps", most_network_gbps)};
    if (machine.vcpus.value_or(0) < 1 || machine.ram_gib.value_or(0) < 1 ||
        machine.network_gbps == 0) {
      throw InputError(Finding{"machine-too-small"});
    }
    const double gpus = figure(row, "gpus", most_gpus).value_or(0);
    machine.gpus = static_cast<int>(gpus);
    if (machine.gpus != gpus || (gpus == 0) != cell(row, "gpu").empty()) {
      throw InputError(Finding{"gpus-incomplete"});
    }
    if (gpus > 0) {
      const Gpu*& gpu = gpus_[std::string(cell(row, "gpu"))];
      machine.gpu = gpu = gpu != nullptr ? gpu : &resolve_gpu(known_, cell(row, "gpu"));
    }
    if (!cell(row, "cpu").empty()) {
      machine.cpu = resolve_cpu(known_, cell(row, "cpu"));
    }
    return machine;
  }

  [[nodiscard]] Instance describe(const CsvRow& row, const Cloud& cloud) {
    Instance instance = to_instance(hardware_in(row), known_);
    instance.name = instance.machine_type = name_in(cell(row, "instance"), "instance");
    instance.family = instance.name.substr(0, instance.name.find_first_of(".-"));
    if (const std::string linked = fold(cell(row, "nvlink")); !linked.empty()) {
      instance.nvlink = linked == "yes" || linked == "true" || linked == "1" ||
                        linked == "10"; // pandas writes 1.0
      if (!instance.nvlink && linked != "no" && linked != "false" && linked != "0" &&
          linked != "00") {
        throw InputError(Finding{"bad-nvlink"});
      }
    }
    const auto disk_gib = figure(row, "local_nvme_gib", most_disk_gib, true);
    instance.local_nvme_gib = disk_gib.value_or(0);
    if (!disk_gib) {
      instance.assumed.push_back({"local_nvme_gib", in_words({"taken-as-none"})});
    }
    if (!cloud.boot_disk.empty()) {
      instance.assumed.push_back({"block_mib_s", in_words({"taken-as-lowest"})});
      for (const Instance& other : find_cloud(known_, cloud.name)->instances) {
        if (other.gpus >= 1) {
          instance.block_mib_s = std::min(instance.block_mib_s, other.block_mib_s);
          instance.block_iops = std::min(instance.block_iops, other.block_iops);
        }
      }
    }
    return instance;
  }

  Catalog& catalog_;
  Catalog known_; // without this list, so that the order of its rows changes nothing
  MachineNames names_;
  std::string source_;
  bool decimal_commas_;
  std::map<std::pair<std::string, std::string>, std::size_t> added_; // places, by cloud and name
  std::map<std::string, const Gpu*> gpus_;                           // by the name that was typed
};

} // namespace

std::vector<std::string> add_machine_list(Catalog& catalog, const CsvTable& table,
                                          const std::string& file) {
  std::set<std::string> clouds;
  std::set<std::string> machines;
  for (const CsvRow& row : table.rows) {
    clouds.insert(lower(cell(row, "cloud")));
    machines.insert(lower(cell(row, "instance")));
  }
  std::vector<std::string> warnings = make_way(catalog, clouds, machines, file);
  MachineList list(catalog, "your catalog " + file, has_decimal_commas(table));
  std::vector<std::string> columns = machine_list_columns();
  columns.insert(columns.end(), {"region", "cpu", "network_gbps", "local_nvme_gib", "nvlink"});
  std::ranges::move(
      for_each_row(table, columns, file, [&](const CsvRow& row) { return list.add(row); }),
      std::back_inserter(warnings));
  return warnings;
}

std::vector<std::string> add_cloud(Catalog& catalog, Cloud cloud, const std::string& file) try {
  cloud.name = lower(name_in(cloud.name, "cloud"));
  cloud.gives_way = false;
  std::set<std::string> machines;
  for (const Instance& machine : cloud.instances) {
    machines.insert(lower(machine.name));
  }
  std::vector<std::string> warnings = make_way(catalog, {cloud.name}, machines, file);
  if (find_cloud(catalog, cloud.name) != nullptr) {
    throw InputError({"cloud-name-taken", {{"name", cloud.name}}});
  }

  MachineNames names(catalog);
  std::map<std::string, std::string> gpu_ids = {{"", ""}};
  for (Instance& machine : cloud.instances) {
    names.claim(cloud.name, name_in(machine.name, "instance"));
    if (!gpu_ids.contains(machine.gpu)) {
      gpu_ids[machine.gpu] = resolve_gpu(catalog, machine.gpu).id;
    }
    machine.gpu = gpu_ids[machine.gpu];
  }
  catalog.clouds.push_back(std::move(cloud));
  return warnings;
} catch (const InputError& error) {
  rethrow_in(file, error);
}

} // namespace advisor
