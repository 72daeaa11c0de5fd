#include "comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double alike_within = 0.03;

// The lower the better. A job with no length is compared by the sample.
Range score_of(const Candidate& candidate, Objective objective) {
  if (const auto& whole = objective == Objective::cost ? candidate.cost_usd : candidate.hours) {
    return *whole;
  }
  const double each = objective == Objective::cost ? candidate.usd_per_hour.value_or(1) : 1;
  const Range& rate = candidate.samples_per_s;
  return {each / rate.high, each / rate.mid, each / rate.low};
}

// How far the ratio of the two could move in the rival's favour, in natural logs. An error that
// slows both alike cancels.
double doubt_between(const Job& job, const Candidate& winner, const Candidate& rival,
                     Objective objective) {
  const Range ours = score_of(winner, objective);
  const Range theirs = score_of(rival, objective);
  const double independent =
      std::hypot(std::log(ours.high / ours.mid), std::log(theirs.mid / theirs.low));
  if (winner.bottleneck != rival.bottleneck || winner.market != rival.market) {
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

std::string measurement_for(const Job& job, const Candidate& winner, const Candidate& rival) {
  const auto limits_either = [&](Stage stage) {
    return winner.bottleneck == stage || rival.bottleneck == stage;
  };
  const auto is_measured = [&](const std::string& gpu) {
    return std::ranges::any_of(job.anchors, [&](const GpuAnchor& anchor) {
      return anchor.gpu->id == gpu && anchor.basis == Basis::measured;
    });
  };
  if (limits_either(Stage::cpu) && !job.profile.loader_probe) {
    return "time your own loader with --loader FILE.py:FUNC";
  }
  std::vector<std::string> gpus;
  for (const Candidate* row : {&winner, &rival}) {
    if (row->bottleneck == Stage::gpu && !is_measured(row->gpu) &&
        (winner.gpu != rival.gpu || winner.bottleneck != rival.bottleneck)) {
      gpus.push_back(row->gpu);
    }
  }
  return gpus.empty()
             ? fmt::format("run the job for a few minutes on {} x {} and on {} x {}", winner.nodes,
                           winner.instance, rival.nodes, rival.instance)
             : fmt::format("time a few steps on {}, and give --gpu-rate", join(gpus, " and on "));
}

} // namespace

bool are_alike(const Candidate& a, const Candidate& b) {
  const auto is_near = [&](Objective objective) {
    return std::abs(std::log(score_of(a, objective).mid / score_of(b, objective).mid)) <
           alike_within;
  };
  return a.cloud == b.cloud && a.market == b.market && a.gpu == b.gpu && a.nodes == b.nodes &&
         a.gpus_per_node == b.gpus_per_node && is_near(Objective::cost) && is_near(Objective::time);
}

std::optional<Tie> tie_among(const Job& job, const std::vector<Candidate>& rows,
                             Objective objective) {
  Tie tie;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double gap =
        std::log(score_of(rows[i], objective).mid / score_of(rows[0], objective).mid);
    if (std::abs(gap) < doubt_between(job, rows[0], rows[i], objective)) {
      tie.settled_by =
          tie.alternatives.empty() ? measurement_for(job, rows[0], rows[i]) : tie.settled_by;
      tie.alternatives.push_back(static_cast<int>(i) - 1);
    }
  }
  return tie.alternatives.empty() ? std::nullopt : std::optional(tie);
}

} // namespace advisor
