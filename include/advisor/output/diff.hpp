#pragma once

#include "advisor/output/saved_plan.hpp"

namespace advisor {

std::string diff_text(const PlanDiff& diff);
Json to_json(const PlanDiff& diff);

} // namespace advisor
