#pragma once

// Most targets give a node one disk, where the plan has a boot disk and a data volume.

#include "deployment.hpp"

namespace advisor {

// A disk that a target can ask for. An unset rate is bought to need, up to its limit.
struct DiskChoice {
  std::string tier;
  std::string label; // the target's word for it
  std::optional<double> iops;
  std::optional<double> mib_s;
  double max_iops = unlimited;
  double max_mib_s = unlimited;
};

struct Disk {
  std::string label;
  int size_gib = 0;
  std::optional<int> iops; // where they are bought
  std::optional<int> mib_s;
};

// The cheapest choice that is as large and as fast as the plan's; failing that, as fast as the job
// uses it. It accounts for the difference, and refuses if there is none.
Disk root_disk(Deployment& job, NodeRole role, const std::vector<DiskChoice>& choices,
               double least_gib = 0);

// What the plan's bill has for that one disk.
double planned_disk_gib(const Deployment& job, NodeRole role);

// All that EC2 boots from.
std::vector<DiskChoice> ebs_choices();

bool takes_usual_boot_disk(const Cloud& cloud, const Instance& instance);

// Of a machine of GCP.
bool takes_only_hyperdisk(const Deployment& job, NodeRole role);

// Whether the data lies on a disk that is bought apart from the machine.
bool buys_data_disk(const Candidate& row);

} // namespace advisor
