#include "advisor/advice/sweep.hpp"

#include "advisor/search/branch.hpp"
#include "advisor/search/shapes.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr double as_good = 1.02;
constexpr double good_use_of_nodes = 0.8; // of linear scaling

using Requests = std::vector<MachineRequest>;

Requests other_shapes(const Job& job, MachineRequest request) {
  const Instance& own = *request.instance;
  const std::string region =
      request.offer != nullptr ? request.offer->region : request.cloud->default_region;
  Requests requests;
  for (const Instance& shape : request.cloud->instances) {
    request.instance = &shape;
    request.offer = find_offer(shape, region);
    if (shape.gpu == own.gpu && shape.gpus == own.gpus &&
        (&shape == &own ||
         (request.offer != nullptr && why_excluded(*job.catalog, shape).empty()))) {
      requests.push_back(request);
    }
  }
  std::ranges::sort(requests, {}, [](const MachineRequest& row) {
    return std::tie(row.instance->vcpus, row.instance->ram_gib, row.instance->name);
  });
  return requests;
}

// `made_up` keeps the machines that no catalog holds.
Requests variations(const Job& job, const MachineRequest& request, Swept over,
                    std::vector<Instance>& made_up) {
  if (over == Swept::vcpus && request.cloud != nullptr) {
    return other_shapes(job, request);
  }
  Requests requests;
  const Instance& own = *request.instance;
  if (over == Swept::vcpus) {
    made_up = with_other_vcpus(own);
    for (const Instance& shape : made_up) {
      requests.emplace_back(request).instance = &shape;
    }
    return requests;
  }
  if (over == Swept::storage) {
    for (const StorageTier* tier : tiers_for(job, request.cloud)) {
      requests.emplace_back(request).storage = tier;
    }
    return requests;
  }
  if (over == Swept::placement) {
    for (const Placement placement : placements) {
      requests.emplace_back(request).placement = placement;
    }
    return requests;
  }
  for (const int count : swept_counts) {
    const int per_node = count * std::max(1, static_cast<int>(own.gpus));
    if (over == Swept::nodes && count <= 16) {
      requests.emplace_back(request).nodes = count;
    } else if (over == Swept::workers && per_node <= 2 * own.vcpus) {
      requests.emplace_back(request).workers = per_node;
    }
  }
  return requests;
}

std::optional<std::size_t> best_row(const Job& job, const Sweep& sweep) {
  const auto per_node = [](const Candidate& row) { return row.samples_per_s.mid / row.nodes; };
  const bool priced = std::ranges::all_of(
      sweep.rows, [](const Candidate& row) { return row.usd_per_hour.has_value(); });
  const auto score = [&](const Candidate& row) {
    if (row.misfit) {
      return unlimited;
    }
    return priced && row.cost_usd
               ? row.cost_usd->mid
               : (priced ? all_usd_per_hour(row).value_or(1) : 1) / row.samples_per_s.mid;
  };
  const double lowest = score(std::ranges::min(sweep.rows, {}, score));
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < sweep.rows.size() && lowest < unlimited; ++i) {
    const Candidate& row = sweep.rows[i];
    const bool trains =
        !job.profile.model || global_batch_of(row) <= job.profile.model->max_global_batch;
    if (sweep.over == Swept::nodes
            ? !row.misfit &&
                  (!best ||
                   (trains && per_node(row) >= good_use_of_nodes * per_node(sweep.rows.front())))
            : !best && score(row) <= (sweep.over == Swept::storage ? 1 : as_good) * lowest) {
      best = i;
    }
  }
  return best;
}

} // namespace

Sweep sweep_machine(const Job& job, const MachineRequest& request, Swept over) {
  if (over == Swept::storage && (request.cloud == nullptr || data_read_by(job.input) == nullptr)) {
    throw InputError({"sweep-needs-storage", {}, "sweep"});
  }
  if ((over == Swept::workers || over == Swept::placement) && !job.input.pipeline) {
    throw InputError({"sweep-needs-input", {{"over", over}}, "sweep"});
  }
  Sweep sweep{over};
  std::vector<Instance> made_up;
  Finding refusal{"nothing-to-sweep"};
  for (const MachineRequest& variation : variations(job, request, over, made_up)) {
    try {
      sweep.rows.push_back(predict_machine(job, variation));
    } catch (const InputError& error) { // such as a tier that this machine cannot have
      refusal = error.finding();
    }
  }
  if (sweep.rows.empty()) {
    throw InputError(refusal);
  }
  sweep.best = best_row(job, sweep);
  return sweep;
}

} // namespace advisor
