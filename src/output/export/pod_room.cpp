#include "pod_room.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "disk.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// For the pods that run on every node. GKE's ask for about 500m, and AKS's for 350m.
constexpr PodRoom eks_daemons{300, 512};
constexpr PodRoom other_daemons{600, 768};
constexpr double eviction_mib = 100;
constexpr double usable_share = 0.925; // of nominal RAM, as Karpenter counts it
constexpr double arm_reserved_mib = 64;
constexpr double disk_share = 0.9; // past which the kubelet evicts
constexpr double image_gib = 30;   // of a container with CUDA and PyTorch

// Each share applies to what lies between the last bound and its own.
double tiered(double amount, std::initializer_list<std::pair<double, double>> shares) {
  double reserved = 0;
  double from = 0;
  for (const auto& [up_to, share] : shares) {
    reserved += share * (std::clamp(amount, from, up_to) - from);
    from = up_to;
  }
  return reserved;
}

// Where the catalog does not say, the most of any machine that is no larger.
int max_pods_of(const Cloud& cloud, const std::string& name, double vcpus) {
  const Instance* own = find_instance(cloud, name);
  if (own != nullptr && own->max_pods) {
    return *own->max_pods;
  }
  constexpr int on_two_vcpus = 29;
  int most = on_two_vcpus;
  for (const Instance& other : cloud.instances) {
    most = std::max(most, other.vcpus <= vcpus ? other.max_pods.value_or(0) : 0);
  }
  return most;
}

// What the kubelet keeps, by the rules that EKS, AKS and GKE publish. GKE's stand in elsewhere.
PodRoom reserved_on(const Deployment& job, const std::string& instance, double vcpus,
                    double ram_gib) {
  const std::string& cloud = job.row().cloud;
  if (cloud == "azure") {
    constexpr double most_pods = 250;
    return {1000 * tiered(vcpus, {{1, 0.06}, {2, 0.04}, {4, 0.02}, {unlimited, 0.01}}),
            std::min(20 * most_pods + 50, 1024 * ram_gib / 4)};
  }
  const double millicpus =
      1000 * tiered(vcpus, {{1, 0.06}, {2, 0.01}, {4, 0.005}, {unlimited, 0.0025}});
  if (cloud == "aws") {
    return {millicpus, 255 + 11.0 * max_pods_of(job.cloud(), instance, vcpus) +
                           (job.row().arm ? arm_reserved_mib : 0)};
  }
  return {millicpus,
          1024 * tiered(ram_gib, {{4, 0.25}, {8, 0.2}, {16, 0.1}, {128, 0.06}, {unlimited, 0.02}})};
}

double reserved_disk_gib(const Deployment& job) { return job.row().cloud == "gcp" ? 100 : 1; }

// The size of the machine's own disk, where the pod's files go there. Zero where they do not.
double local_disk_gib(const Deployment& job) {
  const Candidate& row = job.row();
  if (stores_on(row, StorageKind::local) && !buys_data_disk(row) && row.storage) {
    return row.storage->size_gib;
  }
  const Instance* listed =
      uses_local_disk(row) ? find_instance(job.cloud(), row.instance) : nullptr;
  return listed != nullptr ? listed->local_nvme_gib : 0;
}

// What storage can deliver once the page cache has only the pod's spare memory.
double fetch_limit_per_s(const Deployment& job, double spare_gib) {
  const Candidate& row = job.row();
  const auto& dataset = job.plan().workload.dataset;
  const bool cache_matters = row.first_epoch_samples_per_s < 0.999 * row.samples_per_s.mid;
  if (!dataset || !row.storage || !cache_matters) {
    return unlimited;
  }
  const double hits =
      std::min(shuffled_hit_rate(spare_gib, dataset->bytes / gib), row.storage->cache_hit_rate);
  const auto warm = rate_of(row, Stage::fetch);
  const double cold_per_s = std::max(row.first_epoch_samples_per_s,
                                     warm ? warm->mid * (1 - row.storage->cache_hit_rate) : 0);
  return hits < 1 ? cold_per_s / (1 - hits) : unlimited;
}

} // namespace

PodRoom pod_room(const Deployment& job, const std::string& instance, double vcpus, double ram_gib) {
  const PodRoom reserved = reserved_on(job, instance, vcpus, ram_gib);
  const PodRoom daemons = job.row().cloud == "aws" ? eks_daemons : other_daemons;
  return {std::floor((1000 * vcpus - reserved.millicpus - daemons.millicpus) / 100) * 100,
          std::floor(1024 * ram_gib * usable_share - reserved.memory_mib - eviction_mib -
                     daemons.memory_mib)};
}

double staged_gib(const Deployment& job) {
  const auto& dataset = job.plan().workload.dataset;
  const Candidate& row = job.row();
  const bool on_node = stores_on(row, StorageKind::ram) || stores_on(row, StorageKind::local) ||
                       stores_on(row, StorageKind::block);
  return dataset && row.storage && on_node
             ? std::ceil(std::min(row.storage->size_gib, 1.1 * dataset->bytes / gib))
             : 0;
}

double pod_disk_gib(const Deployment& job) {
  const Candidate& row = job.row();
  const double files_gib = row.checkpoints ? std::floor(row.checkpoints->room_gib) : 0;
  const double data_gib = stores_on(row, StorageKind::ram) ? 0 : staged_gib(job);
  const double local_gib = local_disk_gib(job);
  if (local_gib == 0) {
    return files_gib + data_gib;
  }
  const double allocatable_gib = std::floor(disk_share * local_gib - reserved_disk_gib(job));
  // The tenth that the kubelet holds back is the data's room to spare.
  if (const double least_gib = files_gib + data_gib / 1.1; least_gib > allocatable_gib) {
    job.refuse(fmt::format("the job needs {} GiB of disk, and a pod can have {} of the local disk "
                           "of {}. Make the plan with another --storage",
                           format_number(least_gib), format_number(allocatable_gib), row.instance));
  }
  return std::min(files_gib + data_gib, allocatable_gib);
}

double node_disk_gib(const Deployment& job) {
  const double pod_gib = pod_disk_gib(job);
  return pod_gib == 0 || local_disk_gib(job) > 0
             ? 0
             : std::ceil((pod_gib + std::max(image_gib + 1, reserved_disk_gib(job))) / disk_share);
}

double pod_memory_gib(const Deployment& job) {
  return job.row().host_memory_gib - job.calibration().assumptions.system_gib;
}

void confine_to(Deployment& job, PodRoom room) {
  const Candidate& row = job.row();
  const double needed_gib = pod_memory_gib(job);
  const double spare_gib = room.memory_mib / 1024 - needed_gib;
  if (spare_gib < 0) {
    job.refuse(fmt::format("the job needs {} GiB, and a pod on {} can have {}. Make the plan with "
                           "another --storage, or an --instance with more RAM",
                           format_number(needed_gib), row.instance,
                           format_number(room.memory_mib / 1024)));
  }
  const auto working = [&](double vcpus) {
    return std::clamp<double>(vcpus - row.gpus_per_node, 0.1, std::max(row.loader_workers, 1));
  };
  const double cpu_share =
      std::min(1.0, working(room.millicpus / 1000) / working(row.vcpus_per_node));
  const double fetch_share =
      std::min(1.0, fetch_limit_per_s(job, spare_gib) / row.samples_per_s.mid);
  const auto cpu = rate_of(row, Stage::cpu);
  const auto gpu = rate_of(row, Stage::gpu);
  Range rate = row.samples_per_s;
  for (double Range::* end : {&Range::low, &Range::mid, &Range::high}) {
    const auto overlapped = [&](double share) {
      return cpu && gpu
                 ? overlapped_per_s(share * (*cpu).*end, (*gpu).*end, job.calibration().tie_loss)
                 : 1;
    };
    rate.*end *= std::min(overlapped(cpu_share) / overlapped(1), fetch_share);
  }
  if (rate.mid < row.samples_per_s.mid || rate.low < row.samples_per_s.low) {
    job.slow_to(fmt::format("Kubernetes leaves a pod {:g} of {:g} vCPUs and {} of {} GiB",
                            room.millicpus / 1000, row.vcpus_per_node,
                            format_number(room.memory_mib / 1024),
                            format_number(row.ram_gib_per_node)),
                rate);
  }
}

} // namespace advisor
