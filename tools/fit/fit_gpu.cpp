// Scores the roofline on runs that its fit did not see, and takes the printed ranges from that.

#include "advisor/perf/step/anchor.hpp"
#include "report.hpp"
#include "roofline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

using Errors = std::vector<double>;
using GroupOf = std::string (*)(const Run&);

bool is_sharded(const Run& run) { return run.gpus > 1; }
bool is_scored(const Run& run) {
  return is_data_centre(*run.gpu) && run.scored && !is_sharded(run);
}

double batch_of(const Run& run) { return run.step.recipe.batch_size.value_or(1); }

std::string family_of(const Run& run) { return run.family; }

// Forms and memory sizes of one chip are one GPU here: leaving in a twin would be looking it up.
std::string chip_of(const Run& run) {
  static const std::map<std::string, std::string> twins = {{"t4g", "t4"},
                                                           {"a10g", "a10"},
                                                           {"rtx-a6000", "a40"},
                                                           {"rtx6000-ada", "l40s"},
                                                           {"h200-sxm-141gb", "h100"},
                                                           {"gh200-96gb", "h100"}};
  const std::string& id = run.gpu->id;
  return twins.contains(id) ? twins.at(id) : id.substr(0, id.find('-'));
}

std::string code_base_of(const Run& run) { return run.code_base; }

std::vector<const Run*> all_but(const std::vector<Run>& runs, GroupOf group_of,
                                const std::string& group) {
  std::vector<const Run*> rest;
  for (const Run& run : runs) {
    if (group_of(run) != group) {
      rest.push_back(&run);
    }
  }
  return rest;
}

double error_with(const GpuCalibration& calibration, const Run& run) {
  return std::log(step_seconds(on_host(step_time(run.step, *run.gpu, calibration), run.cpu_speed)) /
                  run.step_s);
}

// A fit for each group, that saw nothing of it.
class HeldOut {
public:
  HeldOut(const std::vector<Run>& runs, const std::string& kind, GroupOf group_of, Folds& folds,
          const LanguageKernels& language)
      : runs_(runs), group_of_(group_of) {
    for (const Run& run : runs) {
      if (const std::string group = group_of(run);
          (is_scored(run) || is_sharded(run)) && !fits_.contains(group)) {
        const std::vector<const Run*> rest = all_but(runs, group_of, group);
        fits_[group] = folds.get(fmt::format("{} {}", kind, group), prior_for(rest),
                                 [&](GpuCalibration& start) { fit_roofline(rest, start); });
        fits_[group].language = language; // which is fitted to other runs than these
      }
    }
  }

  [[nodiscard]] double error(const Run& run) const {
    return error_with(fits_.at(group_of_(run)), run);
  }

  // As the program does it, not knowing the anchor's host.
  [[nodiscard]] double error_from(const Run& anchor, const Run& run) const {
    const GpuCalibration& fitted = fits_.at(group_of_(run));
    const Correction correction = correction_for(anchor.step, *anchor.gpu, anchor.usual_cpu_speed,
                                                 batch_of(anchor) / anchor.step_s, fitted);
    const StepTime time = on_host(step_time(run.step, *run.gpu, fitted),
                                  anchor.gpu == run.gpu ? anchor.usual_cpu_speed : run.cpu_speed);
    return std::log(step_seconds(corrected(time, correction)) / run.step_s);
  }

  template <class Wanted> [[nodiscard]] Errors errors(Wanted wanted) const {
    Errors found;
    for (const Run& run : runs_) {
      if (wanted(run) && fits_.contains(group_of_(run))) {
        found.push_back(error(run));
      }
    }
    return found;
  }

  // Of a batch sweep, the nearest batch is the anchor, so that sweeps do not outnumber the rest.
  template <class Pairs> [[nodiscard]] Errors anchored_errors(Pairs pairs) const {
    Errors found;
    for (const Run& run : runs_) {
      std::map<std::pair<std::string, std::string>, const Run*> nearest;
      for (const Run& anchor : runs_) {
        if (is_scored(run) && is_scored(anchor) && is_same_job(anchor, run) && pairs(anchor, run)) {
          const auto distance = [&](const Run* from) {
            return std::abs(std::log(batch_of(*from) / batch_of(run)));
          };
          const Run*& kept = nearest[{anchor.source, anchor.gpu->id}];
          kept = kept == nullptr || distance(&anchor) < distance(kept) ? &anchor : kept;
        }
      }
      for (const auto& [place, anchor] : nearest) {
        found.push_back(error_from(*anchor, run));
      }
    }
    return found;
  }

private:
  // A GPU without tf32 runs such a job in fp32.
  static bool is_same_job(const Run& a, const Run& b) {
    const Recipe& one = a.step.recipe;
    const Recipe& other = b.step.recipe;
    const auto falls_back = [](const Run& plain, const Run& tensor) {
      return !plain.gpu->tf32_tflops && plain.step.recipe.precision == Precision::fp32 &&
             tensor.step.recipe.precision == Precision::tf32;
    };
    return a.model == b.model && one.attention == other.attention && one.layout == other.layout &&
           (one.precision == other.precision || falls_back(a, b) || falls_back(b, a));
  }

  const std::vector<Run>& runs_;
  GroupOf group_of_;
  std::map<std::string, GpuCalibration> fits_;
};

// What is new about a user's job is its code, so the range comes from code that the fit did not
// see. One code base's runs err together, so each counts for the root of their number. `left_out`
// names one that must not inform the range.
Spread range_from(const std::vector<Run>& runs, const HeldOut& by_code,
                  const std::string& left_out = "") {
  std::map<std::string, Errors> by_base;
  for (const Run& run : runs) {
    if (is_scored(run) && run.step.recipe.software != Software::tensorflow_1 &&
        code_base_of(run) != left_out) {
      by_base[code_base_of(run)].push_back(by_code.error(run));
    }
  }
  Errors weighted;
  for (const auto& [name, errors] : by_base) {
    for (const double error : errors) {
      weighted.insert(weighted.end(), std::lround(100 / std::sqrt(errors.size())), error);
    }
  }
  return spread_of(weighted);
}

template <class RangeFor>
std::vector<bool> inside_range(const std::vector<Run>& runs, const HeldOut& held_out,
                               RangeFor range_for) {
  std::vector<bool> hits;
  for (const Run& run : runs) {
    if (is_scored(run)) {
      hits.push_back(is_inside(held_out.error(run), range_for(run)));
    }
  }
  return hits;
}

bool on_another_architecture(const Run& anchor, const Run& run) {
  return anchor.gpu->architecture != run.gpu->architecture;
}

} // namespace

Json fit_gpu(Inputs& inputs, Folds& folds) {
  const std::vector<Run> runs = gpu_runs(inputs);
  GpuCalibration& calibration = inputs.calibration.gpu;
  const LanguageKernels language = calibration.language;
  if (!folds.is_saved()) {
    const std::vector<const Run*> all = all_but(runs, family_of, "");
    calibration = prior_for(all);
    fit_roofline(all, calibration);
    calibration.language = language;
  }
  const HeldOut by_chip(runs, "gpu", chip_of, folds, language);
  const HeldOut by_family(runs, "family", family_of, folds, language);
  const HeldOut by_code(runs, "code", code_base_of, folds, language);
  const auto same_code = [](const Run& anchor, const Run& run) {
    return anchor.source == run.source && on_another_architecture(anchor, run);
  };
  const Errors other_gpu = by_family.anchored_errors(same_code);
  const Errors unseen_gpu = by_chip.anchored_errors(same_code);
  const Errors other_batch = by_family.anchored_errors([](const Run& anchor, const Run& run) {
    return anchor.source == run.source && anchor.gpu == run.gpu && &anchor != &run;
  });
  const auto wider = [&, new_model = spread_of(by_family.errors(is_scored))](Spread new_code) {
    return Spread{std::max(new_code.below, new_model.below),
                  std::max(new_code.above, new_model.above)};
  };
  const Spread estimated =
      folds.is_saved() ? calibration.estimated_spread : wider(range_from(runs, by_code));
  const auto printed = [&](const Run&) { return estimated; };
  const auto without_own_code = [&](const Run& run) {
    return range_from(runs, by_code, code_base_of(run));
  };

  report("No measurement, GPU held out", by_chip.errors(is_scored));
  report("No measurement, model family held out", by_family.errors(is_scored));
  report("No measurement, code base held out", by_code.errors(is_scored));
  report("One measurement on another GPU family, model family held out", other_gpu);
  report("The same, GPU held out", unseen_gpu);
  report("One measurement at another batch size", other_batch);
  report("MPT under FSDP on 8 GPUs, family held out", by_family.errors(is_sharded));
  report("timm on an RTX 3090, family held out",
         by_family.errors([](const Run& run) { return run.source == "timm"; }));
  report_share("Inside the range, GPU held out", inside_range(runs, by_chip, printed));
  report_share("Inside the range, family held out", inside_range(runs, by_family, printed));
  report_share("Inside the range, code base held out of fit and range",
               inside_range(runs, by_code, without_own_code));
  std::set<std::string> sources;
  for (const Run& first : runs) {
    if (is_scored(first) && sources.insert(first.source).second) {
      report("GPU held out: " + first.source, by_chip.errors([&](const Run& run) {
        return is_scored(run) && run.source == first.source;
      }));
    }
  }

  // What holding a GPU out changes is the error that one with no published run adds.
  Errors moves;
  Errors in_sample;
  for (const Run& run : runs) {
    if (is_scored(run)) {
      in_sample.push_back(error_with(calibration, run));
      moves.push_back(by_chip.error(run) - in_sample.back());
    }
  }
  report("Not held out: the shipped GPU constants", in_sample);
  return Json::object({{"runs", static_cast<std::int64_t>(runs.size())},

                       {"estimated_spread", to_json(estimated)},
                       {"unseen_gpu_spread", to_json(spread_of(moves))},

                       {"scaled_spread", to_json(spread_of(other_gpu))},
                       {"batch_spread", to_json(spread_of(other_batch))},
                       {"measured_in_fp32", keys_of(calibration.fp32_gpu_factors)},
                       {"measured_in_mixed", keys_of(calibration.mixed_gpu_factors)},
                       {"architectures", keys_of(calibration.architectures)},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
