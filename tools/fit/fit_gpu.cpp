// Scores the roofline on runs that its fit did not see, and takes the printed ranges from that.

#include "pairs.hpp"
#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

using Errors = std::vector<double>;
using GroupOf = std::string (*)(const Run&);

bool is_sharded(const Run& run) { return run.gpus > 1; }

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

void fit_constants(const std::vector<const Run*>& runs, GpuCalibration& calibration) {
  fit_roofline(runs, calibration);
  fit_own_error_share(runs, calibration);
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
                                 [&](GpuCalibration& start) { fit_constants(rest, start); });
        fits_[group].language = language; // which is fitted to other runs than these
      }
    }
  }

  [[nodiscard]] double error(const Run& run) const {
    return error_with(fits_.at(group_of_(run)), run);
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

  [[nodiscard]] Errors errors_of(const std::vector<Pair>& pairs) const {
    Errors found;
    found.reserve(pairs.size());
    for (const Pair& pair : pairs) {
      found.push_back(pair_error(pair, fits_.at(group_of_(*pair.run))));
    }
    return found;
  }

private:
  const std::vector<Run>& runs_;
  GroupOf group_of_;
  std::map<std::string, GpuCalibration> fits_;
};

// What is new about a user's job is its code, so ranges come from code that the fit did not see.
using ErrorsByCode = std::map<std::string, Errors>;

// One code base's runs err together, so each counts for the root of their number. `left_out` names
// one that must not inform the range.
Spread range_from(const ErrorsByCode& by_base, const std::string& left_out = "") {
  Errors weighted;
  for (const auto& [name, errors] : by_base) {
    for (const double error : name != left_out ? errors : Errors{}) {
      weighted.insert(weighted.end(), std::lround(100 / std::sqrt(errors.size())), error);
    }
  }
  return spread_of(weighted);
}

// Each against the range that the other code bases give.
std::vector<bool> inside_range_of_others(const ErrorsByCode& scored, const ErrorsByCode& by_base) {
  std::vector<bool> hits;
  for (const auto& [name, errors] : scored) {
    const Spread range = range_from(by_base, name);
    for (const double error : errors) {
      hits.push_back(is_inside(error, range));
    }
  }
  return hits;
}

// TensorFlow 1 is scored, but says nothing of how far today's code strays.
ErrorsByCode of_todays_code(ErrorsByCode by_base, const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.step.recipe.software == Software::tensorflow_1) {
      by_base.erase(run.code_base);
    }
  }
  return by_base;
}

std::vector<bool> inside_range(const Errors& errors, Spread range) {
  std::vector<bool> hits;
  hits.reserve(errors.size());
  for (const double error : errors) {
    hits.push_back(is_inside(error, range));
  }
  return hits;
}

} // namespace

Json fit_gpu(Inputs& inputs, Folds& folds) {
  const std::vector<Run> runs = gpu_runs(inputs);
  GpuCalibration& calibration = inputs.calibration.gpu;
  const LanguageKernels language = calibration.language;
  const std::vector<const Run*> all = all_but(runs, family_of, "");
  if (!folds.is_saved()) {
    calibration = prior_for(all);
    fit_constants(all, calibration);
    calibration.language = language;
  }
  const HeldOut by_chip(runs, "gpu", chip_of, folds, language);
  const HeldOut by_family(runs, "family", family_of, folds, language);
  const HeldOut by_code(runs, "code", code_base_of, folds, language);
  const std::vector<Pair> across = pairs_across_architectures(all);
  const Errors other_code = by_code.errors_of(across);
  const Errors other_batch = by_family.errors_of(pairs_across_batches(all));
  ErrorsByCode alone;
  ErrorsByCode paired;
  for (const Run& run : runs) {
    if (is_scored(run)) {
      alone[run.code_base].push_back(by_code.error(run));
    }
  }
  for (std::size_t i = 0; i < across.size(); ++i) {
    paired[across[i].run->code_base].push_back(other_code[i]);
  }
  const ErrorsByCode alone_today = of_todays_code(alone, runs);
  const ErrorsByCode paired_today = of_todays_code(paired, runs);
  const auto wider = [&, new_model = spread_of(by_family.errors(is_scored))](Spread new_code) {
    return Spread{std::max(new_code.below, new_model.below),
                  std::max(new_code.above, new_model.above)};
  };
  const Spread estimated =
      folds.is_saved() ? calibration.estimated_spread : wider(range_from(alone_today));

  report("No measurement, GPU held out", by_chip.errors(is_scored));
  report("No measurement, model family held out", by_family.errors(is_scored));
  report("No measurement, code base held out", by_code.errors(is_scored));
  report("The same, compiled runs alone",
         by_code.errors([](const Run& run) { return is_scored(run) && run.step.recipe.compile; }));
  report("One measurement on another GPU family, model family held out",
         by_family.errors_of(across));
  report("The same, GPU held out", by_chip.errors_of(across));
  report("The same, code base held out", other_code);
  report("One measurement at another batch size", other_batch);
  report("MPT under FSDP on 8 GPUs, family held out", by_family.errors(is_sharded));
  report("The same, up to 4,096 tokens", by_family.errors([](const Run& run) {
    return is_sharded(run) && run.model->input_size <= 4096;
  }));
  report("timm on an RTX 3090, family held out",
         by_family.errors([](const Run& run) { return run.source == "timm"; }));
  report_share("Inside the range, GPU held out",
               inside_range(by_chip.errors(is_scored), estimated));
  report_share("Inside the range, family held out",
               inside_range(by_family.errors(is_scored), estimated));
  report_share("Inside the range, code base held out of fit and range",
               inside_range_of_others(alone, alone_today));
  report_share("Inside the range from another GPU, code base held out of fit and range",
               inside_range_of_others(paired, paired_today));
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
  Errors moves_without_kin; // of a chip that is the only one of its architecture
  std::map<std::string, std::set<std::string>> chips;
  for (const Run& run : runs) {
    chips[run.gpu->architecture].insert(chip_of(run));
  }
  for (const Run& run : runs) {
    if (is_scored(run)) {
      in_sample.push_back(error_with(calibration, run));
      moves.push_back(by_chip.error(run) - in_sample.back());
      if (chips.at(run.gpu->architecture).size() == 1) {
        moves_without_kin.push_back(moves.back());
      }
    }
  }
  report("Not held out: the shipped GPU constants", in_sample);
  return Json::object({{"runs", static_cast<std::int64_t>(runs.size())},

                       {"estimated_spread", to_json(estimated)},
                       {"unseen_gpu_spread", to_json(spread_of(moves))},
                       {"unseen_architecture_spread", to_json(spread_of(moves_without_kin))},
                       {"scaled_spread", to_json(range_from(paired_today))},
                       {"batch_spread", to_json(spread_of(other_batch))},
                       {"measured_in_fp32", keys_of(calibration.fp32_gpu_factors)},
                       {"measured_in_mixed", keys_of(calibration.mixed_gpu_factors)},
                       {"architectures", keys_of(calibration.architectures)},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
