#include "neighbours.hpp"

#include "advisor/advice/sweep.hpp"
#include "advisor/search/best_setup.hpp"
#include "advisor/search/shapes.hpp"

#include <algorithm>

namespace advisor {
namespace {

// With its storage and workers left open.
MachineRequest request_like(const Configuration& config) {
  return {.cloud = config.cloud,
          .instance = config.instance,
          .offer = config.offer,
          .market = config.market,
          .nodes = config.nodes,
          .data_format = config.data_format,
          .placement = config.placement,
          .helper = config.helpers.instance,
          .helper_count =
              config.helpers.count > 0 ? std::optional(config.helpers.count) : std::nullopt,
          .training = config.training};
}

bool stands_in(const Job& job, const Target& target, const Configuration& winner,
               const Instance& other) {
  MachineRequest request = request_like(winner);
  request.instance = &other;
  request.offer = find_offer(other, winner.offer->region);
  const auto disk_of = [&](const Instance& instance) {
    Configuration config = winner;
    config.instance = &instance;
    return checkpoint_write(job.input, config, std::nullopt, job.calibration->assumptions).disk;
  };
  if (!usd_per_hour(request.offer, winner.market) || other.gpus != winner.instance->gpus ||
      other.arm != winner.instance->arm || disk_of(other) != disk_of(*winner.instance) ||
      (winner.nodes > 1 && other.rdma_gbps.has_value() != winner.instance->rdma_gbps.has_value())) {
    return false;
  }
  request.workers = winner.workers;
  request.storage = winner.storage.tier;
  // Only what is bought apart is fixed: a rate that comes with the size follows from it.
  if (const StorageTier* tier = request.storage;
      tier != nullptr && tier->kind != StorageKind::local) {
    request.storage_iops = tier->sells_iops || tier->iops_per_gib > 0 ? winner.storage.iops : 0;
    request.storage_mib_s = winner.storage.mib_s;
  }
  try {
    return best_setup(job, request, target).standing.violation.constraint == Constraint::none;
  } catch (const InputError&) { // it cannot have that tier
    return false;
  }
}

} // namespace

std::vector<std::string> fallbacks_among(const Job& job, const Target& target,
                                         const Configuration& winner,
                                         const std::vector<Setup>& others) {
  std::vector<std::string> names;
  for (const Setup& other : others) {
    const Configuration& config = other.config;
    if (config.instance != winner.instance && config.cloud == winner.cloud &&
        config.nodes == winner.nodes && config.market == winner.market &&
        config.offer->region == winner.offer->region && config.instance->series.empty() &&
        stands_in(job, target, winner, *config.instance)) {
      names.push_back(config.instance->name);
    }
  }
  return names;
}

std::optional<Candidate> on_spot(const Job& job, const Filters& filters,
                                 const Configuration& winner) {
  MachineRequest request = request_like(winner);
  request.market = Market::spot;
  const bool sold = winner.offer->spot_usd_h &&
                    (winner.helpers.offer == nullptr || winner.helpers.offer->spot_usd_h);
  if (!sold) {
    return std::nullopt;
  }
  const Configuration config = best_setup(job, request, {}).config;
  const Candidate candidate = priced_if_it_fits(evaluate(job, config));
  return times_room_for(account_of(filters, *config.cloud), config, candidate.boot_disk_gib,
                        candidate.trials) >= 1
             ? std::optional(candidate)
             : std::nullopt;
}

std::vector<VcpuPoint> vcpu_curve(const Job& job, const Configuration& winner) {
  std::vector<VcpuPoint> curve;
  const auto add = [&](const Candidate& row, bool sold) {
    if (!row.misfit && (!sold || row.usd_per_hour)) {
      curve.push_back({row.vcpus_per_node / row.gpus_per_node, sold ? row.instance : "",
                       row.samples_per_s, sold ? row.cost_usd : std::nullopt});
    }
  };
  MachineRequest request = request_like(winner);
  for (const Candidate& row : sweep_machine(job, request, Swept::vcpus).rows) {
    if (row.instance != winner.instance->name) {
      add(row, true);
    }
  }
  add(evaluate(job, winner), true);

  request.storage = winner.storage.tier;
  for (const Instance& shape : with_other_vcpus(*winner.instance)) {
    request.instance = &shape;
    add(predict_machine(job, request), false);
  }
  std::ranges::sort(curve, {}, [](const VcpuPoint& point) {
    return std::tie(point.vcpus_per_gpu, point.instance);
  });
  return curve;
}

} // namespace advisor
