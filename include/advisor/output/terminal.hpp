#pragma once

// Plain text for a terminal, at most 100 columns wide.

#include "advisor/advice/calibrate.hpp"
#include "advisor/advice/plan.hpp"
#include "advisor/advice/sweep.hpp"

#include <string>

namespace advisor {

std::string plan_text(const Plan& plan);
std::string prediction_text(const Candidate& predicted, const Profile& workload);
std::string calibration_text(const Calibrated& result);
std::string profile_text(const Profile& profile);

std::string sweep_text(const Sweep& sweep, const Profile& workload);

} // namespace advisor
