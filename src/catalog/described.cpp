#include "advisor/catalog/described.hpp"

#include "advisor/base/finding.hpp"

#include "advisor/base/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double slow_share = 0.1;
constexpr double rdma_above_gbps = 50; // nobody builds a faster training fabric on plain TCP
constexpr double local_disk_gib = 4096;

// A figure's quantile over whole-GPU machines with this GPU, or with any if the clouds sell none.
template <class Figure>
double among_hosts(const Catalog& catalog, const Gpu* gpu, double share, Figure figure) {
  std::vector<double> alike;
  std::vector<double> all;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      if (instance.gpus >= 1 && !cloud.gives_way) { // the small sellers' are mostly assumed
        all.push_back(figure(instance));
        if (gpu != nullptr && instance.gpu == gpu->id) {
          alike.push_back(all.back());
        }
      }
    }
  }
  return quantile(alike.empty() ? all : alike, share);
}

// Of the slow tenth of cloud machines with RDMA and this GPU. With a GPU that has none, it is a
// single InfiniBand EDR link.
double slow_rdma_gbps(const Catalog& catalog, const Gpu* gpu) {
  constexpr double slowest_gbps = 100;
  std::vector<double> alike;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      if (gpu != nullptr && instance.gpu == gpu->id && instance.rdma_gbps && !cloud.gives_way) {
        alike.push_back(*instance.rdma_gbps);
      }
    }
  }
  return alike.empty() ? slowest_gbps : quantile(alike, slow_share);
}

} // namespace

HostCpu slow_host_cpu(const Catalog& catalog) {
  return {.speed = among_hosts(catalog, nullptr, slow_share,
                               [](const Instance& host) { return host.cpu.speed; }),
          .threads_per_core = 2,
          .second_thread_gain = among_hosts(catalog, nullptr, 0.5, [](const Instance& host) {
            return host.cpu.second_thread_gain;
          })};
}

double usual_host_speed(const Catalog& catalog, const Gpu& gpu) {
  std::vector<double> speeds;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      if (instance.gpu == gpu.id && !instance.cpu.name.empty()) {
        speeds.push_back(instance.cpu.speed);
      }
    }
  }
  return speeds.empty() ? 1 : median(speeds);
}

Instance to_instance(const MachineDescription& description, const Catalog& catalog) {
  const Gpu* gpu = description.gpu;
  Instance instance{.name = "this machine",
                    .cpu = description.cpu.value_or(slow_host_cpu(catalog)),
                    .gpu = gpu != nullptr ? gpu->id : "",
                    .gpus = static_cast<double>(description.gpus),
                    .nvlink = gpu != nullptr && has_nvlink_board(*gpu),
                    .block_mib_s = unlimited,
                    .block_iops = unlimited,
                    .local_nvme_gib = local_disk_gib};
  const auto given_or = [&](std::optional<double> given, const char* field, double usual,
                            const char* unit = "") {
    if (!given) {
      instance.assumed.push_back(
          {field, in_words({"taken-from-like-machines", {{"usual", usual}, {"unit", unit}}})});
    }
    return given.value_or(usual);
  };
  const auto usual_per_gpu = [&](double Instance::* figure) {
    return std::round(instance.gpus * among_hosts(catalog, gpu, 0.5, [&](const Instance& host) {
                        return host.*figure / host.gpus;
                      }));
  };
  const auto slow = [&](double Instance::* figure) {
    return among_hosts(catalog, gpu, slow_share,
                       [&](const Instance& host) { return host.*figure; });
  };
  instance.vcpus = given_or(description.vcpus, "vcpus", usual_per_gpu(&Instance::vcpus));
  // RAM that nobody named must not be what limits the workers.
  const double ram_per_vcpu = among_hosts(
      catalog, gpu, 0.5, [](const Instance& host) { return host.ram_gib / host.vcpus; });
  instance.ram_gib = given_or(
      description.ram_gib, "ram_gib",
      std::max(usual_per_gpu(&Instance::ram_gib), std::round(instance.vcpus * ram_per_vcpu)));
  instance.network_gbps =
      given_or(description.network_gbps, "network_gbps", slow(&Instance::network_gbps), "Gbit/s");
  instance.host_to_gpu_gb_s =
      given_or(std::nullopt, "host_to_gpu_gb_s", slow(&Instance::host_to_gpu_gb_s), "GB/s");
  const bool fast = description.network_gbps > rdma_above_gbps;
  if (description.network.value_or(fast ? Network::rdma : Network::tcp) == Network::rdma) {
    instance.rdma_gbps =
        given_or(description.network_gbps, "rdma_gbps", slow_rdma_gbps(catalog, gpu), "Gbit/s");
  }
  if (!description.cpu) {
    instance.assumed.push_back({"cpu", in_words({"taken-as-slow-cpu"})});
  }
  return instance;
}

} // namespace advisor
