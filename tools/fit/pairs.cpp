#include "pairs.hpp"

#include "advisor/perf/step/anchor.hpp"
#include "solver.hpp"

#include <cmath>

namespace advisor::fit {
namespace {

double batch_of(const Run& run) { return run.step.recipe.batch_size.value_or(1); }

// A GPU without tf32 runs such a job in fp32.
bool is_same_job(const Run& a, const Run& b) {
  const Recipe& one = a.step.recipe;
  const Recipe& other = b.step.recipe;
  const auto falls_back = [](const Run& plain, const Run& tensor) {
    return !plain.gpu->tf32_tflops && plain.step.recipe.precision == Precision::fp32 &&
           tensor.step.recipe.precision == Precision::tf32;
  };
  return a.model == b.model && a.source == b.source && one.attention == other.attention &&
         one.layout == other.layout && one.compile == other.compile &&
         (one.precision == other.precision || falls_back(a, b) || falls_back(b, a));
}

template <class Wanted> std::vector<Pair> pairs_in(std::vector<const Run*> runs, Wanted wanted) {
  std::erase_if(runs, [](const Run* run) { return !is_scored(*run); });
  std::vector<Pair> pairs;
  for (const Run* run : runs) {
    const auto distance = [&](const Run* from) {
      return std::abs(std::log(batch_of(*from) / batch_of(*run)));
    };
    std::map<std::string, const Run*> nearest; // by GPU
    for (const Run* anchor : runs) {
      if (is_same_job(*anchor, *run) && wanted(*anchor, *run)) {
        const Run*& kept = nearest[anchor->gpu->id];
        kept = kept == nullptr || distance(anchor) < distance(kept) ? anchor : kept;
      }
    }
    for (const auto& [gpu, anchor] : nearest) {
      pairs.push_back({anchor, run});
    }
  }
  return pairs;
}

} // namespace

bool is_scored(const Run& run) { return is_data_centre(*run.gpu) && run.scored && run.gpus == 1; }

std::vector<Pair> pairs_across_architectures(const std::vector<const Run*>& runs) {
  return pairs_in(runs, [](const Run& anchor, const Run& run) {
    return anchor.gpu->architecture != run.gpu->architecture;
  });
}

std::vector<Pair> pairs_across_batches(const std::vector<const Run*>& runs) {
  return pairs_in(runs, [](const Run& anchor, const Run& run) {
    return anchor.gpu == run.gpu && &anchor != &run;
  });
}

double pair_error(Pair pair, const GpuCalibration& calibration) {
  const Run& anchor = *pair.anchor;
  const Run& run = *pair.run;
  const Correction seen = correction_for(anchor.step, *anchor.gpu, anchor.usual_cpu_speed,
                                         batch_of(anchor) / anchor.step_s, calibration);
  const StepTime time = on_host(step_time(run.step, *run.gpu, calibration),
                                anchor.gpu == run.gpu ? anchor.usual_cpu_speed : run.cpu_speed);
  return std::log(
      step_seconds(corrected(time, carried_to(*run.gpu, *anchor.gpu, seen, calibration))) /
      run.step_s);
}

void fit_own_error_share(const std::vector<const Run*>& runs, GpuCalibration& calibration) {
  const std::vector<Pair> pairs = pairs_across_architectures(runs);
  // One source's pairs err together, so that each counts for the root of their number.
  std::map<std::string, double> counts;
  for (const Pair& pair : pairs) {
    ++counts[pair.run->source];
  }
  std::vector<double> weights;
  weights.reserve(pairs.size());
  for (const Pair& pair : pairs) {
    weights.push_back(1 / std::sqrt(counts[pair.run->source]));
  }
  solve({{&calibration.own_error_share, 0.5}}, weights,
        [&](std::size_t i) { return pair_error(pairs[i], calibration); });
}

} // namespace advisor::fit
