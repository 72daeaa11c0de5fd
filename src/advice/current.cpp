#include "advisor/advice/current.hpp"

namespace advisor {

Candidate predict_current(const Job& job, MachineRequest machine, bool nodes_given,
                          const Filters& filters) {
  if (const auto& last = job.profile.corrections.last_run;
      last && last->instance == machine.instance->name) {
    machine.nodes = nodes_given ? machine.nodes : last->nodes;
    machine.workers = machine.workers.value_or(last->workers);
    if (machine.storage == nullptr && job.input.dataset) {
      machine.storage = find_tier(*machine.cloud, last->storage);
    }
  }
  std::vector<std::string> regions = filters.regions;
  regions.insert(regions.begin(), job.profile.data_location.region);
  for (const std::string& region : regions) {
    if (const Offer* offer = find_offer(*machine.instance, region);
        offer != nullptr && offer->on_demand_usd_h) {
      machine.offer = offer;
      break;
    }
  }
  return priced_if_it_fits(predict_machine(job, machine));
}

} // namespace advisor
