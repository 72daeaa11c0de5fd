#pragma once

// A job as its trainer's own files describe it: Axolotl, LLaMA-Factory, TRL, torchtune, DeepSpeed
// and Accelerate. Reading them runs no code, and no finding quotes a value that could be a secret.

#include "advisor/workload/profile.hpp"

#include <functional>
#include <map>

namespace advisor {

// Values as `RecipeField::get` spells them, by each field's key.
using RecipeTexts = TextsByKey;

struct TrainerDataset {
  std::vector<std::string> files;
  std::optional<Finding> why_uncounted; // set where there are no files
  double share = 1;                     // of its rows that are used
  std::optional<std::int64_t> most_rows;
};

struct TrainerJob {
  std::optional<std::string> model; // a hub name or a folder
  std::optional<int> sequence_length;
  RecipeTexts recipe; // all that the files, or their trainer's defaults, settle
  std::vector<TrainerDataset> datasets;
  std::vector<TrainerDataset> validation_sets;
  double held_out = 0; // for validation: a share of the rows if below 1, else a count
  double validations_per_epoch = 0;
  std::optional<double> epochs;
  std::optional<std::int64_t> steps;           // of the optimizer, in place of the epochs
  std::optional<std::int64_t> steps_per_epoch; // at most
  int step_samples = 0;                        // where either of those is set
  bool steps_are_of_one_gpu = false;           // since no file says how many there are
  std::optional<int> kept_checkpoints;
  std::vector<Finding> findings;
  std::vector<SourceFile> files; // with a DeepSpeed file that one of them names
  std::string output;
  TextsByKey paths;    // as in JobSource
  TextsByKey to_start; // what else an export must know, by the keys of `JobSource::own`
};

// What the user said beside the files. It wins, and what follows from it follows: with no adapters
// there is no quantized base.
struct TrainerOverrides {
  RecipeTexts recipe;
  bool model = false;
  std::optional<double> epochs;
};

// At most one trainer's file, one of Accelerate and one of DeepSpeed, in any order. Throws an
// InputError for a fault in them, and for a kind of training that cannot be priced.
TrainerJob import_trainer_files(const std::vector<std::filesystem::path>& paths,
                                const TrainerOverrides& overrides = {});

// Those of all the training sets, or none if any of them is not at hand.
std::vector<std::string> data_files_of(const TrainerJob& job);

// Where a profile's count of samples came from.
enum class RowsFrom : std::uint8_t {
  own_files,   // `data_files_of` the job
  other_files, // which stand in for the job's datasets, so its limits apply to them
  elsewhere    // the user or a saved profile, whose count is final; or there is no count
};

using RowCounter = std::function<std::int64_t(const std::vector<std::string>& files)>;

// Once the data has been read: applies the limits on rows and the validation split, turns steps
// into epochs, and adds the job's findings to the profile's warnings.
void settle_trainer_length(const TrainerJob& job, RowsFrom source, const RowCounter& count_rows,
                           Profile& profile);

bool is_from_trainer_file(const Finding& finding);
bool is_about_trainer_data(const Finding& finding); // which other data makes out of date

} // namespace advisor
