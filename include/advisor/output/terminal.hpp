#pragma once

// Plain text for a terminal, at most 100 columns wide.

#include "advisor/advice/calibrate.hpp"
#include "advisor/advice/plan.hpp"
#include "advisor/advice/sweep.hpp"
#include "advisor/workload/rehearsed_job.hpp"

#include <string>

namespace advisor {

// How a plan was asked for, so that its answer can spell out the commands that follow from it.
struct Asking {
  std::vector<std::string> settings;      // each key=value, or a switch's key
  std::string saved_as;                   // the file that holds it as JSON, if any
  std::string export_target = "skypilot"; // one that takes its recommendation
};

struct ShortAnswer {
  std::string text;                        // at most 20 lines
  std::vector<std::string> grave_left_out; // warnings that must be shown beside it
};
ShortAnswer short_answer(const Plan& plan, const Asking& asking = {});

// The whole answer. With the settings that it was `asked` with, each saving gets the command that
// repeats it.
std::string plan_text(const Plan& plan, const std::vector<std::string>& asked = {});
std::string prediction_text(const Candidate& predicted, const Profile& workload);
std::string prediction_details(const Candidate& predicted); // what that leaves out
std::string misfit_phrase(const Candidate& candidate);      // empty if it fits
std::string calibration_text(const Calibrated& result);
std::string profile_text(const Profile& profile);
std::string rehearsal_text(const RehearsedJob& job, const std::optional<LoaderProbe>& loader);

std::string sweep_text(const Sweep& sweep, const Profile& workload);

} // namespace advisor
