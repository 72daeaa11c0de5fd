#pragma once

#include "advisor/workload/corrections.hpp"
#include "advisor/workload/dataset_summary.hpp"
#include "advisor/workload/job_source.hpp"
#include "advisor/workload/loader_probe.hpp"
#include "advisor/workload/measurements.hpp"
#include "advisor/workload/model.hpp"
#include "advisor/workload/observation.hpp"
#include "advisor/workload/rehearsal.hpp"

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace advisor {

// Of the object store that holds the data. Both are empty if the user did not say.
struct DataLocation {
  ADVISOR_RECORD(DataLocation, SavedAs);
  ADVISOR_FIELD(std::string, cloud);
  ADVISOR_FIELD(std::string, region);

  bool operator==(const DataLocation&) const = default;
};

inline constexpr std::string_view synthetic_loader = "synthetic";

inline constexpr int default_input_size = 224;
inline constexpr int max_input_size = 1 << 20;
inline constexpr int max_trials = 100'000;
inline constexpr int max_kept_checkpoints = 100'000;

// The job, and all that was measured about it. An unset choice takes the model's customary value.
struct Profile {
  std::optional<ModelDescription> model;
  std::optional<int> input_size;
  Recipe recipe;
  std::set<std::string, std::less<>>
      stated; // keys of the recipe that somebody set, if only to the default
  double epochs = 1;
  int trials = 1;                                 // independent runs of the job
  std::optional<std::int64_t> validation_samples; // in each epoch, in place of the dataset's own
  std::optional<double> checkpoint_every_s;       // unset: each epoch, and on spot at least hourly
  std::optional<double> checkpoint_mib_s;         // of the whole job, as the user knows it
  std::optional<int> kept_checkpoints;
  std::optional<double> spot_life_s;   // of one machine on average, as the user knows it
  std::optional<std::int64_t> samples; // of a job with no dataset
  std::string loader =
      "pytorch";    // a shipped name; or how the user named theirs, which is never run again
  std::string unit; // what the loader counts, if not the model's own samples
  std::optional<DatasetSummary> dataset;
  DataLocation data_location;
  std::optional<CpuProbe> cpu_probe;
  std::optional<MediaProbe> media_probe;
  std::optional<StorageProbe> storage_probe;
  std::optional<LoaderProbe> loader_probe;
  std::optional<Rehearsal> rehearsal;
  std::optional<JobSource> source;
  Observations observations;
  std::optional<KnownCpuTime> cpu_time;
  Corrections corrections;
  std::vector<Finding> warnings; // from probing the data
};

// One that was saved in bfloat16 is trained in it, unless a precision is stated. One that
// needs plain attention gets it, unless that is stated.
void use_model(Profile& profile, ModelDescription model, bool precision_stated);

// Replaces the dataset, and forgets what was measured on the last one. Pairs of answers imply DPO,
// unless an objective is stated.
void use_dataset(Profile& profile, DatasetSummary dataset);

// The job as it would be once its images were shrunk. Empty where that was not measured.
std::optional<Profile> with_resized_images(Profile profile);

// The same for audio or video that was converted once.
std::optional<Profile> with_converted_media(Profile profile);

// The shipped loaders are not for text. Token ids, or a job known only by its trace, go without
// unless a loader `is_named`. Throws an InputError if the data does not suit the model.
void check_data_suits_model(const Profile& profile);
void assume_input_keeps_up(Profile& profile, bool is_named);

// Saved, that assumption would hide data that is given later.
Profile without_assumed_input(Profile profile);

// Null unless the data is text.
const TextSummary* text_of(const Profile& profile);

// Text is tokenized once, before training, so the input keeps up unless the user timed a loader.
bool has_input_stages(const Profile& profile);

std::vector<Finding> warnings_of(const Profile& profile);
int batch_per_gpu_of(const Profile& profile);

std::string unit_of(const Profile& profile);

// The loader's units in one of the model's samples: tokens in a sequence, say.
double units_per_sample(const Profile& profile);

// In one of a text model's samples: the input size, or the mean of the text once it is cut there.
double tokens_per_sample(const Profile& profile);

// Of its sequences as they are trained on; empty without text data.
std::optional<Lengths> lengths_of(const Profile& profile);

int input_size_of(const Profile& profile);
std::optional<std::int64_t> samples_of(const Profile& profile); // in the job's unit

Profile read_profile(const JsonView& json);
Profile load_profile(const std::filesystem::path& path);
DataLocation read_location(const JsonView& json);
Json to_json(const DataLocation& location); // null where it is not known
Json to_json(const Profile& profile);

} // namespace advisor
