// Turns a site's nodes into machines that the search can rank.

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/catalog/slurm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

constexpr const char* cluster_region = "any";
constexpr std::size_t most_node_kinds = 500;
// What all of a GPU's share of the CPUs adds to its price, so that no more are asked for than help.
constexpr double cpus_worth = 0.1;

// Nodes of one partition that a job cannot tell apart.
struct NodeKind {
  std::string partition;
  std::string gpu_type;
  std::string feature;
  std::string gpu;
  int gpus = 0;
  double cpus_per_gpu = 0;
  double mib_per_gpu = 0;

  auto operator<=>(const NodeKind&) const = default;
};

// Sites write a100-40gb, a100_80gb and tesla_v100-sxm2-32gb. A slice is a100_3g.20gb.
std::vector<std::string> gpus_called(const Catalog& catalog, const std::string& name) try {
  return name.empty() || name.find("g.") != std::string::npos ? std::vector<std::string>{}
                                                              : resolve_gpus(catalog, name);
} catch (const InputError&) {
  try {
    return resolve_gpus(catalog, name + "b"); // as in a100-80g
  } catch (const InputError&) {
    const Gpu* gpu = fold(name).find("gb") != std::string::npos
                         ? match_device(catalog, replaced(name, "_", " "), 0)
                         : nullptr;
    return gpu != nullptr ? std::vector{gpu->id} : std::vector<std::string>{};
  }
}

class GpuNames {
public:
  GpuNames(const Catalog& catalog, const SlurmRules& rules) : catalog_(catalog), rules_(rules) {}

  // By its type, else by a feature of its node, else by what the user says of the partition.
  void identify(NodeKind& kind, const SlurmNode& node) {
    kind.gpu = id_of(kind.gpu_type);
    const bool is_slice = kind.gpu_type.find("g.") != std::string::npos;
    for (const std::string& feature : node.features) {
      if (kind.gpu.empty() && !is_slice && node.gpus.size() == 1) {
        kind.gpu = id_of(feature);
        kind.feature = kind.gpu.empty() ? "" : feature;
      }
    }
    if (const auto given = rules_.gpus.find(fold(kind.partition));
        kind.gpu.empty() && !is_slice && given != rules_.gpus.end()) {
      kind.gpu = given->second;
    }
    if (kind.gpu.empty()) {
      (is_slice ? slices_ : unknown_)
          .insert(kind.gpu_type.empty() ? kind.partition : kind.gpu_type);
    }
  }

  [[nodiscard]] std::vector<Finding> warnings() const {
    std::vector<Finding> all;
    if (!unknown_.empty()) {
      all.push_back({"slurm-gpu-unknown", {{"names", unknown_}, {"first", *unknown_.begin()}}});
    }
    if (!slices_.empty()) {
      all.push_back({"slurm-slices", {{"names", slices_}}});
    }
    all.insert(all.end(), guesses_.begin(), guesses_.end());
    return all;
  }

private:
  // Of several that the name can mean, the one with the least memory and then the slowest.
  const std::string& id_of(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name);
    if (const auto given = rules_.gpus.find(fold(name)); given != rules_.gpus.end()) {
      return entry->second = given->second;
    }
    std::vector<const Gpu*> possible;
    for (const std::string& id :
         is_new ? gpus_called(catalog_, name) : std::vector<std::string>{}) {
      possible.push_back(find_gpu(catalog_, id));
    }
    std::erase(possible, nullptr);
    if (!possible.empty()) {
      entry->second = std::ranges::min(possible, {}, [](const Gpu* gpu) {
                        return std::tuple(gpu->memory_gib, gpu->memory_gb_s, gpu->watts);
                      })->id;
    }
    if (possible.size() > 1) {
      guesses_.push_back({"slurm-gpu-guessed", {{"name", name}, {"gpu", entry->second}}});
    }
    return entry->second;
  }

  const Catalog& catalog_;
  const SlurmRules& rules_;
  std::map<std::string, std::string> ids_;
  std::set<std::string> unknown_;
  std::set<std::string> slices_;
  std::vector<Finding> guesses_;
};

// With the number of nodes of each.
std::map<NodeKind, int> kinds_of(const SlurmSite& site, GpuNames& names) {
  std::map<NodeKind, int> kinds;
  for (const auto& [name, node] : site.nodes) {
    double all_gpus = 0;
    for (const auto& entry : node.gpus) {
      all_gpus += entry.second;
    }
    for (const std::string& partition : node.partitions) {
      const auto limits = site.partitions.find(partition);
      if (!node.is_usable || (limits != site.partitions.end() && !limits->second.is_up)) {
        continue;
      }
      for (const auto& [type, count] : node.gpus) {
        NodeKind kind{partition,
                      type,
                      "",
                      "",
                      count,
                      std::floor(node.cpus / all_gpus),
                      std::floor(node.memory_mib / all_gpus / kib) * kib};
        names.identify(kind, node);
        if (!kind.gpu.empty()) {
          ++kinds[kind];
        }
      }
    }
  }
  if (kinds.size() > most_node_kinds) {
    throw InputError({"too-many-node-kinds", {{"most", most_node_kinds}}, "slurm"});
  }
  return kinds;
}

// Nothing lists its rates, so it is as slow as the slowest shared file system that ships.
StorageTier site_file_system(const Catalog& catalog) {
  StorageTier slowest{.name = "site-storage",
                      .kind = StorageKind::file,
                      .assumed = {{"max_mib_s", in_words({"taken-as-slow-file-system"})}},
                      .prices = {{.regions = {cluster_region}}}};
  for (const Cloud& cloud : catalog.clouds) {
    for (const StorageTier& tier : cloud.storage) {
      if (tier.kind == StorageKind::file) {
        slowest.latency_ms = std::max(slowest.latency_ms, tier.latency_ms);
        slowest.max_mib_s = std::min(slowest.max_mib_s, tier.max_mib_s);
      }
    }
  }
  return slowest;
}

// Zero where the partition has none for it.
double gpu_weight(const SlurmSite& site, const NodeKind& kind) {
  const auto limits = site.partitions.find(kind.partition);
  for (const std::string& key : {"gres/gpu:" + lower(kind.gpu_type), std::string("gres/gpu")}) {
    if (limits != site.partitions.end() && limits->second.weights.contains(key)) {
      return limits->second.weights.at(key);
    }
  }
  return 0;
}

// A job takes no more of a node's CPUs and memory than its share by GPUs, as most sites require.
void add_shapes(Cluster& cluster, const NodeKind& kind, int nodes, const SlurmPartition& limits,
                double most_cpus_per_gpu, double gpu_units, double cpu_units,
                const Catalog& catalog) {
  for (const int gpus : std::set{1, 2, 4, 8, kind.gpus}) {
    const double share = std::min(
        {kind.cpus_per_gpu, most_cpus_per_gpu, std::floor(limits.max_cpus_per_node / gpus)});
    for (const double each : std::set<double>{2, 4, 6, 8, 12, 16, 24, 32, share}) {
      const double cpus = gpus * each;
      const double ram_gib = std::floor(std::min({gpus * kind.mib_per_gpu, limits.max_mib_per_node,
                                                  cpus * limits.max_mib_per_cpu}) /
                                        kib);
      const std::string name =
          fmt::format("{}/{}x{}/{:g}c{:g}g", kind.partition, gpus, kind.gpu, cpus, ram_gib);
      const SlurmShape shape{kind.partition, kind.gpu_type, kind.feature, limits.max_hours,
                             nodes * (kind.gpus / gpus)};
      if (gpus > kind.gpus || each > share || each < 1 || ram_gib < 1 || limits.max_nodes < 1 ||
          !cluster.shapes.try_emplace(name, shape).second) {
        continue;
      }
      Instance& machine = cluster.cloud.instances.emplace_back(to_instance(
          {.gpu = find_gpu(catalog, kind.gpu), .gpus = gpus, .vcpus = cpus, .ram_gib = ram_gib},
          catalog));
      machine.name = machine.machine_type = name;
      machine.local_nvme_gib = 0;
      machine.max_nodes =
          gpus < kind.gpus ? 1 : static_cast<int>(std::min<double>(nodes, limits.max_nodes));
      machine.longest_run_hours = limits.max_hours;
      // On a tie the larger partition wins: a small one is often for debugging.
      const double units = gpus * gpu_units * (1 + cpus_worth * each / kind.cpus_per_gpu);
      machine.offers = {{cluster_region, (units + cpus * cpu_units) * (1 + 1e-4 / nodes)}};
    }
  }
}

} // namespace

Cluster cluster_of(const SlurmSite& site, const SlurmRules& rules, const Catalog& catalog) {
  GpuNames names(catalog, rules);
  const std::map<NodeKind, int> kinds = kinds_of(site, names);
  Cluster cluster{.cloud = {.name = "slurm",
                            .default_region = cluster_region,
                            .object_store = "site-storage",
                            .price_origins = {{}},
                            .storage = {site_file_system(catalog)}},
                  .warnings = names.warnings()};
  // Units of partitions with weights cannot be compared with the GPUs of those without.
  const bool is_weighted = std::ranges::all_of(
      kinds, [&](const auto& entry) { return gpu_weight(site, entry.first) > 0; });
  for (const auto& [kind, nodes] : kinds) {
    SlurmPartition limits = site.partitions.contains(kind.partition)
                                ? site.partitions.at(kind.partition)
                                : SlurmPartition{};
    add_shapes(
        cluster, kind, nodes, limits, rules.max_cpus_per_gpu.value_or(static_cast<int>(most_vcpus)),
        is_weighted ? gpu_weight(site, kind) : 1, is_weighted ? limits.weights["cpu"] : 0, catalog);
  }
  if (cluster.cloud.instances.empty()) {
    throw InputError(
        {"slurm-without-gpus", {{"nodes", site.nodes.size()}, {"why", cluster.warnings}}, "slurm"});
  }
  if (site.partitions.empty()) {
    cluster.warnings.push_back({"slurm-limits-unknown"});
  }
  return cluster;
}

} // namespace advisor
