#pragma once

#include "advisor/workload/dataset_summary.hpp"
#include "advisor/workload/gpu_evidence.hpp"
#include "advisor/workload/loader_probe.hpp"
#include "advisor/workload/measurements.hpp"
#include "advisor/workload/model.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

// CPU time a sample, as the user knows it. Without a CPU it holds for every vCPU.
struct KnownCpuTime {
  std::string cpu;
  double ms = 0;
};

// A stage's real speed over its predicted one, from a run that the user observed.
struct Observed {
  std::string where; // the CPU, the storage tier, or the instance type whose nodes were joined
  double factor = 1;
};

// A run with helpers, whose rate the input pipeline limited.
struct RemoteRun {
  std::string instance;
  int nodes = 1;
  int workers = 0; // a node
  std::string helper;
  int helpers = 1;
  double samples_per_s = 0;
};

// How the last observed run was set up.
struct LastRun {
  std::string instance;
  int nodes = 1;
  int workers = 0;     // a node
  std::string storage; // empty where it had none
};

struct Corrections {
  std::optional<Observed> cpu; // it holds for every CPU
  int cpu_workers = 1;         // a node, in that run
  std::vector<Observed> fetch;
  std::vector<Observed> sync;
  std::vector<Observed> offloaded; // the host's part, each where PLACEMENT:CPU
  std::vector<RemoteRun> remote;
  std::optional<LastRun> last_run;
};

// Of the object store that holds the data. Both are empty if the user did not say.
struct DataLocation {
  std::string cloud;
  std::string region;
};

// Null if no run was observed there.
const Observed* observed_on(const std::vector<Observed>& observed, std::string_view where);

// Of a run with this GPU placement; `where` is its CPU.
std::optional<Observed> observed_with(const Corrections& corrections, std::string_view placement);

inline constexpr std::string_view synthetic_loader = "synthetic";
inline constexpr std::string_view no_model_message =
    "the job has no model. Give --model NAME (`advisor models` lists what ships), or else --trace "
    "FILE or --gpu-rate GPU=RATE.";
inline constexpr int default_input_size = 224;
inline constexpr int max_input_size = 1 << 20;
inline constexpr int max_kept_checkpoints = 100'000;

// The job, and all that was measured about it. An unset choice takes the model's customary value.
struct Profile {
  std::optional<ModelDescription> model;
  std::optional<int> input_size;
  std::optional<int> batch_per_gpu;
  std::optional<int> global_batch;
  Precision precision = Precision::amp;
  Layout layout = Layout::nchw;
  Training training;
  double epochs = 1;
  std::optional<double> checkpoint_every_s; // unset: each epoch, and on spot at least hourly
  std::optional<double> checkpoint_mib_s;   // of the whole job, as the user knows it
  std::optional<int> kept_checkpoints;
  std::optional<double> spot_life_s;   // of one machine on average, as the user knows it
  std::optional<std::int64_t> samples; // of a job with no dataset
  std::string loader =
      "pytorch";    // a shipped name; or how the user named theirs, which is never run again
  std::string unit; // what the loader counts, if not the model's own samples
  std::optional<DatasetSummary> dataset;
  DataLocation data_location;
  std::optional<CpuProbe> cpu_probe;
  std::optional<StorageProbe> storage_probe;
  std::optional<LoaderProbe> loader_probe;
  std::vector<KnownGpuRate> gpu_rates;
  std::optional<TraceSummary> trace;
  std::optional<GpuProbe> gpu_probe;
  std::optional<KnownCpuTime> cpu_time;
  Corrections corrections;
  std::vector<std::string> warnings; // from probing the data
};

// Replaces the dataset, and forgets what was measured on the last one.
void use_dataset(Profile& profile, DatasetSummary dataset);

// The job as it would be once its images were shrunk. Empty where that was not measured.
std::optional<Profile> with_resized_images(Profile profile);

// Forgets what real runs showed about the input pipeline's CPU time.
void forget_cpu_runs(Corrections& corrections);

std::vector<std::string> warnings_of(const Profile& profile);
int batch_per_gpu_of(const Profile& profile);
StepSettings settings_of(const Profile& profile);
std::string unit_of(const Profile& profile);

// The loader's units in one of the model's samples: tokens in a sequence, say.
double units_per_sample(const Profile& profile);

int input_size_of(const Profile& profile);
std::optional<std::int64_t> samples_of(const Profile& profile);

Profile read_profile(const JsonView& json);
Profile load_profile(const std::filesystem::path& path);
DataLocation read_location(const JsonView& json);
Json to_json(const DataLocation& location); // null where it is not known
Json to_json(const Profile& profile);

} // namespace advisor
