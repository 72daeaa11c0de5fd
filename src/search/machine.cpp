#include "advisor/search/machine.hpp"

#include "setups.hpp"

#include <fmt/core.h>

namespace advisor {

Candidate predict_machine(const Job& job, const MachineRequest& request) {
  const Instance& instance = *request.instance;
  if (request.workers && *request.workers > 0 && *request.workers < instance.gpus) {
    throw InputError(
        fmt::format("--workers counts a whole node, and each of its {0} GPUs needs a worker. "
                    "Give at least {0}, or 0 to load in the training processes.",
                    instance.gpus));
  }
  const bool fixed_storage = request.storage != nullptr && data_read_by(job) != nullptr;
  const Choices choices{.cloud = request.cloud,
                        .instance = &instance,
                        .nodes = request.nodes,
                        .sales = {{request.offer, request.market}},
                        .tiers = fixed_storage ? std::vector{request.storage}
                                               : tiers_for(job, request.cloud),
                        .workers = request.workers,
                        .data_format = request.data_format,
                        .placement = request.placement};
  const Target no_target;
  std::optional<Setup> best;
  for_each_setup(job, choices, no_target, [&](const Setup& setup) {
    if (!best || ranks_before(setup, *best, no_target)) {
      best = setup;
    }
  });
  if (!best) {
    throw InputError(
        fmt::format("{} cannot have {}. Leave out --storage to get the cheapest that it can.",
                    instance.name, fixed_storage ? request.storage->name : "any storage"));
  }
  return evaluate(job, best->config);
}

} // namespace advisor
