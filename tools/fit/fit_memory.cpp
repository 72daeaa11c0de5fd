// Fits what the allocator and the CUDA context add to a step's tensors, which have no constant.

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
  const Published* run = nullptr;
  Step step;
  bool tensors_only = false;
  double gib = 0; // zero where it is known only to have fitted, and infinite where it did not
};

bool has_figure(const Peak& peak) { return peak.gib > 0 && std::isfinite(peak.gib); }

double log_room(const Step& step, const Gpu& gpu, const MemoryCalibration& calibration) {
  return std::log(gpu.memory_gib / needed_gib(gpu_memory(step, calibration), false));
}

// Of a run without a figure, how far it is on the wrong side of its GPU's size. `code` is how
// many times more its code holds than the definition that we describe.
double log_error(const Peak& peak, const MemoryCalibration& calibration, double code = 1) {
  const Gpu& gpu = *peak.run->gpu;
  if (!has_figure(peak)) {
    const double room = log_room(peak.step, gpu, calibration);
    return peak.gib == 0 ? std::min(room, 0.0) : std::max(room, 0.0);
  }
  GpuMemory memory = gpu_memory(peak.step, calibration);
  memory.needed += (code - 1) * memory.allocated;
  memory.allocated *= code;
  return std::log(peak.gib / (peak.tensors_only ? memory.allocated : shown_gib(memory, gpu)));
}

// The cache's shares start from round values that suit the model of PyTorch's allocator in
// validation.torch_peaks. The margin is that of language models.
constexpr MemoryCalibration memory_prior{.context_gib = 1,
                                         .all_kernels_gib = 0.5,
                                         .cached_transients = 1.5,
                                         .cached_activations = 0.01,
                                         .cached_gradients = 0.7,
                                         .margin = 0.1};

void fit_to(const std::vector<Peak>& peaks, MemoryCalibration& calibration) {
  // Language models share the context, so the cache of a few tiny batches must not move it far.
  std::vector<Unknown> unknowns = {
      {&calibration.context_gib, 0.1},       {&calibration.all_kernels_gib, 0.7},
      {&calibration.cached_transients, 0.2}, {&calibration.cached_activations, 0.7},
      {&calibration.cached_gradients, 0.3},  {&calibration.margin, 0.5}};
  // A source's own code for a design may keep other tensors, which says nothing of the allocator.
  // That is fitted, then left out of the answer.
  struct Series {
    double rows = 0;
    double code = 1;
  };
  std::map<std::string, Series> all;
  std::vector<const Series*> series;
  series.reserve(peaks.size());
  for (const Peak& peak : peaks) {
    Series& own = all[peak.run->source + " " + peak.run->family];
    if (++own.rows == 1 && has_figure(peak)) {
      unknowns.push_back({&own.code, 0.1});
    }
    series.push_back(&own);
  }
  // Each series counts alike, however long its batch sweep. Few of the runs without a figure are on
  // the wrong side, and only those pull on the fit.
  std::vector<double> weights;
  weights.reserve(peaks.size());
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    weights.push_back((has_figure(peaks[i]) ? 10.0 : 400.0) / series[i]->rows);
  }
  solve(unknowns, weights,
        [&](std::size_t i) { return log_error(peaks[i], calibration, series[i]->code); });
}

std::vector<Peak> peaks_in(const Table& table, bool of_language) {
  std::vector<Peak> peaks;
  std::set<std::string> seen;
  for (const Published& run : table.runs) {
    const Recipe& recipe = recipe_of(run);
    const auto* peak = std::get_if<PeakMemory>(&run.observation.seen);
    if (peak != nullptr && is_language_model(*run.model) == of_language &&
        seen.insert(fmt::format("{} {} {} {} {} {} {}", run.model->name, run.model->input_size,
                                run.gpu->id, run.gpus, name_of(recipe.precision),
                                recipe.batch_size.value_or(0), std::isinf(peak->gib)))
            .second) {
      peaks.push_back(
          {&run, condensed(lower(*run.model, recipe, run.gpus)), peak->tensors_only, peak->gib});
    }
  }
  return peaks;
}

struct Residual {
  const Published* run = nullptr;
  double error = 0;
};

struct Scores {
  std::vector<Residual> residuals;
  std::map<std::string, std::vector<double>> errors; // by the name of the report's row
  std::map<std::string, std::vector<bool>> verdicts;

  void add(const Peak& peak, const MemoryCalibration& calibration) {
    const std::string& source = peak.run->source;
    const double error = log_error(peak, calibration);
    if (!has_figure(peak)) {
      verdicts[(peak.gib == 0 ? "Runs that fitted and are said to, held out: "
                              : "Batches presumed too large and refused, held out: ") +
               source]
          .push_back(error == 0);
    } else if (peak.step.is_language) {
      errors["Peak memory: " + source + ", language models"].push_back(error);
    } else {
      errors["Peak memory: " + source].push_back(error);
      if (peak.run->model->input == InputKind::image) {
        errors["Peak memory of image models, source held out"].push_back(error);
      }
      residuals.push_back({peak.run, error});
    }
  }
};

std::vector<double> errors_without(const std::vector<Residual>& residuals,
                                   std::string Published::* group, const std::string& left_out) {
  std::vector<double> errors;
  for (const Residual& each : residuals) {
    if (each.run->*group != left_out) {
      errors.push_back(each.error);
    }
  }
  return errors;
}

// Each run is tested against the range that the errors of the other groups give.
std::vector<bool> inside_range(const std::vector<Residual>& residuals,
                               std::string Published::* group) {
  std::vector<bool> hits;
  hits.reserve(residuals.size());
  for (const Residual& each : residuals) {
    hits.push_back(
        is_inside(each.error, spread_of(errors_without(residuals, group, each.run->*group))));
  }
  return hits;
}

// Language models have constants of their own, to which these runs are a further blind test.
void score_language_peaks(const Table& table, const MemoryCalibration& calibration,
                          Scores& scores) {
  for (const Peak& peak : peaks_in(table, true)) {
    scores.add(peak, calibration);
    if (peak.gib == 0) { // LLM Foundry's loss holds more than a fused one, and less than PyTorch's
      Recipe fused = recipe_of(*peak.run);
      fused.fused_loss = true;
      const Step step = lower(*peak.run->model, fused, peak.run->gpus);
      scores.verdicts["Runs that fitted and are said to, with a fused loss: " + peak.run->source]
          .push_back(log_room(step, *peak.run->gpu, calibration) >= 0);
    }
  }
}

} // namespace

Json fit_memory(Inputs& inputs, Folds& folds) {
  const std::vector<Peak> peaks = peaks_in(inputs.table, false);
  std::map<std::string, MemoryCalibration> without;
  Scores scores;
  for (const Peak& peak : peaks) {
    const std::string& source = peak.run->source;
    if (!without.contains(source)) {
      without[source] = folds.get(source, memory_prior, [&](MemoryCalibration& start) {
        std::vector<Peak> rest = peaks;
        std::erase_if(rest, [&](const Peak& other) { return other.run->source == source; });
        fit_to(rest, start);
      });
    }
    scores.add(peak, without[source]);
  }
  const std::vector<double> errors = errors_without(scores.residuals, &Published::source, "");
  MemoryCalibration& calibration = inputs.calibration.memory;
  if (!folds.is_saved()) {
    const LanguageMemory kept = calibration.language;
    calibration = memory_prior;
    fit_to(peaks, calibration);
    calibration.spread = spread_of(errors);
    calibration.language = kept;
  }
  score_language_peaks(inputs.table, calibration, scores);

  report("Peak memory, source held out", errors);
  for (const auto& [name, own] : scores.errors) {
    report(name, own);
  }
  report_share("Peak memory inside the range of the other designs",
               inside_range(scores.residuals, &Published::family));
  report_share("Peak memory inside the range of the other source",
               inside_range(scores.residuals, &Published::source));
  std::vector<double> in_sample;
  std::map<bool, std::vector<bool>> shipped_verdicts; // by whether it fitted
  for (const Peak& peak : peaks) {
    if (has_figure(peak)) {
      in_sample.push_back(log_error(peak, calibration));
    } else {
      shipped_verdicts[peak.gib == 0].push_back(log_error(peak, calibration) == 0);
    }
  }
  report("Not held out: the shipped memory constants", in_sample);
  for (const auto& [fitted, hits] : shipped_verdicts) {
    report_share(fitted ? "Not held out: runs that fitted and are said to"
                        : "Not held out: batches presumed too large and refused",
                 hits);
  }
  for (const auto& [name, hits] : scores.verdicts) {
    report_share(name, hits);
  }
  return Json::object(
      {{"spread", to_json(calibration.spread)}, {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
