// Prints what is read from trainers' files, with no model and no catalog, so that hundreds of them
// take a second. Each argument is one job: its files, with commas between them.

#include "advisor/base/text.hpp"
#include "advisor/importer/trainers.hpp"
#include "advisor/output/wording.hpp"

#include <cstdio>

namespace advisor {
namespace {

Json dataset_json(const TrainerDataset& dataset) {
  return Json::object({{"files", dataset.files},
                       {"why_uncounted", dataset.why_uncounted},
                       {"share", dataset.share},
                       {"most_rows", dataset.most_rows}});
}

Json job_json(const TrainerJob& job) {
  Json json = Json::object({{"model", job.model},
                            {"sequence_length", job.sequence_length},
                            {"datasets", Json::array(job.datasets, dataset_json)},
                            {"held_out", job.held_out},
                            {"validations_per_epoch", job.validations_per_epoch},
                            {"epochs", job.epochs},
                            {"steps", job.steps},
                            {"steps_per_epoch", job.steps_per_epoch},
                            {"kept_checkpoints", job.kept_checkpoints},
                            {"findings", findings_json(job.findings)}});
  Json recipe = Json::object();
  for (const auto& [key, value] : job.recipe) {
    recipe.set(key, value);
  }
  return json.set("recipe", recipe);
}

Json read_job(const std::string& argument) {
  const std::vector<std::string> files = split(argument, ',');
  try {
    return job_json(import_trainer_files({files.begin(), files.end()}));
  } catch (const InputError& error) {
    return Json::object({{"error", error.finding().code}, {"text", sentence_of(error.finding())}});
  }
}

} // namespace
} // namespace advisor

int main(int argc, char** argv) {
  const std::vector<std::string> jobs(argv + 1, argv + argc);
  return std::fputs(advisor::Json::array(jobs, advisor::read_job).dump().c_str(), stdout) < 0 ? 1
                                                                                              : 0;
}
