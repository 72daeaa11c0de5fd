#include "advisor/workload/unit.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace advisor {
namespace {

bool takes(const Profile& profile, InputKind input) {
  return profile.model ? profile.model->input == input
                       : input == InputKind::text && text_of(profile) != nullptr;
}

// Whether it is only another word for one of the model's samples.
bool names_a_sample(const Profile& profile, const std::string& unit) {
  return unit == "samples" || (unit == "images" && !takes(profile, InputKind::text)) ||
         (unit == "sequences" && !takes(profile, InputKind::image));
}

} // namespace

std::string canonical_unit(std::string_view typed) {
  static const std::map<std::string, std::string> plurals = {
      {"token", "tokens"},    {"tok", "tokens"},      {"toks", "tokens"},
      {"image", "images"},    {"img", "images"},      {"imgs", "images"},
      {"sample", "samples"},  {"example", "samples"}, {"examples", "samples"},
      {"seq", "sequences"},   {"seqs", "sequences"},  {"sequence", "sequences"},
      {"step", "steps"},      {"it", "steps"},        {"its", "steps"},
      {"iter", "steps"},      {"iters", "steps"},     {"iteration", "steps"},
      {"iterations", "steps"}};
  const std::string unit = lower(trim(typed));
  const auto known = plurals.find(unit);
  return known != plurals.end() ? known->second : unit;
}

void check_unit(const Profile& profile) {
  const std::string& unit = profile.unit;
  // Without a model, every figure is the user's own and in that unit.
  if (unit.empty() || profile.loader_probe ||
      (!profile.model && !profile.dataset &&
       first_seen<TraceSummary>(profile.observations) == nullptr) ||
      names_a_sample(profile, unit) || (unit == "tokens" && takes(profile, InputKind::text))) {
    return;
  }
  throw InputError(
      {"uncounted-unit", {{"unit", unit}, {"text", takes(profile, InputKind::text)}}, "unit"});
}

void change_unit(Profile saved, Profile& profile) {
  check_unit(profile);
  if (unit_of(saved) == unit_of(profile)) {
    return;
  }
  saved.model = profile.model;
  saved.input_size = profile.input_size;
  saved.dataset = profile.dataset;
  const double factor = units_per_sample(profile) / units_per_sample(saved);
  for (Observation& observation : profile.observations) {
    if (auto* rate = std::get_if<GpuRate>(&observation.seen)) {
      rate->samples_per_s *= factor;
    }
  }
  if (profile.samples && profile.samples == saved.samples) {
    profile.samples = std::llround(std::clamp(factor * static_cast<double>(*profile.samples), 1.0,
                                              static_cast<double>(max_samples)));
  }
}

double in_job_units(const TypedRate& rate, const Profile& profile, std::string_view flag,
                    std::optional<double> samples_per_step) {
  const std::string unit = canonical_unit(rate.unit);
  if (unit.empty() || unit == unit_of(profile)) {
    return rate.per_s;
  }
  // Of a unit that is only the user's word, nothing says how many make a sample.
  const bool knows_samples =
      profile.model || profile.loader_probe || names_a_sample(profile, unit_of(profile));
  const std::optional<double> samples_each = !knows_samples                  ? std::nullopt
                                             : names_a_sample(profile, unit) ? std::optional(1.0)
                                             : unit == "steps"               ? samples_per_step
                                             : unit == "tokens" && takes(profile, InputKind::text)
                                                 ? std::optional(1 / tokens_per_sample(profile))
                                                 : std::nullopt;
  if (!samples_each) {
    throw InputError({"unconvertible-rate",
                      {{"input", flag},
                       {"counted", unit_of(profile)},
                       {"unit", unit},
                       {"steps", unit == "steps"}},
                      std::string(flag)});
  }
  return rate.per_s * *samples_each * units_per_sample(profile);
}

} // namespace advisor
