#pragma once

#include "advisor/search/machine.hpp"

#include <functional>
#include <memory>

namespace advisor {

// A request, and the machine that it points to where that is in no catalog.
struct ChosenMachine {
  MachineRequest request;
  std::unique_ptr<Instance> instance;
  std::unique_ptr<StorageTier> storage;
};

// For the machine that advisor runs on: fills in its CPU's speed and its storage from the probes.
// `time_reference` is called unless the profile was probed on this CPU. With `cpu_step_per_s`, the
// model trains on one of its threads at that rate.
void use_local_probes(ChosenMachine& machine, Job& job, std::optional<double> cpu_step_per_s,
                      const std::function<StageTimes()>& time_reference);

} // namespace advisor
