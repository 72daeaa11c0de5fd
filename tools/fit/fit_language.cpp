// Fits what language models add to the other constants, with each source weighing the same.

#include "language_runs.hpp"
#include "parts.hpp"
#include "report.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

using Runs = std::vector<const LanguageRun*>;

constexpr double rows_a_source = 12;   // what each counts for, against the priors
constexpr double stalled_share = 0.05; // of the peak; nobody would keep such a layout

// So that a fold holds the language constants alone.
struct Language {
  Calibration all;
};
void visit_constants(Language& language, const ConstantVisitor& visit) {
  visit_language_speed(language.all, visit);
  visit_constants(language.all.memory.language, visit);
}

template <class Wanted> Runs those(Runs runs, const Wanted& wanted) {
  std::erase_if(runs, [&](const LanguageRun* run) { return !wanted(*run); });
  return runs;
}

bool is_timed(const LanguageRun& run) { return run.tokens_per_gpu_s.has_value(); }

// A source's runs that ran out of memory count as a source of their own.
std::vector<double> equal_sources(const Runs& runs) {
  std::map<std::pair<std::string, bool>, double> counts;
  for (const LanguageRun* run : runs) {
    ++counts[{run->source, run->ran == false}];
  }
  std::vector<double> weights(runs.size());
  std::ranges::transform(runs, weights.begin(), [&](const LanguageRun* run) {
    return rows_a_source / counts[{run->source, run->ran == false}];
  });
  return weights;
}

Language prior_for(const Runs& runs, Calibration calibration) {
  calibration.gpu.language = {.launch = {1, 1, 0.5, 0.7},
                              .fp8_speedup = 1.8,
                              .expert_half_rows = 200,
                              .collective_launch_us = 400,
                              .host_update_gb_s = 100};
  calibration.sync.language = {.straggler = 0.02, .hop_us = 10};
  calibration.memory.language = {
      .cached_activations = 0.15, .cached_gathered = 0.5, .margin = 0.1, .sharded_margin = 0.2};
  for (const LanguageRun* run : those(runs, is_timed)) {
    calibration.gpu.language.products[run->gpu.architecture] = 1;
  }
  return {calibration};
}

double speed_error(const LanguageRun& run, const Calibration& calibration, Correction code = {}) {
  return std::log(run.tokens_per_gpu_s.value_or(0) /
                  tokens_per_gpu_s(run, estimate_of(run, calibration, code)));
}

void fit_speed(const Runs& runs, Calibration& calibration) {
  std::vector<Unknown> unknowns;
  visit_language_speed(calibration, [&](const std::string& name, double& value) {
    const bool is_a_scale =
        name.ends_with("_us") || name.ends_with("_rows") || name.ends_with("_gb_s");
    unknowns.push_back({&value, is_a_scale ? 0.7
                                : name.starts_with("products") || name.starts_with("fp8") ||
                                        name.starts_with("attention") ||
                                        name.starts_with("untuned") || name == "overlap"
                                    ? 0.15
                                    : 0.4});
  });
  // Each source is faster or slower in its own way. That is fitted, then left out of the answer.
  std::map<std::string, Correction> codes;
  std::vector<double> weights = equal_sources(runs);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (const auto [entry, is_new] = codes.try_emplace(runs[i]->source); is_new) {
      unknowns.push_back({&entry->second.device, 0.05});
      unknowns.push_back({&entry->second.launch, 0.5});
    }
    weights[i] *= runs[i]->share_of_peak < stalled_share ? 0.25 : 1;
  }
  solve(unknowns, weights, [&](std::size_t i) {
    return speed_error(*runs[i], calibration, codes.at(runs[i]->source));
  });
}

// Three rows for each run: its tensors, what the allocator held, and whether it fitted.
void fit_peaks(const Runs& runs, Calibration& calibration) {
  constexpr std::size_t kinds = 3;
  constexpr double failure_weight = 9; // memory is tested at the 90th percentile
  std::vector<Unknown> unknowns;
  visit_constants(calibration.memory.language, [&](const std::string& name, double& value) {
    unknowns.push_back({&value, name.starts_with("logit") ? 0.2 : 0.5});
  });
  std::vector<double> weights;
  const std::vector<double> equal = equal_sources(runs);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const double of_figure =
        equal[i] * (runs[i]->labelled ? 1 : 0.25); // its kind is then our guess
    weights.insert(weights.end(),
                   {of_figure, of_figure, equal[i] * (runs[i]->ran == false ? failure_weight : 1)});
  }
  solve(unknowns, weights, [&](std::size_t i) {
    const LanguageRun& run = *runs[i / kinds];
    const DeviceEstimate device = estimate_of(run, calibration);
    if (i % kinds == 0) {
      return std::log(run.allocated_gib.value_or(device.allocated_gib) / device.allocated_gib);
    }
    if (i % kinds == 1) {
      return run.device_gib     ? std::log(*run.device_gib / device.memory_gib.value_or(0))
             : run.reserved_gib ? std::log(*run.reserved_gib / reserved_gib(device, calibration))
                                : 0;
    }
    const double room = std::log(run.gpu.memory_gib / device.needed_gib);
    return run.ran == true ? std::min(room, 0.0) : std::max(room, 0.0);
  });
}

void fit_both(const Runs& runs, Language& language) {
  fit_speed(those(runs, is_timed), language.all);
  fit_peaks(those(runs, [](const LanguageRun& run) { return run.ran.has_value(); }), language.all);
}

// For each family of sources, the constants that were fitted without it.
class WithoutFamily {
public:
  WithoutFamily(Runs runs, const Calibration& others, Folds& folds) : runs_(std::move(runs)) {
    for (const LanguageRun* first : runs_) {
      if (!fits_.contains(first->family)) {
        const Runs rest =
            those(runs_, [&](const LanguageRun& run) { return run.family != first->family; });
        fits_[first->family] = folds
                                   .get(first->family, prior_for(rest, others),
                                        [&](Language& start) { fit_both(rest, start); })
                                   .all;
      }
    }
    for (auto& [family, calibration] : fits_) {
      set_ranges(calibration, family);
    }
  }

  [[nodiscard]] const Calibration& of(const LanguageRun& run) const { return fits_.at(run.family); }

  // From the held-out errors of every other family.
  void set_ranges(Calibration& calibration, const std::string& left_out) const {
    const auto spread_on = [&](bool many_nodes) {
      const Runs runs = those(runs_, [&](const LanguageRun& run) {
        return is_timed(run) && run.family != left_out && (many_nodes || run.nodes == 1);
      });
      std::vector<double> errors(runs.size());
      std::ranges::transform(runs, errors.begin(),
                             [&](const LanguageRun* run) { return speed_error(*run, of(*run)); });
      // Errors go by family, and a new one falls among n others as their share of n + 1.
      std::set<std::string> families;
      for (const LanguageRun* run : runs) {
        families.insert(run->family);
      }
      const auto count = static_cast<double>(families.size());
      return spread_of(errors, equal_sources(runs), 0.8 * (count + 1) / count);
    };
    calibration.gpu.language.one_node_spread = spread_on(false);
    calibration.gpu.language.many_nodes_spread = spread_on(true);
  }

private:
  Runs runs_;
  std::map<std::string, Calibration> fits_;
};

Runs pointers_to(const std::vector<LanguageRun>& runs) {
  Runs pointers(runs.size());
  std::ranges::transform(runs, pointers.begin(), [](const LanguageRun& run) { return &run; });
  return pointers;
}

} // namespace

Json fit_language(const std::filesystem::path& table, Inputs& inputs, Folds& folds) {
  const std::vector<LanguageRun> runs = read_language_runs(table, inputs.catalog);
  Language shipped = prior_for(pointers_to(runs), inputs.calibration);
  fit_both(pointers_to(runs), shipped);
  WithoutFamily(pointers_to(runs), inputs.calibration, folds).set_ranges(shipped.all, "");
  inputs.calibration = shipped.all;
  const LanguageKernels& kernels = shipped.all.gpu.language;
  return Json::object({{"runs", static_cast<std::int64_t>(runs.size())},
                       {"one_node_spread", to_json(kernels.one_node_spread)},
                       {"many_nodes_spread", to_json(kernels.many_nodes_spread)},
                       {"architectures", keys_of(kernels.products)},
                       {"constants", constants_json(shipped)}});
}

void print_language_runs(const std::filesystem::path& table, const Inputs& inputs, Folds& folds) {
  const std::vector<LanguageRun> runs = read_language_runs(table, inputs.catalog);
  const WithoutFamily held_out(pointers_to(runs), inputs.calibration, folds);
  fmt::print("id,our_low,our_high,our_fits,our_nearly_full");
  for (const char* whose : {"our", "shipped"}) {
    fmt::print(",{0}_tokens_per_gpu_s,{0}_allocated_gib,{0}_reserved_gib,{0}_device_gib", whose);
  }
  for (const LanguageRun& run : runs) {
    const DeviceEstimate ours = estimate_of(run, held_out.of(run));
    const double rate = tokens_per_gpu_s(run, ours);
    fmt::print("\n{},{},{},{},{}", run.id, rate * factor_at(ours.spread, -z_90),
               rate * factor_at(ours.spread, z_90),
               can_run(run.gpu, run.steps.whole.recipe) && ours.needed_gib <= run.gpu.memory_gib,
               nearly_fills(run.gpu, ours.needed_gib));
    for (const Calibration* calibration : {&held_out.of(run), &inputs.calibration}) {
      const DeviceEstimate device = estimate_of(run, *calibration);
      fmt::print(",{},{},{},{}", tokens_per_gpu_s(run, device), device.allocated_gib,
                 reserved_gib(device, *calibration), device.memory_gib.value_or(0));
    }
  }
  fmt::print("\n");
}

} // namespace advisor::fit
