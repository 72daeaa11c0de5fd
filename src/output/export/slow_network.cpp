#include "slow_network.hpp"

#include "advisor/perf/step/sync.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {

void slow_network(Deployment& job, const Instance& planned, std::optional<double> rdma_gbps,
                  std::string_view why) {
  const Candidate& row = job.row();
  const Gpu* gpu = find_gpu(job.catalog(), row.gpu);
  const auto compute = rate_of(row, Stage::gpu);
  const auto exchange = rate_of(row, Stage::sync);
  if (gpu == nullptr || !compute || !exchange) {
    return;
  }
  // A plan does not say how many bytes are exchanged, and many is the case that suffers most.
  constexpr double many_bytes = 1e10;
  const SyncCalibration& sync = job.calibration().sync;
  Instance slower = planned;
  slower.rdma_gbps = rdma_gbps;
  const double longer = allreduce_seconds(many_bytes, slower, *gpu, row.nodes, sync) /
                        allreduce_seconds(many_bytes, planned, *gpu, row.nodes, sync);
  Range rate = row.samples_per_s;
  for (double Range::* end : {&Range::low, &Range::mid, &Range::high}) {
    const auto exposed_s = [&](double factor) {
      return exposed_sync_seconds(factor / (*exchange).*end, 1 / (*compute).*end,
                                  row.nodes * row.gpus_per_node, sync);
    };
    // Where the input limits the job, the GPUs have time to spare.
    const double idle_s = std::max(0.0, 1 / rate.*end - 1 / (*compute).*end - exposed_s(1));
    rate.*end = 1 / (1 / rate.*end + std::max(0.0, exposed_s(longer) - exposed_s(1) - idle_s));
  }
  // Past the plan's whole range, it is no longer the plan that was priced. The rate over TCP rests
  // on too little to refuse by.
  if (rdma_gbps && rate.high < row.samples_per_s.low) {
    job.refuse(
        fmt::format("{}, so it would run {} {}/s in place of {}. Set aws.use_internal_ips "
                    "in its config and give --internal-ips, or make the plan with --max-nodes 1",
                    why, format_number(rate.mid), row.unit, format_number(row.samples_per_s.mid)));
  }
  job.slow_to(why, rate);
}

} // namespace advisor
