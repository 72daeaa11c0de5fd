#include "advisor/perf/step/sync.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double backward_share = 2.0 / 3;
constexpr int rack_gpus = 64; // of the 72 that NVLink joins in a rack of GB200s or GB300s

double share_of_others(double members) { return (members - 1) / members; }

double hidden_seconds(double exchange_s, double window_s, double overlap) {
  return std::min(overlap, 1.0) * std::min(exchange_s, window_s);
}

// The slowest of n ranks lags by the root of log n.
double lag_of(double gpus) { return std::sqrt(std::log2(gpus)); }

} // namespace

Links links_of(const Instance& instance, const Gpu& gpu, int nodes,
               const SyncCalibration& calibration) {
  const int gpus = std::max(static_cast<int>(instance.gpus), 1);
  const bool nvlink = instance.nvlink && gpu.nvlink_gb_s > 0;
  const double tcp_gb_s = std::min(instance.network_gbps / 8, calibration.tcp_gb_s);
  return {.gpus_per_node = gpus,
          .nodes = nodes,
          .domain = nvlink && instance.rdma_gbps && is_sold_in_racks(gpu) ? rack_gpus : gpus,
          .inside_gb_s = nvlink ? gpu.nvlink_gb_s * calibration.nvlink_efficiency
                                : instance.host_to_gpu_gb_s * calibration.pcie_efficiency,
          .between_gb_s = nodes == 1 ? 0
                          : instance.rdma_gbps
                              ? *instance.rdma_gbps / 8 * calibration.rdma_efficiency
                              : tcp_gb_s,
          .rdma = nodes > 1 && instance.rdma_gbps,
          .host_gb_s = instance.host_to_gpu_gb_s};
}

double collective_seconds(const Collective& collective, const Links& links,
                          const SyncCalibration& calibration) {
  const auto& [kind, bytes, ranks, stride, calls, overlap, once] = collective;
  if (kind == CollectiveKind::host_copy) {
    return bytes / (links.host_gb_s * 1e9);
  }
  if (ranks <= 1) {
    return 0;
  }
  // An all-reduce goes round the ring twice, and the latencies are fitted to it.
  const double rounds = kind == CollectiveKind::all_reduce ? 2 : 1;
  const double each_bytes =
      kind == CollectiveKind::send ? bytes : rounds * bytes * share_of_others(ranks);
  const double inside_s = each_bytes / (links.inside_gb_s * 1e9);
  if (links.nodes * links.gpus_per_node <= links.domain || links.domain % (ranks * stride) == 0) {
    return inside_s + calls * rounds / 2 * calibration.nvlink_latency_us * 1e-6;
  }
  // Its members in a domain have their share of that one's network, and other groups have the rest.
  const double members = std::clamp(1.0 * links.domain / stride, 1.0, std::max(ranks / 2.0, 1.0));
  const double gb_s = links.between_gb_s / links.gpus_per_node;
  const double domains = ranks / members;
  const double crossing_bytes = // of each GPU
      kind == CollectiveKind::send         ? bytes
      : kind == CollectiveKind::all_to_all ? bytes * share_of_others(domains)
      : kind == CollectiveKind::all_reduce && links.rdma
          ? rounds * bytes * share_of_others(domains) /
                members // each domain reduces within itself first
          : each_bytes / members;
  const double hops = kind == CollectiveKind::send ? 0 : domains - 2;
  const double latency_us =
      links.rdma ? rounds / 2 *
                       (calls * calibration.rdma_latency_us +
                        (calls - 1) * hops * calibration.language.hop_us)
                 : rounds / 2 * calibration.tcp_latency_us_per_gpu * std::max(1.0 * ranks, calls);
  return std::max(inside_s, crossing_bytes / (gb_s * 1e9)) + latency_us * 1e-6;
}

double allreduce_seconds(double bytes, const Instance& instance, const Gpu& gpu, int nodes,
                         const SyncCalibration& calibration) {
  const Links links = links_of(instance, gpu, nodes, calibration);
  return collective_seconds({.bytes = bytes, .ranks = links.gpus_per_node * nodes}, links,
                            calibration);
}

double exposed_sync_seconds(double allreduce_s, double compute_s, double gpus,
                            const SyncCalibration& calibration) {
  return allreduce_s -
         hidden_seconds(allreduce_s, backward_share * compute_s, calibration.overlap) +
         calibration.straggler * compute_s * lag_of(gpus);
}

Waits waits_of(const Step& step, double pass_s, const Links& links,
               const SyncCalibration& calibration, double speedup) {
  const Recipe& recipe = step.recipe;
  const double overlap = step.is_language ? calibration.language.overlap : calibration.overlap;
  const double straggler =
      step.is_language ? calibration.language.straggler : calibration.straggler;
  double within_s = 0; // of each pass, and in its way
  double beside_s = 0; // of each pass
  double beside_last_s = 0;
  double after_s = 0;
  const std::array by_overlap = {&after_s, &within_s, &beside_last_s, &beside_s};
  bool meets_each_pass = false;
  for (const Collective& collective : step.collectives) {
    const bool with_host = collective.kind == CollectiveKind::host_copy;
    const double seconds =
        collective_seconds(collective, links, calibration) / (with_host ? 1 : speedup);
    *by_overlap.at(static_cast<std::size_t>(collective.overlap)) += seconds;
    meets_each_pass = meets_each_pass || (!with_host && collective.overlap == Overlap::whole_pass);
  }
  const double tuned_overlap =
      recipe.software == Software::megatron ? calibration.language.tuned_overlap : 0;
  const double each_s = within_s - hidden_seconds(within_s, pass_s, tuned_overlap) + beside_s -
                        hidden_seconds(beside_s, pass_s, overlap);
  const double passes = step.ranks.accumulation;
  const double idle_passes =
      (recipe.pp - 1.0) / recipe.virtual_stages; // as the pipeline fills and drains
  return {passes * (within_s + beside_s) + beside_last_s + after_s,
          passes * each_s + idle_passes * (pass_s + each_s) + after_s + beside_last_s -
              hidden_seconds(beside_last_s, backward_share * pass_s, overlap) +
              (meets_each_pass ? passes : 1) * straggler * pass_s * lag_of(step.ranks.all)};
}

} // namespace advisor
