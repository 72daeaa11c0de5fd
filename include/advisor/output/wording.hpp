#pragma once

#include "advisor/base/finding.hpp"

namespace advisor {

std::string sentence_of(const Finding& finding);
std::vector<std::string> sentences_of(const std::vector<Finding>& findings);

} // namespace advisor
