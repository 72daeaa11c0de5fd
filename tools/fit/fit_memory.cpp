// Fits what the allocator and the CUDA context add to the tensors that a step must keep.

#include "advisor/perf/step/memory.hpp"
#include "parts.hpp"
#include "report.hpp"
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
  const Gpu* gpu = nullptr;
  Step step;
  Step as_other; // were it no language model; that still shows what the allocator adds
  bool tensors_only = false;
  double gib = 0; // zero where it is known only to have fitted
};

double log_room(const Peak& peak, const MemoryCalibration& calibration) {
  return std::log(peak.gpu->memory_gib / gpu_memory(peak.step, calibration).needed);
}

bool is_accepted(const Peak& peak, const MemoryCalibration& calibration) {
  return needed_gib(gpu_memory(peak.step, calibration), false) <= peak.gpu->memory_gib;
}

double log_error(const Peak& peak, const MemoryCalibration& calibration) {
  if (peak.gib == 0) {
    return std::min(0.0, log_room(peak, calibration));
  }
  const GpuMemory memory = gpu_memory(peak.step, calibration);
  return std::log(peak.gib / (peak.tensors_only ? memory.allocated : shown_gib(memory, *peak.gpu)));
}

constexpr MemoryCalibration memory_prior{.context_gib = 1,
                                         .saved_factor = 1,
                                         .transient_factor = 1,
                                         .cached_transients = 0.7,
                                         .cached_activations = 0.05,
                                         .cached_gradients = 0.7};

void fit_to(std::vector<Peak> peaks, MemoryCalibration& calibration) {
  for (Peak& peak : peaks) {
    peak.step = peak.as_other;
  }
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
}

std::vector<Peak> peaks_in(const Table& table) {
  std::vector<Peak> peaks;
  std::set<std::string> seen;
  for (const Published& run : table.runs) {
    const Recipe& recipe = recipe_of(run);
    const auto* peak = std::get_if<PeakMemory>(&run.observation.seen);
    if (peak != nullptr &&
        seen.insert(fmt::format("{} {} {} {} {} {}", run.model->name, run.model->input_size,
                                run.gpu->id, run.gpus, name_of(recipe.precision),
                                recipe.batch_size.value_or(0)))
            .second) {
      peaks.push_back({run.source, run.family, run.gpu,
                       condensed(lower(*run.model, recipe, run.gpus)),
                       condensed(lower(as_other_model(*run.model), recipe, run.gpus)),
                       peak->tensors_only, peak->gib});
    }
  }
  return peaks;
}

} // namespace

Json fit_memory(Inputs& inputs, Folds& folds) {
  const std::vector<Peak> all = peaks_in(inputs.table);
  std::vector<Peak> peaks = all;
  // Language models have constants of their own, to which these runs are a further blind test.
  const auto language =
      std::ranges::stable_partition(peaks, [](const Peak& peak) { return !peak.step.is_language; });
  const std::vector<Peak> language_peaks(language.begin(), language.end());
  peaks.erase(language.begin(), language.end());
  std::map<std::string, MemoryCalibration> without;
  std::map<std::string, std::vector<double>> by_source;
  std::vector<double> errors;
  for (const Peak& peak : peaks) {
    if (!without.contains(peak.design)) {
      std::vector<Peak> rest = all;
      std::erase_if(rest, [&](const Peak& other) { return other.design == peak.design; });
      without[peak.design] = folds.get(peak.design, memory_prior,
                                       [&](MemoryCalibration& start) { fit_to(rest, start); });
    }
    if (peak.gib > 0) {
      errors.push_back(log_error(peak, without[peak.design]));
      by_source[peak.source].push_back(errors.back());
    }
  }
  MemoryCalibration& calibration = inputs.calibration.memory;
  if (!folds.is_saved()) {
    const LanguageMemory kept = calibration.language;
    calibration = memory_prior;
    fit_to(all, calibration);
    calibration.spread = spread_of(errors);
    calibration.language = kept;
  }
  std::map<std::string, std::vector<bool>> accepted; // of runs that are known only to have fitted
  for (const Peak& peak : peaks) {
    if (peak.gib == 0) {
      without[peak.design].spread = calibration.spread;
      accepted[peak.source].push_back(is_accepted(peak, without[peak.design]));
    }
  }
  for (const Peak& peak : language_peaks) {
    if (peak.gib == 0) {
      accepted[peak.source].push_back(is_accepted(peak, calibration));
    } else {
      by_source[peak.source + ", language models"].push_back(log_error(peak, calibration));
    }
  }
  report("Peak memory, model held out", errors);
  for (const auto& [source, own] : by_source) {
    report("Peak memory: " + source, own);
  }
  std::vector<double> in_sample;
  for (const Peak& peak : peaks) {
    if (peak.gib > 0) {
      in_sample.push_back(log_error(peak, calibration));
    }
  }
  report("Not held out: the shipped memory constants", in_sample);
  for (const auto& [source, hits] : accepted) {
    report_share("Runs that fitted and are said to, held out: " + source, hits);
  }
  return Json::object(
      {{"spread", to_json(calibration.spread)}, {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
