// Fits what the allocator and the CUDA context add to the tensors that a step must keep.

#include "runs.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

struct Peak {
  const ModelDescription* model = nullptr;
  int batch = 0;
  Precision precision = Precision::amp;
  double gib = 0;
};

double log_error(const Peak& peak, const MemoryCalibration& calibration) {
  return std::log(peak.gib / gpu_memory_gib(*peak.model, peak.batch, peak.precision, calibration));
}

MemoryCalibration fit_to(const std::vector<Peak>& peaks) {
  MemoryCalibration calibration{.context_gib = 1, .saved_factor = 1, .transient_factor = 1};
  // Each model counts alike, however long its batch sweep.
  std::vector<double> weights;
  weights.reserve(peaks.size());
  for (const Peak& peak : peaks) {
    const auto name_of_model = [](const Peak& other) { return other.model->name; };
    weights.push_back(
        10.0 / static_cast<double>(std::ranges::count(peaks, peak.model->name, name_of_model)));
  }
  solve({{&calibration.context_gib, 0.5},
         {&calibration.saved_factor, 0.1},
         {&calibration.transient_factor, 0.5}},
        weights, [&](std::size_t i) { return log_error(peaks[i], calibration); });
  return calibration;
}

} // namespace

Json fit_memory(Inputs& inputs) {
  std::vector<Peak> peaks;
  std::vector<Peak> known_to_fit; // `gib` is the card's size
  std::set<std::string> seen;
  std::set<std::string> models;
  for (const Row& row : read_table(inputs.measurements / "gpu_memory.csv")) {
    const ModelDescription* model = inputs.models.find(row);
    const Gpu* gpu = find_gpu(inputs.catalog, row.at("gpu_id"));
    if (model == nullptr || gpu == nullptr ||
        !seen.insert(model->name + gpu->id + row.at("precision") + row.at("batch_per_gpu"))
             .second) {
      continue;
    }
    Peak peak{model, integer(row, "batch_per_gpu"),
              parse_name<Precision>(row.at("precision"), "precision"), gpu->memory_gib};
    if (row.at("kind") == "max_batch_on_ladder") {
      known_to_fit.push_back(peak);
    } else if (number(row, "peak_mib") / 1024 < 0.9 * gpu->memory_gib) {
      // A full card shows its own size, since the allocator gives back its cache under pressure.
      peak.gib = number(row, "peak_mib") / 1024;
      peaks.push_back(peak);
      models.insert(model->name);
    }
  }

  std::vector<double> errors;
  for (const std::string& name : models) {
    std::vector<Peak> rest = peaks;
    std::erase_if(rest, [&](const Peak& peak) { return peak.model->name == name; });
    const MemoryCalibration without = fit_to(rest);
    for (const Peak& peak : peaks) {
      if (peak.model->name == name) {
        errors.push_back(log_error(peak, without));
      }
    }
  }
  MemoryCalibration calibration = fit_to(peaks);
  const auto refused = std::ranges::count_if(
      known_to_fit, [&](const Peak& peak) { return log_error(peak, calibration) < 0; });
  const Json validation =
      report(fmt::format("Peak memory, model held out ({} models)", models.size()), errors);
  fmt::print("| Largest batches that ran, which we would refuse | {} | {} | | |\n",
             known_to_fit.size(), refused);
  return Json::object({{"validation", std::vector{validation}},
                       {"spread", to_json(spread_of(errors))},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
