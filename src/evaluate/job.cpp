#include "advisor/evaluate/job.hpp"

#include "advisor/perf/step/gpu_memory.hpp"

#include <fmt/core.h>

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
    profile.dataset = {.name = "data that the loader reads",
                       .format = bytes >= least_file_bytes && profile.unit.empty()
                                     ? "loader-files"
                                     : "loader-stream",
                       .samples = *profile.samples,
                       .bytes = bytes * static_cast<double>(*profile.samples),
                       .exact = false};
  }
}

} // namespace

Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration) {
  Job job{
      .catalog = &catalog, .calibration = &calibration, .batch_per_gpu = batch_per_gpu_of(profile)};
  if (profile.global_batch && profile.batch_per_gpu &&
      *profile.global_batch % *profile.batch_per_gpu != 0) {
    throw InputError(fmt::format("--global-batch {} is no multiple of --batch-size {}. Change one, "
                                 "or leave out --batch-size.",
                                 *profile.global_batch, *profile.batch_per_gpu));
  }
  infer_dataset(profile);
  if (profile.model) {
    const int input_size = input_size_of(profile);
    profile.model = rescaled(std::move(*profile.model), input_size);
    job.trained_parameters = trained_parameters(*profile.model, profile.training);
    if (job.trained_parameters == 0) {
      throw InputError(fmt::format("{} has nothing to train: {}.", profile.model->name,
                                   profile.training.lora_rank > 0
                                       ? "LoRA adapts linear layers. Leave out --lora"
                                       : "all its parameters are frozen"));
    }
  } else {
    profile.model = stand_in_model(profile, catalog, calibration);
    job.model_stands_in = profile.model.has_value();
    const auto seen = profile.trace ? profile.trace->gradient_bytes : std::nullopt;
    job.trained_parameters = seen ? *seen / 4 : calibration.assumptions.unknown_model_parameters;
  }
  job.files = model_files(profile, calibration.assumptions);
  if (profile.loader != synthetic_loader) {
    job.pipeline = pipeline_cost(profile, catalog, calibration);
    job.offload = offload_of(profile, *job.pipeline, calibration);
    if (profile.dataset && is_loose_files(*profile.dataset)) {
      job.as_records = packed(*profile.dataset);
    }
  }
  job.anchors = anchors_of(profile, catalog, calibration);
  if (profile.model) {
    profile.model = as_trained(std::move(*profile.model), profile.training);
  }
  job.profile = std::move(profile);
  if (job.pipeline) {
    job.remote = remote_of(job, *job.pipeline);
  }
  return job;
}

const ModelDescription& model_of(const Job& job) {
  if (!job.profile.model) {
    throw InputError(std::string(no_model_message));
  }
  return *job.profile.model;
}

std::string_view why_not_placed(const Job& job, Placement placement) {
  if (placement != Placement::cpu && !job.pipeline) {
    return "the input is synthetic";
  }
  if (is_on_gpu(placement) && !job.offload) {
    return "that needs images of a known size, from --data or --dataset";
  }
  const bool jpegs = job.offload && job.offload->jpeg_share > 0;
  return placement == Placement::gpu_decode && !jpegs ? "the images are not JPEG files" : "";
}

std::optional<std::int64_t> max_worker_processes(const Job& job, Placement placement) {
  const DatasetSummary* dataset = data_read_by(job);
  const bool processes =
      job.pipeline && job.pipeline->queued_batches_per_worker > 0 && !is_on_gpu(placement);
  return dataset != nullptr && processes ? max_readers(*dataset) : std::nullopt;
}

int max_useful_workers(const Job& job, Placement placement, int nodes) {
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  return static_cast<int>(std::clamp<std::int64_t>(
      max_worker_processes(job, placement).value_or(most) / nodes, 1, most));
}

double worker_memory_gib(const Job& job, const PipelineCost& cost, int batch) {
  return cost.worker_gib + cost.queued_batches_per_worker * batch * units_per_sample(job.profile) *
                               cost.tensor_bytes / gib;
}

bool converts(const Job& job, DataFormat format) {
  return format == DataFormat::records && job.as_records;
}

const DatasetSummary* data_read_by(const Job& job, DataFormat format) {
  return format == DataFormat::records && job.as_records ? &*job.as_records : data_read_by(job);
}

const DatasetSummary* data_read_by(const Job& job) {
  return job.pipeline && job.profile.dataset ? &*job.profile.dataset : nullptr;
}

} // namespace advisor
