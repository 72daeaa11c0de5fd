#pragma once

// A Slurm cluster, from what its commands print.

#include "advisor/base/finding.hpp"
#include "advisor/catalog/catalog.hpp"

#include <map>

namespace advisor {

inline constexpr std::size_t max_slurm_bytes = 32U << 20U;
inline constexpr std::size_t max_slurm_nodes = 100'000;

struct SlurmNode {
  int cpus = 0; // that jobs can have
  double memory_mib = 0;
  std::map<std::string, int> gpus; // by the site's name for their type, which may be empty
  std::vector<std::string> features;
  std::vector<std::string> partitions;
  bool is_usable = true; // not down or draining
};

struct SlurmPartition {
  bool is_up = true;
  double max_hours = unlimited;
  double max_nodes = unlimited;
  double max_cpus_per_node = unlimited;
  double max_mib_per_node = unlimited;
  double max_mib_per_cpu = unlimited;
  std::map<std::string, double> weights; // of its billing, by resource in lower case
};

struct SlurmSite {
  std::map<std::string, SlurmNode> nodes;
  std::map<std::string, SlurmPartition> partitions; // those whose limits were listed
};

// Adds a listing of nodes or of partitions. Throws an InputError that names `origin`.
void add_slurm_listing(SlurmSite& site, std::string_view text, const std::string& origin);

// What a site does not print.
struct SlurmRules {
  std::map<std::string, std::string> gpus; // catalog ids, by a type's or a partition's folded name
  std::optional<int> max_cpus_per_gpu;
};

// What to ask Slurm for, to get one of the cluster's machines.
struct SlurmShape {
  std::string partition;
  std::string gpu_type; // empty where the site names none
  std::string feature;  // that picks its GPU, where the type does not
  double max_hours = unlimited;
  int at_once = 1; // how many of them an idle partition holds
};

// A cloud whose machines are the parts of a node that a job can ask for. Their prices are the
// site's billing units, or GPUs where it has none.
struct Cluster {
  Cloud cloud;
  std::map<std::string, SlurmShape> shapes; // by instance
  std::vector<Finding> warnings;
};

// Throws an InputError if it has no usable GPU that the catalog knows.
Cluster cluster_of(const SlurmSite& site, const SlurmRules& rules, const Catalog& catalog);

} // namespace advisor
