#include "advisor/advice/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double spare_memory = 1.25; // Slurm kills a job that goes past what it asked for
constexpr double spare_time = 1.1;    // over the slow end of the range, for the same reason
constexpr double time_step_minutes = 15;

SearchRequest request_on(const Cloud& cloud, const SearchRequest& renting) {
  const Filters& asked = renting.filters;
  SearchRequest request{.target = renting.target,
                        .filters = {.clouds = {cloud.name},
                                    .gpus = asked.gpus,
                                    .storage = {cloud.object_store},
                                    .max_nodes = asked.max_nodes,
                                    .max_global_batch = asked.max_global_batch,
                                    .allowed = asked.allowed,
                                    .max_gpus = asked.max_gpus},
                        .top = 1,
                        .exhaustive = renting.exhaustive};
  request.target.budget_usd.reset();
  std::vector<Change>& allowed = request.filters.allowed;
  std::erase(allowed, Change::remote);
  allowed.insert(allowed.end(), {Change::old_gpus, Change::amd}); // the site has builds for its own
  return request;
}

int divided_up(int amount, int by) { return (amount + by - 1) / by; }

int waves_of(const Candidate& row, const SlurmShape& shape) {
  return divided_up(row.trials, shape.at_once / row.nodes);
}

SlurmRequest request_for(const Candidate& best, const SlurmShape& shape, double data_gib) {
  const int gpus = best.gpus_per_node;
  SlurmRequest request{
      .partition = shape.partition,
      .nodes = best.nodes,
      .gres = fmt::format("gpu:{}{}", shape.gpu_type.empty() ? "" : shape.gpu_type + ":", gpus),
      .constraint = shape.feature,
      .tasks_per_node = gpus,
      .cpus_per_task = static_cast<int>(best.vcpus_per_node) / gpus,
      // The page cache counts against it too.
      .mem_gib = static_cast<int>(std::min(
          best.ram_gib_per_node, std::ceil(spare_memory * (best.host_memory_gib + data_gib))))};
  request.trials = best.trials;
  request.waves = waves_of(best, shape);
  if (const auto& hours = best.hours) {
    const double minutes =
        time_step_minutes * std::ceil(60 * spare_time * hours->high / time_step_minutes);
    request.time_minutes = static_cast<int>(
        std::clamp(std::min(minutes, std::floor(60 * shape.max_hours + 1e-6)), 1.0, 1e9));
    const double all = 1.0 * gpus * best.nodes * best.trials;
    request.gpu_hours = {all * hours->low, all * hours->mid, all * hours->high};
  }
  return request;
}

// The names of a cluster's shapes are our own, so the nearest is told by what it has.
Finding why_cluster_fails(const Infeasible& failure, const Cluster& cluster) {
  if (failure.reason.code != "nearest-misses" || !failure.nearest) {
    return failure.reason;
  }
  const Candidate& nearest = *failure.nearest;
  Finding reason = failure.reason;
  reason.code = "nearest-on-cluster";
  reason.details.insert(reason.details.end(),
                        {{"partition", cluster.shapes.at(nearest.instance).partition},
                         {"gpus", nearest.gpus_per_node},
                         {"gpu", nearest.gpu},
                         {"cpus", nearest.vcpus_per_node},
                         {"several", nearest.nodes > 1}});
  return reason;
}

Candidate unpriced(Candidate candidate) {
  candidate.cost_usd.reset();
  candidate.cost_lines.clear();
  candidate.idle_gpu_usd.reset();
  candidate.usd_per_hour.reset();
  return candidate;
}

// The shapes of which the partition holds enough for `trials` at once.
Cloud with_room_for(const Cluster& cluster, int trials) {
  Cloud cloud = cluster.cloud;
  for (Instance& machine : cloud.instances) {
    machine.max_nodes =
        std::min(machine.max_nodes.value_or(1), cluster.shapes.at(machine.name).at_once / trials);
  }
  std::erase_if(cloud.instances, [](const Instance& machine) { return machine.max_nodes == 0; });
  return cloud;
}

// Trials that the partition cannot hold at once take turns, and the turns share the deadline.
std::optional<Candidate> best_in_waves(const Profile& profile, Catalog catalog,
                                       const Calibration& calibration, const Cluster& cluster,
                                       const SearchRequest& whole, int trials) {
  std::optional<Candidate> best;
  // Each count of turns, with the fewest trials at once that it needs.
  for (int together = trials; together > 0; --together) {
    const int waves = divided_up(trials, together);
    together = divided_up(trials, waves);
    catalog.clouds.back() = with_room_for(cluster, together);
    if (catalog.clouds.back().instances.empty()) {
      continue;
    }
    SearchRequest request = whole;
    request.target.deadline_hours = whole.target.deadline_hours.value_or(0) / waves;
    const auto row = recommend(resolve_job(profile, catalog, calibration), request).recommendation;
    if (!row) {
      continue;
    }
    const auto units = [](const Candidate& each) { return each.cost_usd.value_or(Range{}).mid; };
    best = !best || units(*row) < units(*best) ? row : best;
  }
  return best;
}

} // namespace

SlurmAnswer ask_cluster(Profile profile, Catalog catalog, const Calibration& calibration,
                        const Cluster& cluster, const SearchRequest& renting) {
  std::erase_if(catalog.clouds, [&](const Cloud& own) { return own.name == cluster.cloud.name; });
  catalog.clouds.push_back(cluster.cloud);
  profile.data_location = {};
  const Job job = resolve_job(profile, catalog, calibration);
  const SearchRequest request = request_on(cluster.cloud, renting);
  const Plan plan = recommend(job, request);
  if (!plan.recommendation) {
    return {.why_not = why_cluster_fails(plan.infeasible.value_or(Infeasible{}), cluster)};
  }
  Candidate best = *plan.recommendation;
  if (request.target.deadline_hours && waves_of(best, cluster.shapes.at(best.instance)) > 1) {
    const auto row = best_in_waves(profile, catalog, calibration, cluster, request, best.trials);
    if (!row) {
      return {.why_not = Finding{"too-many-trials", {{"trials", best.trials}}, "trials"}};
    }
    best = *row;
  }
  const double data_gib = best.storage && job.input.dataset ? job.input.dataset->bytes / gib : 0;
  const SlurmShape& shape = cluster.shapes.at(best.instance);
  if (best.hours && spare_time * best.hours->high > shape.max_hours) {
    best.warnings.push_back(
        {"slurm-time-cut",
         {{"partition", shape.partition}, {"limit", shape.max_hours}, {"slow", best.hours->high}},
         "slurm"});
  }
  return {request_for(best, shape, data_gib), unpriced(best)};
}

} // namespace advisor
