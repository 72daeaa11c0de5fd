#include "evidence.hpp"

#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/perf/input/fetch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct Support {
  Basis basis = Basis::estimated;
  std::string evidence;
};

bool is_assumed(const Instance& instance, std::string_view field) {
  return std::ranges::find(instance.assumed, field, &Assumption::field) != instance.assumed.end();
}

// Empty unless the volume is faster than the machine's link to it.
std::string link_phrase(const Configuration& config) {
  const Instance& instance = *config.instance;
  const Volume& volume = config.storage;
  if (volume.tier == nullptr || volume.tier->kind != StorageKind::block ||
      volume.mib_s <= instance.block_mib_s) {
    return "";
  }
  return fmt::format("{} sustains {} MiB/s of the volume's {}{}", instance.name,
                     format_number(instance.block_mib_s), format_number(volume.mib_s),
                     instance.block_burst_mib_s
                         ? fmt::format(" (its burst of {} is not counted)",
                                       format_number(*instance.block_burst_mib_s))
                         : "");
}

Support fetch_support(const Job& job, const Configuration& config, const Prediction& mid) {
  if (config.storage.tier == nullptr) {
    return {Basis::assumed,
            job.pipeline ? "no storage or no dataset size is given" : "synthetic input"};
  }
  const Basis basis = fetch_basis(job, config);
  std::string evidence = basis != storage_basis(config) ? "a real run on this storage"
                         : basis == Basis::measured     ? "a cold probe of this storage"
                         : basis == Basis::estimated
                             ? "the documented limits of " + config.storage.tier->name
                             : "unconfirmed limits of " + config.storage.tier->name;
  if (const std::string link = link_phrase(config); !link.empty()) {
    evidence += "; " + link;
  }
  if (streams(config) && config.source.distance != Distance::near && basis == Basis::assumed) {
    evidence =
        fmt::format("{} in {}, with an assumed {:g} ms more a request", config.storage.tier->name,
                    config.source.region, job.calibration->assumptions.far_latency_ms);
  } else if (config.storage.tier->kind == StorageKind::ram) {
    evidence = "the data is in RAM";
  } else if (mid.cache_hit_rate >= 0.005) {
    evidence +=
        fmt::format("; once warm, {:.0f}% comes from the page cache", 100 * mid.cache_hit_rate);
  }
  return {basis, evidence};
}

Support cpu_support(const Job& job, const Configuration& config, const PipelineCost* pipeline) {
  if (pipeline == nullptr) {
    return {Basis::assumed, "synthetic input"};
  }
  const HostCpu& cpu = config.instance->cpu;
  Support support{cpu_evidence(*pipeline, *config.instance, 1, *job.catalog).basis,
                  pipeline->evidence};
  if ((cpu.name.empty() || cpu.name != pipeline->measured_on) && !pipeline->same_on_every_vcpu) {
    support.evidence += ", scaled to " + (cpu.name.empty() ? "a CPU assumed to be slow" : cpu.name);
  }
  if (const Helpers& helpers = config.helpers; helpers.count > 0) {
    const bool recorded = job.remote.curve.offered_up_to_per_s > 0;
    const bool beyond = extrapolates_helpers(job, config);
    support.basis =
        beyond ? Basis::assumed
               : std::max({support.basis, recorded ? Basis::scaled : Basis::estimated,
                           cpu_evidence(*pipeline, *helpers.instance, 1, *job.catalog).basis});
    support.evidence += fmt::format("; with {} x {}, {}", helpers.count, helpers.instance->name,
                                    beyond     ? "extrapolated beyond your runs with helpers"
                                    : recorded ? "on a curve through your runs with helpers"
                                               : "less the CPU time to send and receive");
  }
  return support;
}

Support transfer_support(const Job& job, const Configuration& config) {
  const Instance& instance = *config.instance;
  if (!job.pipeline || instance.gpus == 0) {
    return {Basis::assumed, job.pipeline ? "no GPU" : "synthetic input"};
  }
  const bool assumed = is_assumed(instance, "host_to_gpu_gb_s");
  const std::string copying =
      fmt::format("{:g} GB/s to each GPU, {}", instance.host_to_gpu_gb_s,
                  assumed ? "the low end of like hosts" : "published for this machine");
  if (config.helpers.count > 0) {
    return {Basis::assumed,
            fmt::format("{:.0f}% of {:g} Gbit/s into a node and of {:g} out of a helper; {}",
                        100 * job.calibration->assumptions.tensor_link_share, instance.network_gbps,
                        config.helpers.instance->network_gbps, copying)};
  }
  return {assumed ? Basis::assumed : Basis::estimated, copying};
}

std::string preprocessing_phrase(const GpuPreprocessing& work) {
  const std::string engines = work.engines_per_s < unlimited
                                  ? fmt::format(", and its JPEG engines decode {} a second",
                                                format_number(work.engines_per_s))
                                  : "";
  return work.seconds > 0
             ? fmt::format("; preprocessing takes {:.2g} ms a sample{} ({})", 1e3 * work.seconds,
                           engines, work.measured ? "your GPU probe" : "from a few published runs")
             : "";
}

Support gpu_support(const Job& job, const std::optional<DeviceEstimate>& device) {
  if (!device) {
    return {Basis::assumed, "no GPU"};
  }
  std::string evidence = "a roofline fitted to published runs";
  if (device->anchor != nullptr) {
    const GpuAnchor& anchor = *device->anchor;
    evidence = fmt::format("{} on {} at a batch of {} in {}{}", anchor.origin, anchor.gpu->id,
                           anchor.settings.batch, name_of(anchor.settings.precision),
                           device->basis == Basis::scaled ? ", scaled by the roofline" : "");
  } else if (job.profile.training.lora_rank > 0) {
    evidence += ", none of them with LoRA";
  } else if (device->basis == Basis::assumed) {
    evidence += fmt::format(", none of them in {} on this GPU", name_of(job.profile.precision));
  }
  const GpuPreprocessing& work = device->preprocessing;
  const bool guessed = work.seconds > 0 && !work.measured;
  return {guessed ? std::max(device->basis, Basis::estimated) : device->basis,
          evidence + preprocessing_phrase(work) +
              (device->launch_bound ? "; the host is the limit, and a faster GPU will not lift it"
                                    : "")};
}

Support sync_support(const Job& job, const Configuration& config) {
  const Instance& instance = *config.instance;
  if (instance.gpus * config.nodes <= 1) {
    return {Basis::estimated, "nothing to exchange"};
  }
  if (config.nodes == 1) {
    return {Basis::estimated, instance.nvlink ? "all-reduce over NVLink" : "all-reduce over PCIe"};
  }
  if (observed_on(job.profile.corrections.sync, instance.name) != nullptr) {
    return {Basis::scaled, "all-reduce between nodes, corrected by a real run"};
  }
  const bool assumed = is_assumed(instance, instance.rdma_gbps ? "rdma_gbps" : "network_gbps");
  return {assumed ? Basis::assumed : Basis::estimated,
          instance.rdma_gbps ? "all-reduce over RDMA"
                             : "all-reduce over TCP, at the rate that one untuned cluster reached"};
}

// What a blank is called, or nothing if this configuration does not rest on it.
std::string_view subject_of(std::string_view field, const Job& job, const Configuration& config) {
  const StorageTier* tier = config.storage.tier;
  const auto uses = [&](StorageKind kind) { return tier != nullptr && tier->kind == kind; };
  const bool over_network = tier != nullptr && (config.cloud != nullptr || is_shared(*tier));
  if (field == "custom_price") {
    return "custom shape's price";
  }
  if (field == "cpu" || field == "cpu_speed") {
    return "CPU speed";
  }
  if ((field == "vcpus" || field == "ram_gib") && job.pipeline) {
    return field == "vcpus" ? "vCPUs" : "GiB of RAM";
  }
  if (field == "host_to_gpu_gb_s" && job.pipeline && config.instance->gpus > 0) {
    return "copy rate to the GPU";
  }
  if (field == "network_gbps" && (over_network || config.nodes > 1 || config.helpers.count > 0)) {
    return "network rate";
  }
  if (field == "rdma_gbps" && config.nodes > 1) {
    return "RDMA rate";
  }
  if (field == "block_mib_s" && uses(StorageKind::block)) {
    return "disk link";
  }
  return field == "local_nvme_gib" && uses(StorageKind::local) ? "local disk size" : "";
}

} // namespace

std::vector<StageReport> report_stages(const Job& job, const Configuration& config,
                                       const std::optional<DeviceEstimate>& device,
                                       const Scenarios& scenarios) {
  const auto report = [&](Stage stage, double StageRates::* rate, const Support& support) {
    const double mid = scenarios.mid.stages.*rate;
    const Range range{std::min(mid, scenarios.slow.stages.*rate), mid,
                      std::max(mid, scenarios.fast.stages.*rate)};
    return StageReport{stage, std::isfinite(mid) ? std::optional(range) : std::nullopt,
                       support.basis, support.evidence};
  };
  return {report(Stage::fetch, &StageRates::fetch, fetch_support(job, config, scenarios.mid)),
          report(Stage::cpu, &StageRates::cpu,
                 cpu_support(job, config, host_pipeline(job, config.placement, device))),
          report(Stage::transfer, &StageRates::transfer, transfer_support(job, config)),
          report(Stage::gpu, &StageRates::gpu, gpu_support(job, device)),
          report(Stage::sync, &StageRates::sync, sync_support(job, config))};
}

std::vector<std::string> assumptions_of(const Job& job, const Configuration& config) {
  std::vector<std::string> assumptions;
  for (const Assumption& blank : config.instance->assumed) {
    if (const auto subject = subject_of(blank.field, job, config); !subject.empty()) {
      assumptions.push_back(fmt::format("{} ({})", subject, blank.reason));
    }
  }
  const StorageTier* tier = config.storage.tier;
  if (tier != nullptr && !tier->assumed.empty()) {
    assumptions.push_back(fmt::format("{} limits ({})", tier->name, tier->assumed.front().reason));
  }
  if (tier == nullptr || config.offer == nullptr) {
    return assumptions;
  }
  const DataSource& source = config.source;
  if (source.distance != Distance::near) {
    assumptions.push_back(
        fmt::format("{}data transfer at the rate listed for {} (${:g} a GiB)",
                    job.profile.data_location.cloud.empty()
                        ? fmt::format("data in {}, since {} lists no object store; ",
                                      source.store->name, config.cloud->name)
                        : "",
                    source.cloud->default_region, transfer_usd_gib(source)));
  }
  for (const StorageTier* priced :
       streams(config) ? std::vector{tier} : std::vector{tier, source.store}) {
    const StoragePrice* price =
        price_in(*priced, priced == source.store ? source.region : config.offer->region);
    if (price != nullptr && price->borrowed && !comes_with(*priced, *config.instance)) {
      assumptions.push_back(
          fmt::format("{} price (none listed here: borrowed from another region)", priced->name));
    } else if (!priced->price_confirmed && !comes_with(*priced, *config.instance)) {
      assumptions.push_back(fmt::format("{} price (no source confirms all of it)", priced->name));
    }
  }
  return assumptions;
}

bool extrapolates_helpers(const Job& job, const Configuration& config) {
  const double recorded_per_s = job.remote.curve.offered_up_to_per_s;
  return config.helpers.count > 0 && recorded_per_s > 0 &&
         offered_rate(job, config, 0, 0).samples_per_s > 1.02 * recorded_per_s;
}

} // namespace advisor
