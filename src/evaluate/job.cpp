#include "advisor/evaluate/job.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/workload/evidence.hpp"
#include "advisor/workload/suitability.hpp"

#include <algorithm>
#include <utility>

namespace advisor {

namespace {

// All that is known of data that only the user's loader can read is how much of it was read.
void infer_dataset(Profile& profile) {
  if (profile.dataset || !profile.loader_probe || !profile.samples) {
    return;
  }
  const double bytes = profile.loader_probe->runs.front().read_bytes;
  constexpr double least_file_bytes = 16 * kib; // larger samples are taken to cost a request each
  if (bytes >= 1) {
    profile.dataset = {.name = in_words({"loader-data"}),
                       .format = bytes >= least_file_bytes && profile.unit.empty()
                                     ? "loader-files"
                                     : "loader-stream",
                       .samples = *profile.samples,
                       .bytes = bytes * static_cast<double>(*profile.samples),
                       .exact = false};
  }
}

InputFacts input_facts(const Profile& profile) {
  const GpuProbe* probe = first_seen<GpuProbe>(profile.observations);
  std::optional<DatasetSummary> dataset = profile.dataset;
  if (dataset) { // the stages count the job's units, and text counts rows
    dataset->samples = samples_of(profile).value_or(dataset->samples);
  }
  return {.loader = profile.loader,
          .dataset = dataset,
          .cpu_probe = profile.cpu_probe,
          .media_probe = profile.media_probe,
          .loader_probe = profile.loader_probe,
          .gpu_probe = probe != nullptr ? std::optional(*probe) : std::nullopt,
          .cpu_time = profile.cpu_time,
          .corrections = profile.corrections,
          .input_size = input_size_of(profile),
          .is_text = profile.model && profile.model->input == InputKind::text,
          .units_per_sample = units_per_sample(profile)};
}

Schedule schedule_of(const Profile& profile, const Assumptions& assumptions) {
  const std::int64_t rows = profile.dataset ? profile.dataset->validation_samples : 0;
  const double units =
      unit_of(profile) == "tokens" && !profile.loader_probe ? units_per_sample(profile) : 1;
  return {.samples = samples_of(profile),
          .epochs = profile.epochs,
          .validation_samples = profile.validation_samples
                                    ? static_cast<double>(*profile.validation_samples)
                                    : static_cast<double>(rows) * units,
          .trials = profile.trials,
          .checkpoint_every_s = profile.checkpoint_every_s,
          .checkpoint_mib_s = profile.checkpoint_mib_s,
          .spot_life_s = profile.spot_life_s,
          .startup_hours = assumptions.startup_minutes / 60,
          .usual_spot_life_hours = assumptions.spot_life_hours,
          .spot_life_spread = assumptions.spot_life_spread};
}

// `named` is at the job's input size.
std::optional<GpuWork> gpu_work(const std::optional<ModelDescription>& named,
                                const Observations& observations, double units,
                                const Catalog& catalog, const Calibration& calibration) {
  const auto model = named ? named : stand_in_model(observations, units, catalog, calibration);
  if (!model) {
    return std::nullopt;
  }
  GpuWork work{.model = *model,
               .units_per_sample = units,
               .anchors = anchors_of(observations, *model, units, catalog, calibration),
               .given_with = recipe_given_with(observations),
               .uncosted_share = uncosted_share(*model),
               .most_global_batch = model->max_global_batch};
  if (!named) {
    const TraceSummary* trace = first_seen<TraceSummary>(observations);
    const auto seen = trace != nullptr ? trace->gradient_bytes : std::nullopt;
    work.gradients_seen = seen.has_value();
    work.guessed_parameters = seen ? *seen / 4 : calibration.assumptions.unknown_model_parameters;
  }
  for (const Observation& observation : observations) {
    if (const auto* speed = std::get_if<ExchangeSpeed>(&observation.seen)) {
      work.exchange_factors.push_back({observation.machine, speed->factor});
    }
  }
  return work;
}

} // namespace

Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration) {
  check_recipe(profile.recipe);
  infer_dataset(profile);
  std::ranges::move(forget_other_models(profile, false), std::back_inserter(profile.warnings));
  settle_circumstances(profile);
  if (profile.model) {
    const int input_size = input_size_of(profile);
    profile.model = rescaled(std::move(*profile.model), input_size);
    profile.model->lengths = lengths_of(profile);
  }
  Job job{.catalog = &catalog,
          .calibration = &calibration,
          .schedule = schedule_of(profile, calibration.assumptions),
          .work = gpu_work(profile.model, profile.observations, units_per_sample(profile), catalog,
                           calibration),
          .training = {profile.recipe, batch_per_gpu_of(profile)}};
  if (job.work) {
    if (const auto why = why_unsuited(job.work->model, profile.recipe)) {
      throw InputError(*why);
    }
    job.work->fills_pipelines = !profile.stated.contains("accumulation");
    job.training =
        training_of(job.work->model, profile.recipe,
                    profile.kept_checkpoints.value_or(calibration.assumptions.kept_checkpoints));
    if (job.training.trained_parameters == 0) {
      throw InputError(
          {"nothing-to-train", {{"model", job.work->model.name}, {"lora", profile.recipe.lora}}});
    }
    profile.model = job.work->model;
  }
  if (has_input_stages(profile)) {
    job.input = input_of(input_facts(profile), catalog, calibration);
  } else {
    profile.loader = synthetic_loader;
  }
  job.profile = std::move(profile);
  return job;
}

const GpuWork& work_of(const std::optional<GpuWork>& work) {
  if (!work) {
    throw InputError(Finding{"no-model"});
  }
  return *work;
}

std::optional<DeviceEstimate> estimate_device(const std::optional<GpuWork>& work,
                                              const Configuration& config, const Catalog& catalog,
                                              const Calibration& calibration) {
  const Instance& instance = *config.instance;
  const Gpu* gpu = find_gpu(catalog, instance.gpu);
  if (gpu == nullptr) {
    return std::nullopt;
  }
  // A machine that is only described stands for those that clouds sell.
  const bool any_host = instance.cpu.name.empty() && instance.offers.empty();
  const Machines machines = machines_of(
      work_of(work), instance, *gpu, config.nodes,
      any_host ? usual_host_speed(catalog, *gpu) : instance.cpu.speed, calibration.sync);
  return estimate_on(work_of(work), config.training->recipe, *gpu, machines, calibration);
}

} // namespace advisor
