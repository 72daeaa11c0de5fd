#include "blame.hpp"

#include <algorithm>
#include <span>

namespace advisor {
namespace {

constexpr double nearly_as_likely = 0.5; // of the distance to the end of a range

bool is_measured(Stage stage, const Candidate& predicted) {
  return std::ranges::find(predicted.stages, stage, &StageReport::stage)->basis == Basis::measured;
}

// An estimate of the loader knows only cropping and flipping, and it assumes the best number of
// workers. So a real one can be any amount slower, which a GPU seldom is.
bool loader_could_be_that_slow(const Explanation& best, const Candidate& predicted,
                               bool workers_known) {
  const bool loader_timed = is_measured(Stage::cpu, predicted);
  const double doubtful_above = !workers_known ? nearly_as_likely : loader_timed ? unlimited : 1;
  return keeps_gpus_busy(best.change.stage) && best.change.factor < 1 &&
         best.surprise > doubtful_above;
}

[[noreturn]] void ask_between(Stage best, Stage rival, const Candidate& predicted,
                              const ObservedRun& run, bool workers_known) {
  const bool gpu_tells = keeps_gpus_busy(best) != keeps_gpus_busy(rival);
  throw InputError(
      {"two-explanations",
       {{"rate", run.samples_per_s},
        {"unit", predicted.unit},
        {"stage", best},
        {"rival", rival},
        {"gpu_tells", gpu_tells},
        {"both_on_gpus", keeps_gpus_busy(best)},
        {"workers_tell", !workers_known && (best == Stage::cpu || rival == Stage::cpu)}}});
}

} // namespace

bool were_gpus_busy(const Candidate& predicted, double gpu_utilization) {
  constexpr double nearly = 0.85;
  // Where the host cannot launch kernels fast enough, that is well under 100%.
  const double unhindered = predicted.gpu_utilization.value_or(1) *
                            rate_of(predicted, Stage::gpu).value_or(Range{}).mid /
                            predicted.samples_per_s.mid;
  return gpu_utilization >= nearly * std::min(unhindered, 1.0);
}

Explanation blame(std::vector<Explanation> found, const Candidate& predicted,
                  const ObservedRun& run, bool workers_known) {
  const auto rank = [&](const Explanation& e) {
    // A run far below the GPU's range says more about a pipeline that was expected to limit it, or
    // that runs on the GPU, than about the model.
    const bool suspect_pipeline =
        is_on_gpu(predicted.placement) || (workers_known && predicted.bottleneck == Stage::cpu);
    const bool doubtful =
        suspect_pipeline && e.change.stage == Stage::gpu && e.change.factor < 1 && e.surprise > 1;
    return std::tuple(doubtful, e.surprise, e.change.stage);
  };
  std::ranges::sort(found, {}, rank);
  const Explanation& best = found.front();
  for (const Explanation& other : std::span(found).subspan(1)) {
    const bool as_likely =
        !std::get<bool>(rank(other)) && other.surprise < best.surprise + nearly_as_likely;
    if (as_likely || (other.change.stage == Stage::cpu &&
                      loader_could_be_that_slow(best, predicted, workers_known))) {
      ask_between(best.change.stage, other.change.stage, predicted, run, workers_known);
    }
  }
  return best;
}

std::vector<StageChange> alone_or_shared(const Explanation& alone,
                                         const std::optional<SharedExplanation>& shared,
                                         const Candidate& predicted, const ObservedRun& run) {
  if (!shared || alone.surprise <= 1 || shared->surprise + nearly_as_likely > alone.surprise) {
    return {alone.change};
  }
  const Stage stage = alone.change.stage;
  const Stage partner = shared->changes.front().stage;
  if (could_limit(partner, predicted, run) && !is_measured(stage, predicted) &&
      !is_measured(partner, predicted)) {
    ask_between(stage, partner, predicted, run, true);
  }
  return shared->changes;
}

bool could_limit(Stage stage, const Candidate& predicted, const ObservedRun& run) {
  if (run.limit) {
    return stage == *run.limit;
  }
  return !run.gpu_utilization ||
         keeps_gpus_busy(stage) == were_gpus_busy(predicted, *run.gpu_utilization);
}

} // namespace advisor
