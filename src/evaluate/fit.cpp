#include "advisor/evaluate/fit.hpp"

#include "advisor/evaluate/spot.hpp"
#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/host_memory.hpp"
#include "advisor/workload/evidence.hpp"
#include "advisor/workload/offers.hpp"
#include "advisor/workload/suitability.hpp"

#include <algorithm>

namespace advisor {
namespace {

double space_wanted_gib(const Input& input, const Configuration& config) {
  const Volume& volume = config.storage;
  const DatasetSummary* dataset = data_read_by(input, config.data_format);
  return dataset != nullptr && volume.tier != nullptr
             ? space_needed_gib(*volume.tier, dataset->bytes / gib)
             : 0;
}

// Of the disk that a node boots from. Where that is its local disk, staged data lies there too.
double boot_wanted_gib(const Input& input, const Assumptions& assumptions,
                       const Configuration& config) {
  const StorageTier* tier = config.storage.tier;
  const bool shared = config.cloud != nullptr && config.cloud->boot_disk.empty() &&
                      tier != nullptr && tier->kind == StorageKind::local;
  return assumptions.system_disk_gib + config.training->files.disk_gib +
         (shared ? space_wanted_gib(input, config) : 0);
}

Finding disk_misfit(const Input& input, const Assumptions& assumptions,
                    const Configuration& config) {
  const Volume& volume = config.storage;
  if (const double wanted_gib = space_wanted_gib(input, config);
      wanted_gib > volume.size_gib + 1e-6) {
    return {"data-too-large",
            {{"needed_gib", wanted_gib}, {"tier", volume.tier->name}, {"gib", volume.size_gib}},
            "storage"};
  }
  const ModelFiles& files = config.training->files;
  const double room_gib = boot_room_gib(config, assumptions);
  return {"disk-too-small",
          {{"checkpoints", files.kept_checkpoints + 1},
           {"checkpoint_gib", files.checkpoint_gib},
           {"needed_gib", boot_wanted_gib(input, assumptions, config)},
           {"gib", room_gib},
           {"fits_without_data", assumptions.system_disk_gib + files.disk_gib <= room_gib},
           {"keeps_several", files.kept_checkpoints > 1}}};
}

Finding host_memory_misfit(const Input& input, const Assumptions& assumptions,
                           const Configuration& config,
                           const std::optional<DeviceEstimate>& device) {
  const Instance& instance = *config.instance;
  return {"host-memory",
          {{"needed_gib", host_memory_gib(input, assumptions, config, device)},
           {"gib", instance.ram_gib},
           {"to_load", training_memory_gib(input, assumptions, config, device) <= instance.ram_gib},
           {"offloaded_gib", device ? instance.gpus * device->offloaded_gib : 0},
           {"workers", config.workers},
           {"spare_workers", config.workers > std::max(instance.gpus, 1.0)},
           {"ram_disk", config.storage.tier == &ram_tier()}}};
}

Finding what_it_lacks(const Gpu& gpu, const Recipe& recipe) {
  if (formats_of(recipe.precision).fp8_layers) {
    return {"no-fp8", {{"gpu", gpu.id}}, "precision"};
  }
  return can_run(gpu, {.precision = recipe.precision})
             ? Finding{"no-tensor-cores", {{"gpu", gpu.id}}, "gpu"}
             : Finding{"no-bf16", {{"gpu", gpu.id}}, "precision"};
}

// What one GPU of a configuration has room for.
struct GpuRoom {
  const GpuWork& work;
  const MemoryCalibration& calibration;
  const Gpu& gpu;
  Ranks gpus;

  [[nodiscard]] bool holds(const Recipe& recipe, int batch, double beside_gib = 0) const {
    return most_needed_gib(work, recipe, batch, gpus, calibration) + beside_gib <= gpu.memory_gib;
  }
};

// Zero if not even one sample fits.
int largest_batch(const GpuRoom& room, const Input& input, const Configuration& config) {
  const Recipe& recipe = config.training->recipe;
  int batch = 0;
  for (int step = max_batch / 2; step > 0; step /= 2) {
    const double preprocessing = preprocessing_gib(input, config.placement, batch + step);
    batch += room.holds(recipe, batch + step, preprocessing) ? step : 0;
  }
  // It must also keep a stated global batch.
  const int share = recipe.global_batch.value_or(0) * replica_gpus(recipe) / room.gpus.all;
  while (batch > 1 && share % batch != 0) {
    --batch;
  }
  return batch;
}

// The least that makes one sample fit; or none.
std::vector<Setting> least_change(const GpuRoom& room, const Recipe& recipe) {
  const ModelDescription& model = room.work.model;
  Offers offers = offers_for(model, recipe);
  if (is_language_model(model) && !recipe.fused_loss) {
    offers.push_back({{&recipe_field("fused_loss"), "true"}});
  }
  if (is_language_model(model) && recipe.lora == 0) { // beside the adapters that are among them
    offers.push_back({{&recipe_field("quantize"), "nf4"}});
  }
  for (const std::vector<Setting>& changes : combinations_of(offers)) {
    const Recipe changed = with_settings(recipe, changes);
    if ((room.gpus.all > 1 || suits_one_gpu(changes)) && can_run(room.gpu, changed) &&
        !why_unsuited(model, changed) && room.holds(changed, 1) &&
        lower_passes(model, changed).trained_parameters > 0) {
      return changes;
    }
  }
  return {};
}

Finding gpu_memory_misfit(const GpuRoom& room, const Input& input, const Configuration& config,
                          const DeviceEstimate& device) {
  const int batch = largest_batch(room, input, config);
  const double preprocessing_gib = device.preprocessing.memory_gib;
  const Recipe& recipe = config.training->recipe;
  const std::vector<Setting> changes =
      batch > 0 ? std::vector<Setting>() : least_change(room, recipe);
  Recipe changed = with_settings(recipe, changes);
  changed.batch_size = batch > 0 ? batch : device.batching.micro;
  return {"gpu-memory",
          {{"batch", device.batching.micro},
           {"needed_gib", device.needed_gib + preprocessing_gib},
           {"preprocessing_gib", preprocessing_gib},
           {"placement", config.placement},
           {"gpu", room.gpu.id},
           {"gib", room.gpu.memory_gib},
           {"largest_batch", batch},
           {"fits_on_cpu", preprocessing_gib > 0 && device.needed_gib <= room.gpu.memory_gib},
           {"changes", as_assignments(changes)},
           {"beside", measured_with(room.work.given_with, changed)}},
          "batch-size"};
}

} // namespace

Violation check_device_fit(const Input& input, const Configuration& config,
                           const std::optional<DeviceEstimate>& device, double max_global_batch) {
  if (!device) {
    return {};
  }
  if (!can_run(*device->gpu, config.training->recipe)) {
    return {Constraint::precision};
  }
  if (is_on_gpu(config.placement) && is_amd(*device->gpu)) {
    return {Constraint::software};
  }
  if (!device->batching.gpus_divide) {
    return {Constraint::parallelism};
  }
  if (!device->batching.batch_divides) {
    return {Constraint::global_batch};
  }
  const double gpus = config.instance->gpus * config.nodes;
  if (const double excess = global_batch_of(device->batching) / max_global_batch; excess > 1) {
    return {Constraint::global_batch, excess};
  }
  if (const auto shards = max_worker_processes(input, config.placement);
      shards && static_cast<double>(*shards) < gpus) {
    return {Constraint::shards, gpus / static_cast<double>(*shards)};
  }
  const double used = device->memory_gib ? (device->needed_gib + device->preprocessing.memory_gib) /
                                               device->gpu->memory_gib
                                         : 0;
  return used > 1 ? Violation{Constraint::gpu_memory, used} : Violation{};
}

Violation check_host_fit(const Input& input, const Assumptions& assumptions,
                         const Configuration& config, const std::optional<DeviceEstimate>& device) {
  if (const double wanted_gib = space_wanted_gib(input, config);
      wanted_gib > config.storage.size_gib + 1e-6) {
    return {Constraint::disk_space, wanted_gib / config.storage.size_gib};
  }
  if (const double used =
          boot_wanted_gib(input, assumptions, config) / boot_room_gib(config, assumptions);
      used > 1) {
    return {Constraint::disk_space, used};
  }
  const double ram_used =
      host_memory_gib(input, assumptions, config, device) / config.instance->ram_gib;
  return ram_used > 1 ? Violation{Constraint::host_memory, ram_used} : Violation{};
}

std::optional<Finding> misfit_of(const Input& input, const std::optional<GpuWork>& work,
                                 const Calibration& calibration, const Configuration& config,
                                 const std::optional<DeviceEstimate>& device) {
  const Assumptions& assumptions = calibration.assumptions;
  const Recipe& recipe = config.training->recipe;
  const int gpus = static_cast<int>(config.instance->gpus) * config.nodes;
  if (const auto& most = config.instance->max_nodes; most && config.nodes > *most) {
    return Finding{
        "nodes-not-joined", {{"instance", config.instance->name}, {"most", most}}, "nodes"};
  }
  Constraint unmet = check_device_fit(input, config, device, unlimited).constraint;
  if (unmet == Constraint::software) {
    return Finding{"placement-needs-nvidia", {{"placement", config.placement}}, "placement"};
  }
  if (unmet == Constraint::none) {
    unmet = check_host_fit(input, assumptions, config, device).constraint;
  }
  if (device && unmet == Constraint::precision) {
    return what_it_lacks(*device->gpu, recipe);
  }
  if (unmet == Constraint::parallelism) {
    return Finding{
        "gpus-do-not-divide",
        {{"gpus", gpus}, {"replica", replica_gpus(recipe)}, {"ep", recipe.ep > 1 ? recipe.ep : 0}},
        "gpus"};
  }
  if (unmet == Constraint::global_batch) {
    return Finding{"batch-does-not-divide",
                   {{"global", recipe.global_batch},
                    {"gpus", gpus / replica_gpus(recipe)},
                    {"split", replica_gpus(recipe) > 1},
                    {"batch", recipe.batch_size}},
                   "global-batch"};
  }
  if (unmet == Constraint::shards) {
    return Finding{"too-few-shards",
                   {{"shards", max_worker_processes(input, config.placement)}, {"gpus", gpus}},
                   "data"};
  }
  if (device && unmet == Constraint::gpu_memory) {
    return gpu_memory_misfit(
        {work_of(work), calibration.memory, *device->gpu, {gpus, std::max(gpus / config.nodes, 1)}},
        input, config, *device);
  }
  if (unmet == Constraint::disk_space) {
    return disk_misfit(input, assumptions, config);
  }
  if (unmet == Constraint::host_memory) {
    return host_memory_misfit(input, assumptions, config, device);
  }
  return std::nullopt;
}

} // namespace advisor
