// How much a trainer's job trains on, once its data has been counted.

#include "advisor/importer/trainers.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace trainers {
namespace {

std::int64_t as_rows(double rows) {
  return std::llround(std::clamp(rows, 1.0, static_cast<double>(max_samples)));
}

double rows_used(const TrainerDataset& dataset, std::int64_t rows) {
  return std::min(static_cast<double>(rows) * dataset.share,
                  static_cast<double>(dataset.most_rows.value_or(rows)));
}

// The loosest limits that hold for all of them together.
TrainerDataset as_one(const std::vector<TrainerDataset>& datasets) {
  if (datasets.empty()) {
    return {};
  }
  TrainerDataset all{.share = 0, .most_rows = 0};
  for (const TrainerDataset& each : datasets) {
    all.share = std::max(all.share, each.share);
    all.most_rows = all.most_rows && each.most_rows
                        ? std::optional(*all.most_rows + *each.most_rows)
                        : std::nullopt;
  }
  return all;
}

double counted_one_by_one(const std::vector<TrainerDataset>& datasets, const RowCounter& count) {
  double rows = 0;
  for (const TrainerDataset& each : datasets) {
    rows += rows_used(each, count(each.files));
  }
  return rows;
}

std::vector<Finding> why_uncounted(const std::vector<TrainerDataset>& datasets) {
  std::vector<Finding> reasons;
  std::set<std::string> said;
  for (const TrainerDataset& each : datasets) {
    if (each.why_uncounted && said.insert(in_words(*each.why_uncounted)).second) {
      reasons.push_back(*each.why_uncounted);
    }
  }
  return reasons;
}

double held_out_of(const TrainerJob& job, double rows) {
  const double held = job.held_out < 1 ? std::ceil(job.held_out * rows - 1e-6) : job.held_out;
  if (held > 0 && held >= rows) {
    throw InputError({"trainer-all-held-out", {{"held", held}, {"rows", rows}}, "train-config"});
  }
  return held;
}

// Returns the rows that are held out for validation.
double settle_rows(const TrainerJob& job, RowsFrom source, const RowCounter& count,
                   Profile& profile) {
  const TrainerDataset all = as_one(job.datasets);
  if (source != RowsFrom::elsewhere && profile.dataset) {
    const bool are_limited = std::ranges::any_of(
        job.datasets, [](const TrainerDataset& each) { return each.share < 1 || each.most_rows; });
    const double rows = source == RowsFrom::own_files && job.datasets.size() > 1 && are_limited
                            ? counted_one_by_one(job.datasets, count)
                            : rows_used(all, profile.dataset->samples);
    const double held = held_out_of(job, rows);
    if (as_rows(rows - held) != profile.dataset->samples) {
      const bool was_exact = profile.dataset->exact;
      profile.dataset = with_samples(*profile.dataset, as_rows(rows - held));
      profile.dataset->exact = was_exact;
      profile.dataset->samples_found.reset(); // this is a part of what was found, not the reverse
    }
    return held;
  }
  if (!samples_of(profile) && all.most_rows) {
    const auto rows = static_cast<double>(*all.most_rows);
    profile.samples = as_rows((rows - held_out_of(job, rows)) * units_per_sample(profile));
    profile.warnings.push_back({"trainer-data-at-limit", {{"rows", rows}}, "samples"});
  }
  const double trained =
      static_cast<double>(samples_of(profile).value_or(0)) / units_per_sample(profile);
  return job.held_out < 1 ? trained * job.held_out / (1 - job.held_out) : job.held_out;
}

void settle_validation(const TrainerJob& job, double held_out, const RowCounter& count,
                       Profile& profile) {
  if (profile.validation_samples || job.validations_per_epoch == 0) {
    return;
  }
  if (const auto reasons = why_uncounted(job.validation_sets); !reasons.empty()) {
    profile.warnings.push_back(
        {"trainer-validation-uncounted", {{"why", reasons}}, "validation-samples"});
  } else if (const double rows = held_out + counted_one_by_one(job.validation_sets, count);
             rows > 0) {
    profile.validation_samples = as_rows(rows * job.validations_per_epoch);
  }
}

// In the job's unit. A packed sequence holds several rows.
double units_per_sequence(const Profile& profile) {
  const double rows = profile.recipe.packing
                          ? input_size_of(profile) / std::max(tokens_per_sample(profile), 1.0)
                          : 1;
  return rows * units_per_sample(profile);
}

void settle_steps(const TrainerJob& job, Profile& profile) {
  const auto steps = static_cast<double>(job.steps.value_or(job.steps_per_epoch.value_or(0)));
  const double units = steps * job.step_samples * units_per_sequence(profile);
  if (const auto size = samples_of(profile)) {
    const double passes = units / static_cast<double>(*size);
    if (!job.steps && passes >= 1) {
      return; // the data ends before the limit
    }
    profile.epochs = std::clamp(job.steps ? passes : passes * profile.epochs, 1e-9, 1e6);
  } else {
    profile.samples = as_rows(units);
    profile.epochs = job.steps ? 1 : profile.epochs;
  }
  if (job.steps_are_of_one_gpu) {
    profile.warnings.push_back({"trainer-steps-of-one-gpu",
                                {{"steps", steps}, {"batch", job.step_samples}},
                                "global-batch"});
  }
}

} // namespace
} // namespace trainers

std::vector<std::string> data_files_of(const TrainerJob& job) {
  std::vector<std::string> files;
  for (const TrainerDataset& dataset : job.datasets) {
    if (dataset.why_uncounted) {
      return {};
    }
    files.insert(files.end(), dataset.files.begin(), dataset.files.end());
  }
  return files;
}

void settle_trainer_length(const TrainerJob& job, RowsFrom source, const RowCounter& count_rows,
                           Profile& profile) {
  profile.warnings.insert(profile.warnings.end(), job.findings.begin(), job.findings.end());
  const double held_out = trainers::settle_rows(job, source, count_rows, profile);
  trainers::settle_validation(job, held_out, count_rows, profile);
  if (job.steps || job.steps_per_epoch) {
    trainers::settle_steps(job, profile);
  }
  if (const auto reasons = trainers::why_uncounted(job.datasets);
      !reasons.empty() && !profile.dataset) {
    profile.warnings.push_back({"trainer-data-uncounted",
                                {{"why", reasons}, {"has_length", samples_of(profile)}},
                                "data"});
  }
}

} // namespace advisor
