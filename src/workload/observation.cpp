#include "advisor/workload/observation.hpp"

#include "advisor/workload/profile.hpp"

namespace advisor {
namespace {

Recipe with_step(Recipe recipe, const StepSettings& step) {
  recipe.batch_size = step.batch;
  recipe.precision = step.precision;
  recipe.layout = step.layout;
  return recipe;
}

// A profile holds the one model that they are of, so its digest is not saved: that leaves a later
// release free to work it out in another way.
Observation with_saved_circumstances(Observation observation, const JsonView& json,
                                     Circumstances job) {
  if (const auto settings = json.optional("settings", read_step_settings)) {
    job.recipe = with_step(job.recipe, *settings);
  }
  if (const auto recipe = json.find("recipe")) {
    job.recipe = read_recipe(*recipe, {.batch_size = job.recipe.batch_size});
  }
  observation.circumstances = as_shown(observation, job);
  observation.was_saved = true;
  return observation;
}

} // namespace

void replace_observation(Observations& observations, Observation observation) {
  std::erase_if(observations, [&](const Observation& earlier) {
    // A rate under another recipe is still the best evidence on that one.
    const bool other_rate = shows<GpuRate>(earlier) && earlier.circumstances &&
                            observation.circumstances &&
                            earlier.circumstances->recipe != observation.circumstances->recipe;
    return earlier.seen.index() == observation.seen.index() &&
           earlier.machine == observation.machine && !other_rate;
  });
  observations.push_back(std::move(observation));
}

Circumstances as_shown(const Observation& observation, Circumstances job) {
  if (const auto* trace = std::get_if<TraceSummary>(&observation.seen)) {
    job.recipe.batch_size = trace->batch ? trace->batch : job.recipe.batch_size;
    job.recipe.precision = precision_shown(*trace, job.recipe.precision);
    job.recipe.layout = trace->layout;
  } else if (const auto* probe = std::get_if<GpuProbe>(&observation.seen)) {
    job.recipe = with_step({}, probe->settings); // it ran each operator by itself
  }
  return job;
}

bool is_same_training(const Recipe& one, Recipe other) {
  other.batch_size = one.batch_size;
  other.global_batch = one.global_batch;
  other.accumulation = one.accumulation;
  other.precision = one.precision;
  other.layout = one.layout;
  return one == other;
}

Observations read_observations(const JsonView& profile, const Circumstances& job) {
  Observations all = profile.list("gpu_rates", [&](const JsonView& json) {
    return with_saved_circumstances({json["gpu"].text(), GpuRate{json["samples_per_s"].positive()}},
                                    json, job);
  });
  if (const auto json = profile.find("trace")) {
    all.push_back(with_saved_circumstances({"", read_trace_summary(*json)}, *json, job));
  }
  if (const auto json = profile.find("gpu_probe")) {
    all.push_back(with_saved_circumstances({"", read_gpu_probe(*json)}, *json, job));
  }
  if (const auto corrections = profile.find("corrections")) {
    for (const JsonView& json : corrections->list("sync", [](JsonView item) { return item; })) {
      const Observed observed = read_observed(json);
      all.push_back(
          with_saved_circumstances({observed.where, ExchangeSpeed{observed.factor}}, json, job));
    }
  }
  return all;
}

Json observation_json(const Observation& observation) {
  if (const auto* probe = std::get_if<GpuProbe>(&observation.seen)) {
    return to_json(*probe);
  }
  Json json;
  if (const auto* rate = std::get_if<GpuRate>(&observation.seen)) {
    json = Json::object({{"gpu", observation.machine}, {"samples_per_s", rate->samples_per_s}});
  } else if (const auto* speed = std::get_if<ExchangeSpeed>(&observation.seen)) {
    json = to_json(Observed{observation.machine, speed->factor});
  } else {
    json = to_json(std::get<TraceSummary>(observation.seen));
  }
  const auto& circumstances = observation.circumstances;
  return json.set("recipe", circumstances ? to_json(circumstances->recipe) : Json());
}

} // namespace advisor
