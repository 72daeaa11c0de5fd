#pragma once

// Our machines and disks, as SkyPilot 0.14 names and sells them.

#include "disk.hpp"
#include "stand_in.hpp"

namespace advisor {

// What SkyPilot can do with the seller, or the reseller, of the plan's machine.
struct SkyProvider {
  std::string name;
  bool has_clusters = true; // of several nodes
  bool has_spot = true;
  bool mounts_buckets = true;
  bool deletes_when_idle = true;
  bool is_container = false;
};
SkyProvider provider_of(const Deployment& job);

// What it makes of each disk_tier.
std::vector<DiskChoice> disk_tiers(const Deployment& job, NodeRole role);

// It takes no zone on Azure, which charges nothing between them.
std::string zone_of(Deployment& job);

// CLOUD/TYPE, where it reaches the machine through a reseller; empty where it cannot reach it.
std::optional<std::string> resold_as(const Deployment& job, const std::string& type);

Json machine(const Deployment& job, const Candidate& row, const std::string& zone,
             const std::string& type, const std::string& gpu);

// Its catalog has no custom shapes.
std::optional<StandIn> fixed_shape(const Deployment& job, const Candidate& row);
std::string fixed_type(Deployment& job);

} // namespace advisor
