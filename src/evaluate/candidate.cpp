#include "advisor/evaluate/candidate.hpp"

#include "advisor/evaluate/fit.hpp"
#include "advisor/evaluate/spot.hpp"
#include "advisor/evaluate/terms.hpp"
#include "advisor/perf/host_memory.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/remote.hpp"
#include "evidence.hpp"
#include "prices.hpp"
#include "warnings.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

std::optional<double> if_limited(double rate) {
  return std::isfinite(rate) ? std::optional(rate) : std::nullopt;
}

HelperReport helper_report(const Input& input, const Assumptions& assumptions,
                           const Configuration& config) {
  const auto& [helper, count, offer] = config.helpers;
  const DatasetSummary* dataset = data_read_by(input, config.data_format);
  const double wait_s =
      dataset != nullptr ? cold_fetch(config, read_size(*dataset), assumptions).wait_s : 0;
  const auto usd_h = usd_per_hour(*offer, config.market);
  return {helper->name,
          count,
          helper->vcpus,
          helper->ram_gib,
          helper_workers(input, config, wait_s),
          usd_h ? std::optional(*usd_h * count) : std::nullopt};
}

MemoryReport memory_report(const DeviceEstimate& device, double all_gib) {
  const auto& [weights, gradients, optimizer, activations] = device.allocated_gib_by_role;
  const double preprocessing_gib = device.preprocessing.memory_gib;
  return {weights,
          gradients,
          optimizer,
          activations,
          preprocessing_gib,
          std::max(all_gib - device.allocated_gib - preprocessing_gib, 0.0),
          device.gpu->memory_gib};
}

void add_batches(Candidate& candidate, const Training& training,
                 const std::optional<DeviceEstimate>& device) {
  candidate.batch_per_gpu = device ? device->batching.micro : training.usual_batch;
  candidate.accumulation_steps = device ? device->batching.accumulation : 1;
  if (device) {
    candidate.global_batch = static_cast<int>(std::min(global_batch_of(device->batching), 1e9));
  }
  candidate.global_batch_raised_from = raised_from(candidate, training.recipe);
  candidate.recipe.batch_size = candidate.batch_per_gpu;
  candidate.recipe.global_batch = candidate.global_batch;
  candidate.recipe.accumulation = candidate.accumulation_steps;
  if (training.chosen_for != nullptr) {
    const Recipe& asked = training.chosen_for->recipe;
    Recipe chosen = training.recipe;
    chosen.accumulation = asked.global_batch ? asked.accumulation : candidate.accumulation_steps;
    candidate.chosen = as_assignments(changes_between(asked, chosen));
  }
}

} // namespace

BootDisks boot_disks_of(const ModelFiles& files, const Assumptions& assumptions) {
  return {assumptions.boot_disk_gib, boot_disk_gib(files, assumptions)};
}

std::vector<Finding> findings_of(const Candidate& candidate) {
  std::vector<Finding> all;
  if (candidate.misfit) {
    all.push_back(with_severity(*candidate.misfit, Severity::error));
  }
  all.insert(all.end(), candidate.warnings.begin(), candidate.warnings.end());
  all.insert(all.end(), candidate.assumptions.begin(), candidate.assumptions.end());
  return all;
}

std::optional<Range> rate_of(const Candidate& candidate, Stage stage) {
  const auto found = std::ranges::find(candidate.stages, stage, &StageReport::stage);
  return found != candidate.stages.end() ? found->range : std::nullopt;
}

std::optional<int> raised_from(const Candidate& candidate, const Recipe& asked) {
  const auto own = std::int64_t{candidate.batch_per_gpu} * asked.accumulation;
  const bool raised = !asked.global_batch && global_batch_of(candidate) > own;
  return raised ? std::optional(static_cast<int>(own)) : std::nullopt;
}

Candidate priced_if_it_fits(Candidate candidate) {
  if (candidate.misfit) {
    candidate.hours.reset();
    candidate.hours_by_phase = {};
    candidate.cost_usd.reset();
    candidate.cost_lines.clear();
    candidate.idle_gpu_usd.reset();
    candidate.spot.reset();
  }
  return candidate;
}

Candidate evaluate(const Job& job, const Configuration& config) {
  const Instance& instance = *config.instance;
  const Input& input = job.input;
  const Assumptions& assumptions = job.calibration->assumptions;
  const Training& training = *config.training;
  const auto device =
      placed(input, estimate_device(job.work, config, *job.catalog, *job.calibration),
             config.placement, instance.gpus * config.nodes);
  if (!device && !input.pipeline) {
    throw InputError(Finding{"nothing-to-predict"});
  }
  const auto without_losses = [&](double z) {
    return predict(input, job.schedule, *job.calibration, config, device, z);
  };
  const double slow_hours = needs_slow_end(config) ? without_losses(-z_90).usage.hours : 0;
  const auto scenario = [&](double z) {
    return in_market(job.schedule, config, without_losses(z), z, slow_hours);
  };
  const Scenarios scenarios{scenario(-z_90), scenario(0), scenario(z_90)};
  const auto& [slow, mid, fast] = scenarios;
  const Stated stated{job.schedule.samples.has_value(), !job.profile.data_location.cloud.empty()};
  Candidate candidate{.nodes = config.nodes,
                      .gpu = instance.gpu,
                      .gpus_per_node = static_cast<int>(instance.gpus),
                      .vcpus_per_node = instance.vcpus,
                      .ram_gib_per_node = instance.ram_gib,
                      .cpu = instance.cpu.name,
                      .loader_workers = config.workers,
                      .recipe =
                          job.work ? completed(training.recipe, job.work->model) : training.recipe,
                      .trials = job.schedule.trials,
                      .data_format = config.data_format,
                      .placement = config.placement,
                      .samples_per_s = {slow.samples_per_s, mid.samples_per_s, fast.samples_per_s},
                      .first_epoch_samples_per_s = mid.first_epoch_samples_per_s,
                      .hours_by_phase = mid.hours,
                      .stages = report_stages(input, assumptions, config, device,
                                              was_exchange_observed(job.work, config), scenarios),
                      .bottleneck = mid.bottleneck,
                      .host_memory_gib = host_memory_gib(input, assumptions, config, device),
                      .shared_memory_gib = shared_memory_gib(input, config, device),
                      .arm = instance.arm,
                      .rdma = config.nodes > 1 && instance.rdma_gbps,
                      .misfit = misfit_of(input, job.work, *job.calibration, config, device),
                      .assumptions = assumptions_of(input, config, stated.data_location),
                      .warnings = host_warnings(input, assumptions, config, stated),
                      .unit = unit_of(job.profile)};
  if (!candidate.misfit && never_ends(job.schedule, config, without_losses(0))) {
    candidate.misfit = {
        "never-ends", {{"life_hours", spot_life(job.schedule, *config.offer).hours}}, "market"};
  }
  if (const double longest = longest_run_hours(config); !candidate.misfit && slow_hours > longest) {
    candidate.misfit = {"runs-too-long",
                        {{"hours", slow_hours},
                         {"longest", longest},
                         {"is_market", longest < instance.longest_run_hours},
                         {"market", config.market}},
                        "market"};
  }
  add_batches(candidate, training, device);
  if (config.cloud != nullptr && !config.cloud->boot_disk.empty()) {
    candidate.boot_disk_gib = boot_disk_gib(training.files, assumptions);
  }
  if (config.helpers.count > 0) {
    candidate.helpers = helper_report(input, assumptions, config);
  }
  if (const DataSource& source = config.source; source.distance != Distance::near) {
    candidate.data_from = {source.cloud->name, std::string(source.region)};
  }
  if (const Volume& volume = config.storage; volume.tier != nullptr) {
    candidate.storage = {volume.tier->name,       volume.tier->kind,        volume.size_gib,
                         if_limited(volume.iops), if_limited(volume.mib_s), mid.cache_hit_rate};
  }
  if (device) {
    candidate.gpu_utilization = mid.gpu_utilization;
    candidate.gpu_memory_gib = device->memory_gib;
    candidate.gpu_allocated_gib =
        device->memory_gib ? std::optional(device->allocated_gib) : std::nullopt;
    const auto pixels = job.profile.dataset && !job.profile.input_size
                            ? job.profile.dataset->mean_pixels
                            : std::nullopt;
    std::ranges::move(gpu_warnings(work_of(job.work), job.calibration->memory, *device,
                                   instance.gpus * config.nodes, pixels),
                      std::back_inserter(candidate.warnings));
  }
  if (device && device->memory_gib) { // it is known of a model that was named
    const CheckpointWrite write =
        checkpoint_write(input, config, job.schedule.checkpoint_mib_s, assumptions);
    candidate.gpu_memory_by_kind = memory_report(*device, *device->memory_gib);
    candidate.checkpoint_gib = training.files.checkpoint_gib;
    candidate.checkpoints = {training.files.kept_checkpoints, write.mib_s, write.disk,
                             training.files.disk_gib};
  }
  if (mid.usage.hours > 0) {
    candidate.hours = {elapsed_hours(fast), elapsed_hours(mid), elapsed_hours(slow)};
  }
  if (config.cloud != nullptr) {
    add_prices(candidate, job.schedule, assumptions, config, scenarios, without_losses(0));
  }
  if (config.offer != nullptr) {
    candidate.quota = quota_needs(config, candidate.boot_disk_gib, job.schedule.trials, job.quotas);
  }
  return candidate;
}

} // namespace advisor
