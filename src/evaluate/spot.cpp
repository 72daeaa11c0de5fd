#include "advisor/evaluate/spot.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double longest_default_gap_hours = 1;
// In lives of a machine. Past the first, fewer than one attempt in a hundred reaches a checkpoint.
// The second keeps the figures of such a job finite.
constexpr double hopeless_lives = 4.6;
constexpr double most_lives = 20;

// A run from one restart to the next checkpoint.
struct Attempt {
  double saves = 1; // in the whole job
  double restart_hours = 0;
  double stretch_hours = 0; // with its checkpoint
  bool restages = false;
};

Attempt attempt_of(const Schedule& schedule, const Configuration& config,
                   const Prediction& prediction) {
  const JobHours& hours = prediction.hours;
  const double running = hours.training + hours.cold_start;
  if (running == 0) { // the job's length is not known
    return {.restart_hours = schedule.startup_hours};
  }
  const auto& every_s = schedule.checkpoint_every_s;
  const double saves =
      std::ceil(every_s ? running * seconds_per_hour / *every_s
                        : std::max(schedule.epochs, running / longest_default_gap_hours));
  // A new machine starts up and, unless the data is on shared storage, stages its copy again.
  const bool restages = config.storage.tier != nullptr && !is_shared(*config.storage.tier);
  return {saves, hours.startup + (restages ? hours.staging : 0),
          (running + hours.validation) / saves + prediction.checkpoint_hours, restages};
}

} // namespace

SpotLife spot_life(const Schedule& schedule, const Offer& offer) {
  if (schedule.spot_life_s) {
    return {*schedule.spot_life_s / seconds_per_hour, {}, SpotLife::From::user};
  }
  if (offer.most_interrupted) {
    return {hours_per_month / -std::log1p(-*offer.most_interrupted), schedule.spot_life_spread,
            SpotLife::From::cloud};
  }
  return {schedule.usual_spot_life_hours, schedule.spot_life_spread};
}

Interrupted interrupted(const Schedule& schedule, const Configuration& config,
                        Prediction prediction, double life_hours) {
  JobHours& hours = prediction.hours;
  Usage& usage = prediction.usage;
  const double running = hours.training + hours.cold_start;
  if (running == 0) { // the job's length is not known
    return {prediction};
  }
  const auto [saves, restart, stretch, restages] = attempt_of(schedule, config, prediction);
  hours.checkpoints = saves * prediction.checkpoint_hours;
  const double losses_an_hour = config.nodes / life_hours;
  const auto lives = [&](double span) { return std::min(losses_an_hour * span, most_lives); };
  // Young's and Daly's expected time, in which a restart can itself be interrupted.
  const double interruptions =
      std::expm1(lives(restart)) + saves * std::exp(lives(restart)) * std::expm1(lives(stretch));
  const double uninterrupted = restart + saves * stretch;
  hours.interruptions = std::max(0.0, interruptions / losses_an_hour - uninterrupted);
  usage.hours = uninterrupted + hours.interruptions + (restages ? 0 : hours.staging);
  const double copies = restages ? 1 + interruptions / config.nodes : 1;
  usage.staging_reads *= copies;
  usage.staged_gib *= copies;
  return {prediction, interruptions, running / saves};
}

bool never_ends(const Schedule& schedule, const Configuration& config,
                const Prediction& prediction) {
  if (config.market != Market::spot || config.offer == nullptr) {
    return false;
  }
  const Attempt attempt = attempt_of(schedule, config, prediction);
  return config.nodes * (attempt.restart_hours + attempt.stretch_hours) >
         hopeless_lives * spot_life(schedule, *config.offer).hours;
}

LeastInterrupted least_interrupted(const Schedule& schedule, const Configuration& config,
                                   const Prediction& bound, double z) {
  const JobHours& hours = bound.hours;
  const double running = hours.training + hours.cold_start;
  if (running == 0) {
    return {0, never_ends(schedule, config, bound)};
  }
  // A longer job can have shorter stretches, as their number is whole, but none shorter than this.
  const auto& every_s = schedule.checkpoint_every_s;
  const double gap = every_s ? *every_s / seconds_per_hour : longest_default_gap_hours;
  const double between_saves = running * gap / (running + gap);
  const double stretch =
      every_s ? between_saves : std::min(between_saves, running / std::ceil(schedule.epochs));
  const SpotLife life = spot_life(schedule, *config.offer);
  const double losses_an_hour = config.nodes / (life.hours * factor_at(life.spread, z));
  const double stretch_lives = std::min(losses_an_hour * stretch, hopeless_lives);
  const double slowdown = std::exp(std::min(losses_an_hour * hours.startup, hopeless_lives)) *
                          std::expm1(stretch_lives) / stretch_lives;
  return {(running + hours.validation + hours.checkpoints) * (slowdown - 1),
          losses_an_hour * (hours.startup + stretch) > hopeless_lives};
}

} // namespace advisor
