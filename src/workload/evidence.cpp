#include "advisor/workload/evidence.hpp"

namespace advisor {
namespace {

// Of a probe, only the operators' times are the model's.
bool depends_on_the_model(const Observation& observation) {
  const auto* probe = std::get_if<GpuProbe>(&observation.seen);
  return probe == nullptr || !probe->operators.empty();
}

} // namespace

Circumstances circumstances_of(const Profile& profile) {
  const int input_size = input_size_of(profile);
  Recipe recipe = profile.recipe;
  recipe.batch_size = batch_per_gpu_of(profile);
  recipe.global_batch.reset(); // a rate is that of one GPU's steps
  recipe.accumulation = 1;
  return {profile.model ? digest_of(rescaled(*profile.model, input_size)) : 0, input_size, recipe};
}

void settle_circumstances(Profile& profile, const std::vector<Setting>& differences) {
  for (Observation& observation : profile.observations) {
    if (!observation.circumstances) {
      observation.circumstances = circumstances_of(profile);
      observation.circumstances->recipe =
          with_settings(observation.circumstances->recipe, differences);
    }
    observation.circumstances = as_shown(observation, *observation.circumstances);
  }
}

std::optional<Recipe> recipe_given_with(const Observations& observations) {
  std::optional<Recipe> made;
  for (const Observation& observation : observations) {
    if (!observation.was_saved && observation.circumstances &&
        (shows<GpuRate>(observation) || (!made && shows<TraceSummary>(observation)))) {
      made = observation.circumstances->recipe;
    }
  }
  return made;
}

std::vector<std::string> measured_with(const std::optional<Recipe>& given_with,
                                       const Recipe& changed) {
  const auto settings = given_with ? changes_between(changed, *given_with) : std::vector<Setting>();
  if (settings.empty()) {
    return {};
  }
  return {"measured-with=" + join(as_assignments(settings), ",")};
}

std::vector<Finding> forget_other_models(Profile& profile, bool must_stay) {
  if (profile.observations.empty()) {
    return {};
  }
  const Circumstances job = circumstances_of(profile);
  bool exchanges = false;
  bool steps = false;
  Observations kept;
  for (Observation observation : profile.observations) {
    auto& made = observation.circumstances;
    if (made && made->model == 0 && job.model != 0) { // it is taken to be of the first one named
      made = {job.model, job.input_size, made->recipe};
    }
    // A stand-in's operators say nothing of what another way of training would take.
    const bool carries = !made || !depends_on_the_model(observation) ||
                         (made->model == job.model && made->input_size == job.input_size &&
                          (job.model != 0 || is_same_training(made->recipe, job.recipe)));
    if (!carries) {
      (shows<ExchangeSpeed>(observation) ? exchanges : steps) = true;
    }
    if (auto* probe = std::get_if<GpuProbe>(&observation.seen); probe != nullptr && !carries) {
      probe->operators.clear();
    }
    if (carries || shows<GpuProbe>(observation)) {
      kept.push_back(std::move(observation));
    }
  }
  if (must_stay && (exchanges || steps)) {
    throw InputError(Finding{"saving-loses-measurements"});
  }
  if (steps && !profile.model) {
    throw InputError(Finding{"measurement-needs-model"});
  }
  profile.observations = std::move(kept);
  std::vector<Finding> findings;
  if (exchanges) {
    findings.push_back({"exchange-of-another-model", {}, "profile"});
  }
  if (steps) {
    findings.push_back({"measurement-of-another-model", {}, "profile"});
  }
  return findings;
}

void adopt_settings(const TraceSummary& trace, StatedSettings stated, Profile& profile) {
  Recipe& recipe = profile.recipe;
  recipe.batch_size = !stated.batch_size && trace.batch ? trace.batch : recipe.batch_size;
  recipe.precision = stated.precision ? recipe.precision : precision_shown(trace, recipe.precision);
  recipe.layout = stated.layout ? recipe.layout : trace.layout;
  const bool resizable = !profile.model || (profile.model->input == InputKind::image &&
                                            !profile.model->fixed_input_size);
  if (!stated.input_size && resizable && trace.image_side && trace.image_side <= max_input_size) {
    profile.input_size = trace.image_side;
  }
}

} // namespace advisor
