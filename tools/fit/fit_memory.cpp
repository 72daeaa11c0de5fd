// Fits what the allocator and the CUDA context add to the tensors that a step must keep.

#include "advisor/perf/step/gpu_memory.hpp"
#include "report.hpp"
#include "runs.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

struct Peak {
  std::string source;
  std::string design; // sizes and heads of one model are held out together
  const ModelDescription* model = nullptr;
  const Gpu* gpu = nullptr;
  StepSetup setup;
  bool tensors_only = false;
  double gib = 0; // zero where it is known only to have fitted
};

double log_room(const Peak& peak, const MemoryCalibration& calibration) {
  return std::log(peak.gpu->memory_gib / needed_gib(*peak.model, peak.setup, calibration));
}

double log_error(const Peak& peak, const MemoryCalibration& calibration) {
  if (peak.gib == 0) {
    return std::min(0.0, log_room(peak, calibration));
  }
  return std::log(peak.gib /
                  (peak.tensors_only
                       ? allocated_gib(tensor_bytes(*peak.model, peak.setup), calibration)
                       : gpu_memory_gib(*peak.model, *peak.gpu, peak.setup, calibration)));
}

MemoryCalibration fit_to(const std::vector<Peak>& peaks) {
  MemoryCalibration calibration{.context_gib = 1,
                                .saved_factor = 1,
                                .transient_factor = 1,
                                .cached_transients = 0.7,
                                .cached_activations = 0.05,
                                .cached_gradients = 0.7};
  // Each model counts alike, however long its batch sweep.
  std::vector<double> weights;
  weights.reserve(peaks.size());
  for (const Peak& peak : peaks) {
    // A run that fitted bounds the estimate from one side only, so few of them pull on the fit.
    weights.push_back((peak.gib == 0 ? 40.0 : 10.0) /
                      static_cast<double>(std::ranges::count(peaks, peak.design, &Peak::design)));
  }
  solve({{&calibration.context_gib, 0.5},
         {&calibration.saved_factor, 0.1},
         {&calibration.transient_factor, 0.5},
         {&calibration.cached_transients, 0.7},
         {&calibration.cached_activations, 0.7},
         {&calibration.cached_gradients, 0.7}},
        weights, [&](std::size_t i) { return log_error(peaks[i], calibration); });
  return calibration;
}

// Quantized weights and 16-bit optimizer states, which litgpt's other recipes use, are not
// modelled.
bool is_modelled(const Row& row) {
  return row.at("source") != "litgpt" ||
         (mentions(row, "notes", "/lora.yaml") && row.at("gpus") == "1");
}

std::vector<Peak> read_peaks(Inputs& inputs, const std::string& table) {
  std::vector<Peak> peaks;
  std::set<std::string> seen;
  for (const Row& row : read_table(inputs.measurements / table)) {
    // A run in the throughput table shows only that it fitted.
    const bool wanted = row.contains("kind") ? is_modelled(row) : mentions(row, "notes", "FSDP");
    const ModelDescription* model = wanted ? inputs.models.find(row) : nullptr;
    const Gpu* gpu = find_gpu(inputs.catalog, row.at("gpu_id"));
    if (model == nullptr || gpu == nullptr) {
      continue;
    }
    if (seen.insert(fmt::format("{} {} {} {} {} {}", model->name, model->input_size, gpu->id,
                                row.at("gpus"), row.at("precision"), row.at("batch_per_gpu")))
            .second) {
      const bool measured = row.contains("peak_mib") && !row.at("peak_mib").empty();
      peaks.push_back(
          {row.at("source"),
           row.at("source") == "litgpt" || !measured ? row.at("source")
                                                     : model->name.substr(0, model->name.find('_')),
           model, gpu, setup_of(row), measured && row.at("kind") == "torch_max_allocated",
           measured ? number(row, "peak_mib") / 1024 : 0});
    }
  }
  return peaks;
}

} // namespace

Json fit_memory(Inputs& inputs) {
  std::vector<Peak> peaks = read_peaks(inputs, "gpu_memory.csv");
  std::ranges::copy(read_peaks(inputs, "gpu_throughput.csv"), std::back_inserter(peaks));
  std::map<std::string, MemoryCalibration> without;
  std::map<std::string, std::vector<double>> by_source;
  std::map<std::string, std::vector<double>>
      room_left; // of runs that are known only to have fitted
  std::vector<double> errors;
  for (const Peak& peak : peaks) {
    if (!without.contains(peak.design)) {
      std::vector<Peak> rest = peaks;
      std::erase_if(rest, [&](const Peak& other) { return other.design == peak.design; });
      without[peak.design] = fit_to(rest);
    }
    if (peak.gib == 0) {
      room_left[peak.source].push_back(log_room(peak, without[peak.design]));
    } else {
      const double error = log_error(peak, without[peak.design]);
      errors.push_back(error);
      by_source[peak.source].push_back(error);
    }
  }
  MemoryCalibration calibration = fit_to(peaks);
  std::vector validation = {report("Peak memory, model held out", errors)};
  for (const auto& [source, own] : by_source) {
    validation.push_back(report("The same: " + source, own));
  }
  const Spread spread = spread_of(errors);
  for (const auto& [source, rooms] : room_left) {
    std::vector<bool> hits;
    for (const double room : rooms) {
      hits.push_back(room >= spread.above); // as the search tests it, at the end of the range
    }
    validation.push_back(
        report_share("Runs that fitted and are said to, held out: " + source, hits));
  }
  return Json::object({{"validation", validation},
                       {"spread", to_json(spread)},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
