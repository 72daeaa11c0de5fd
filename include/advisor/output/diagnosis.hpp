#pragma once

#include "advisor/advice/diagnosis.hpp"
#include "advisor/base/json.hpp"

namespace advisor {

std::string diagnosis_text(const Diagnosis& diagnosis);
Json to_json(const Diagnosis& diagnosis);

} // namespace advisor
