#pragma once

#include "advisor/workload/model.hpp"

namespace advisor {

int blocks_in(const ModelDescription& model);
int experts_in(const ModelDescription& model); // of one layer; zero for a dense model

// Why the model cannot be trained so on any machine; empty if it can.
std::optional<Finding> why_unsuited(const ModelDescription& model, const Recipe& recipe);

} // namespace advisor
