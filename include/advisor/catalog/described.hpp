#pragma once

#include "advisor/catalog/catalog.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace advisor {

// What carries the gradients between nodes.
enum class Network : std::uint8_t { tcp, rdma };
constexpr auto spellings(Network /*tag*/) {
  return std::to_array<std::string_view>({"tcp", "rdma"});
}

// A machine that is in no catalog. Figures are per node.
struct MachineDescription {
  const Gpu* gpu = nullptr;
  int gpus = 0;
  std::optional<double> vcpus;
  std::optional<HostCpu> cpu;
  std::optional<double> ram_gib;
  std::optional<double> network_gbps;
  std::optional<Network> network; // unset, it follows from the rate
};

// Fills what is left out from the catalog's machines with the same GPU, and labels it.
Instance to_instance(const MachineDescription& description, const Catalog& catalog);

// What stands in for a CPU that nobody named: the slow tenth of GPU hosts.
HostCpu slow_host_cpu(const Catalog& catalog);

// The median speed of the CPUs that clouds sell with this GPU; the reference's if they sell none.
double usual_host_speed(const Catalog& catalog, const Gpu& gpu);

} // namespace advisor
