#include "comparison.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double alike_within = 0.03;

// The lower the better. A job with no length is compared by the sample.
Range range_of(const Candidate& candidate, Objective objective) {
  if (const auto& whole = objective == Objective::cost ? candidate.cost_usd : candidate.hours) {
    return *whole;
  }
  const double each = objective == Objective::cost ? all_usd_per_hour(candidate).value_or(1) : 1;
  const Range& rate = candidate.samples_per_s;
  return {each / rate.high, each / rate.mid, each / rate.low};
}

// How far the ratio of the two could move in the rival's favour, in natural logs. An error that
// slows both alike cancels.
double doubt_between(const Job& job, const Candidate& winner, const Candidate& rival,
                     Objective objective) {
  const Range ours = range_of(winner, objective);
  const Range theirs = range_of(rival, objective);
  const double independent =
      std::hypot(std::log(ours.high / ours.mid), std::log(theirs.mid / theirs.low));
  if (winner.bottleneck != rival.bottleneck || winner.market != rival.market ||
      (winner.placement != rival.placement && winner.bottleneck != Stage::gpu)) {
    return independent;
  }
  double unshared = independent;
  if (winner.bottleneck == Stage::gpu) {
    const SyncCalibration& sync = job.calibration->sync;
    const bool same_count =
        winner.nodes == rival.nodes && winner.gpus_per_node == rival.gpus_per_node;
    const Spread scaling =
        std::max(winner.nodes, rival.nodes) > 1 ? sync.many_nodes_spread : sync.one_node_spread;
    unshared = std::hypot(winner.gpu == rival.gpu ? 0 : job.calibration->gpu.scaled_spread.below,
                          same_count ? 0 : scaling.below);
  } else if (winner.bottleneck == Stage::cpu && !winner.cpu.empty() && !rival.cpu.empty()) {
    unshared = winner.cpu == rival.cpu ? 0 : job.catalog->cpu_scaling_error;
  }
  return std::min(independent, unshared);
}

Finding measurement_for(const Job& job, const Candidate& winner, const Candidate& rival) {
  const auto is_measured = [&](const std::string& gpu) {
    return std::ranges::any_of(work_of(job.work).anchors, [&](const GpuAnchor& anchor) {
      return anchor.gpu->id == gpu && anchor.basis == Basis::measured;
    });
  };
  const auto loader_limits = [](const Candidate& row) {
    return row.bottleneck == Stage::cpu && !is_on_gpu(row.placement);
  };
  if ((loader_limits(winner) || loader_limits(rival)) && !job.profile.loader_probe) {
    return {"settle-by-loader"};
  }
  std::vector<std::string> gpus;
  for (const Candidate* row : {&winner, &rival}) {
    if (row->bottleneck == Stage::gpu && !is_measured(row->gpu) &&
        (winner.gpu != rival.gpu || winner.bottleneck != rival.bottleneck)) {
      gpus.push_back(row->gpu);
    }
  }
  return gpus.empty()
             ? Finding{"settle-by-runs",
                       {{"nodes", winner.nodes},
                        {"instance", winner.instance},
                        {"other_nodes", rival.nodes},
                        {"other", rival.instance}}}
             : Finding{"settle-by-rates", {{"gpus", gpus}, {"chosen", !winner.chosen.empty()}}};
}

} // namespace

bool are_alike(const Setup& a, const Setup& b) {
  const auto kind = [](const Configuration& config) {
    return std::tie(config.cloud, config.market, config.instance->gpu, config.instance->gpus,
                    config.nodes, config.placement);
  };
  const Score ours = score_of(a.standing, {});
  const Score theirs = score_of(b.standing, {});
  const auto is_near = [](double x, double y) { return std::abs(std::log(x / y)) < alike_within; };
  return kind(a.config) == kind(b.config) && is_near(std::get<2>(ours), std::get<2>(theirs)) &&
         is_near(std::get<3>(ours), std::get<3>(theirs));
}

std::optional<Tie> tie_among(const Job& job, const std::vector<Candidate>& rows,
                             Objective objective) {
  Tie tie;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double gap =
        std::log(range_of(rows[i], objective).mid / range_of(rows[0], objective).mid);
    if (std::abs(gap) < doubt_between(job, rows[0], rows[i], objective)) {
      tie.settled_by =
          tie.alternatives.empty() ? measurement_for(job, rows[0], rows[i]) : tie.settled_by;
      tie.alternatives.push_back(static_cast<int>(i) - 1);
    }
  }
  return tie.alternatives.empty() ? std::nullopt : std::optional(tie);
}

} // namespace advisor
