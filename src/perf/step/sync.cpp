#include "advisor/perf/step/sync.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

Exchange exchange_of(const Step& step) {
  Exchange exchange;
  for (const Collective& collective : step.collectives) {
    // A gather and a scatter are each half an all-reduce.
    exchange.bytes += collective.bytes / (collective.kind == CollectiveKind::all_reduce ? 1 : 2);
    exchange.per_update = collective.once_an_update ? exchange.per_update : step.accumulation;
  }
  return exchange;
}

double allreduce_seconds(double bytes, const Instance& instance, const Gpu& gpu, int nodes,
                         const SyncCalibration& calibration) {
  const double gpus = instance.gpus * nodes;
  if (gpus <= 1) {
    return 0;
  }
  const auto ring_s = [&](double members, double gb_s) {
    return bytes * 2 * (members - 1) / members / (gb_s * 1e9);
  };
  const double inside_gb_s = instance.nvlink && gpu.nvlink_gb_s > 0
                                 ? gpu.nvlink_gb_s * calibration.nvlink_efficiency
                                 : instance.host_to_gpu_gb_s * calibration.pcie_efficiency;
  if (nodes == 1) {
    return ring_s(gpus, inside_gb_s) + calibration.nvlink_latency_us * 1e-6;
  }
  if (instance.rdma_gbps) { // each node reduces within itself first, so only nodes cross the fabric
    const double fabric_gb_s = *instance.rdma_gbps / 8 * calibration.rdma_efficiency;
    return std::max(ring_s(gpus, inside_gb_s), ring_s(nodes, fabric_gb_s)) +
           calibration.rdma_latency_us * 1e-6;
  }
  return ring_s(gpus, std::min({inside_gb_s, instance.network_gbps / 8, calibration.tcp_gb_s})) +
         calibration.tcp_latency_us_per_gpu * gpus * 1e-6;
}

double exposed_sync_seconds(double allreduce_s, double compute_s, double gpus,
                            const SyncCalibration& calibration) {
  const double backward_s = compute_s * 2 / 3;
  return allreduce_s - std::min(calibration.overlap, 1.0) * std::min(allreduce_s, backward_s) +
         calibration.straggler * compute_s * std::sqrt(std::log2(gpus));
}

} // namespace advisor
