#include "advisor/search/local.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/loader_curve.hpp"

namespace advisor {
namespace {

// Null if no cloud has one.
const StorageTier* any_local_disk(const Catalog& catalog) {
  const StorageTier* first = nullptr;
  for (const Cloud& cloud : catalog.clouds) {
    first = first != nullptr ? first : find_tier(cloud, "instance-nvme");
  }
  return first;
}

} // namespace

void use_local_probes(ChosenMachine& machine, Job& job, std::optional<double> cpu_step_per_s,
                      const std::function<StageTimes()>& time_reference) {
  const Profile& profile = job.profile;
  Instance& instance = *machine.instance;
  // A saved probe counts as this machine's only if it was made on this CPU.
  const auto if_here = [&](const auto& probe) {
    return probe && probe->cpu_model == instance.cpu.name ? &probe->reference_ms : nullptr;
  };
  const StageTimes* data_reference =
      profile.media_probe ? if_here(profile.media_probe) : if_here(profile.cpu_probe);
  const bool data_probed_here = data_reference != nullptr;
  const bool loader_probed_here =
      profile.loader_probe && profile.loader_probe->cpu_model == instance.cpu.name;
  instance.cpu.speed = speed_from_reference(loader_probed_here ? profile.loader_probe->reference_ms
                                            : data_probed_here ? *data_reference
                                                               : time_reference(),
                                            *job.calibration);
  if (loader_probed_here) {
    instance.cpu = with_measured_sharing(instance.cpu, *profile.loader_probe);
  }
  if (cpu_step_per_s && job.input.pipeline) { // the step is then more work for the main process
    job.input.pipeline->main_ms += 1e3 / *cpu_step_per_s * instance.cpu.speed;
  }
  // The user's own loader was timed with this storage's waits in it.
  if (machine.request.storage != nullptr || !profile.dataset ||
      (loader_probed_here && !profile.storage_probe)) {
    return;
  }
  if (profile.storage_probe && data_probed_here) {
    machine.storage = std::make_unique<StorageTier>(probed_tier(
        *profile.storage_probe, machine.request.data_format.value_or(format_of(*profile.dataset))));
    machine.request.storage = machine.storage.get();
  } else {
    // A cloud's local disk stands in for one that was not probed.
    machine.request.storage = any_local_disk(*job.catalog);
  }
}

} // namespace advisor
