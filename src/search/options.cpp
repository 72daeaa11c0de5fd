#include "options.hpp"

#include "advisor/evaluate/prediction.hpp"
#include "advisor/perf/host_memory.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/remote.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace advisor {
namespace {

constexpr int most_helpers_per_node = 16;
constexpr double room_for_slow_cpus = 1.3;

int processes_on(const Instance& instance) { return std::max(1, static_cast<int>(instance.gpus)); }

int workers_that_fit_in_ram(const Job& job, const Branch& branch, Configuration config) {
  config.workers = 0;
  const double without_gib =
      training_memory_gib(job.input, job.calibration->assumptions, config, branch.device);
  config.workers = 1;
  const double each_gib =
      std::max(training_memory_gib(job.input, job.calibration->assumptions, config, branch.device) -
                   without_gib,
               1e-3);
  return static_cast<int>(
      std::clamp((config.instance->ram_gib - without_gib) / each_gib, 0.0, 1e6));
}

// Workers that mostly wait for a remote store are worth having beyond the vCPUs.
std::vector<int> worker_counts(const Job& job, const Branch& branch, const Configuration& config) {
  const PipelineCost* pipeline = host_pipeline(job.input, branch.placement, branch.device);
  if (pipeline == nullptr || branch.menu->workers) {
    return {most_workers(job, branch)};
  }
  const StorageTier* tier = config.storage.tier;
  const int processes = processes_on(*branch.instance);
  const int filling = filling_workers(*branch.instance) / processes;
  const bool far = tier != nullptr && tier->kind == StorageKind::object;
  const bool waits = tier != nullptr && tier->latency_ms >= 0.5;
  const bool idles = pipeline->wait_ms > pipeline->worker_ms / 2;
  const int useful =
      std::max(1, max_useful_workers(job.input, branch.placement, branch.nodes) / processes);
  const int most = std::min(useful, (far || idles ? waiting_workers_per_vcpu
                                     : waits      ? 2
                                                  : 1) *
                                        filling);
  const int ram_holds = std::max(1, workers_that_fit_in_ram(job, branch, config) / processes);
  // A node that pays for helpers has no use for idle vCPUs of its own.
  std::vector<int> counts =
      branch.placement == Placement::remote
          ? std::vector{std::min({filling, most, ram_holds}), std::min(most, ram_holds)}
          : std::vector{1,  2,  3,  4,  6,   8,      12,        16,     24,
                        32, 48, 64, 96, 128, useful, ram_holds, filling};
  std::erase_if(counts, [&](int each) { return each > most; });
  std::ranges::sort(counts);
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  for (int& count : counts) {
    count *= processes;
  }
  return counts;
}

// The most that a node could consume, in samples a second.
double demand_per_s(const Job& job, const Branch& branch) {
  const Instance& instance = *branch.instance;
  const double gpus_per_s =
      branch.device ? branch.device->combined_per_s / branch.nodes : unlimited;
  if (branch.placement == Placement::remote) {
    return gpus_per_s;
  }
  const int workers = waiting_workers_per_vcpu * static_cast<int>(std::ceil(instance.vcpus));
  return std::min(gpus_per_s,
                  worker_rate(*host_pipeline(job.input, branch.placement, branch.device), instance,
                              workers, 0, 1)
                      .samples_per_s);
}

// From the least that holds the data to several times what the job consumes: staging and the cold
// first epoch can make spare speed pay.
std::vector<Volume> volumes_to_try(const Job& job, const Branch& branch, const StorageTier* tier) {
  const DatasetSummary* dataset = data_read_by(job.input, branch.format);
  if (tier == nullptr || dataset == nullptr) {
    return {Volume{}};
  }
  if (branch.placement == Placement::remote && !is_shared(*tier)) {
    return {}; // the helpers could not read it
  }
  const Instance& instance = *branch.instance;
  const Menu& menu = *branch.menu;
  const double demand = demand_per_s(job, branch) * (is_shared(*tier) ? branch.nodes : 1);
  const SampleSize sample = read_size(*dataset);
  const bool block = tier->kind == StorageKind::block;
  std::vector<Volume> volumes;
  for (const double share : {0.0, 0.5, 1.0, 1.5, 3.0, 8.0}) {
    const double iops = share * demand * reads_per_sample(sample, branch.format, tier->kind);
    const double mib_s = share * demand * sample.bytes / mib;
    const auto volume = provision(
        *tier, instance, dataset->bytes / gib,
        menu.storage_iops.value_or(block ? std::min(iops, instance.block_iops) : iops),
        menu.storage_mib_s.value_or(block ? std::min(mib_s, instance.block_mib_s) : mib_s));
    const auto figures = [](const Volume& v) { return std::tie(v.size_gib, v.iops, v.mib_s); };
    if (volume && (volumes.empty() || figures(volumes.back()) != figures(*volume))) {
      volumes.push_back(*volume);
    }
  }
  return volumes;
}

} // namespace

Configuration config_of(const Branch& branch) {
  return {{.cloud = branch.menu->cloud,
           .instance = branch.instance,
           .nodes = branch.nodes,
           .data_format = branch.format,
           .placement = branch.placement},
          branch.training};
}

int filling_workers(const Instance& instance) {
  const int processes = processes_on(instance);
  return processes *
         std::max(1, static_cast<int>(std::ceil((instance.vcpus - instance.gpus) / processes)));
}

int fewest_workers(const Job& job, const Branch& branch) {
  return job.input.pipeline ? branch.menu->workers.value_or(processes_on(*branch.instance)) : 0;
}

int most_workers(const Job& job, const Branch& branch) {
  return job.input.pipeline ? branch.menu->workers.value_or(waiting_workers_per_vcpu *
                                                            filling_workers(*branch.instance))
                            : 0;
}

std::vector<StorageOption> storage_options(const Job& job, const Branch& branch) {
  std::vector<StorageOption> options;
  Configuration config = config_of(branch);
  for (const StorageTier* tier : branch.menu->tiers) {
    if (auto volumes = volumes_to_try(job, branch, tier); !volumes.empty()) {
      config.storage = volumes.front();
      options.push_back({std::move(volumes), worker_counts(job, branch, config)});
    }
  }
  return options;
}

HelperNeeds helper_needs(const Job& job, const Branch& branch) {
  const Menu& menu = *branch.menu;
  const Instance& instance = *branch.instance;
  const Configuration config = config_of(branch);
  const int workers = menu.workers.value_or(
      std::min(filling_workers(instance), workers_that_fit_in_ram(job, branch, config)));
  const double own_per_s =
      workers > 0 ? worker_rate(*host_pipeline(job.input, branch.placement, branch.device),
                                instance, workers, 0, 1)
                        .samples_per_s
                  : 0;
  const auto needed_for = [&](double share) {
    return offer_needed_per_s(job.input, instance, own_per_s, share * demand_per_s(job, branch));
  };
  const double needed = needed_for(1);
  const double ample = std::max(needed_for(room_for_slow_cpus), room_for_slow_cpus * needed);

  return {std::max(ample, needed_for(clear_lead)), ample, needed, needed / 2};
}

std::vector<int> helper_counts(const Job& job, const Branch& branch, const HelperNeeds& needs,
                               const Instance& helper) {
  const Menu& menu = *branch.menu;
  // Another architecture would need another build of the user's software.
  if (helper.arm != branch.instance->arm && menu.helper_types.size() > 1) {
    return {};
  }
  if (menu.helper_count) {
    return {*menu.helper_count};
  }
  Configuration config = config_of(branch);
  config.helpers = {&helper, 1};
  const double each = std::max(1e-9, std::min(offered_rate(job.input, config, 0, 0).samples_per_s,
                                              sendable_per_s(job.input, config)));
  const auto [most, ample, needed, half] = needs;
  std::vector<int> counts;
  for (const double wanted :
       {std::ceil(most / each), std::ceil(ample / each), std::ceil(needed / each),
        std::floor(needed / each), std::ceil(half / each)}) {
    const auto count =
        static_cast<int>(std::clamp(wanted, 1.0, 1.0 * most_helpers_per_node * branch.nodes));
    if (counts.empty() || counts.back() > count) {
      counts.push_back(count);
    }
  }
  return counts;
}

} // namespace advisor
