#pragma once

// What was seen of a run, as findings.

#include "verdict.hpp"

namespace advisor {

std::optional<double> mean_utilization(const RunFacts& run);

std::vector<Finding> evidence_of(const RunFacts& run, const Verdict& verdict);

// What does not limit the run but could cost money, and what weakens the evidence.
std::vector<Finding> side_findings(const RunFacts& run, const Verdict& verdict,
                                   const Catalog& catalog);

} // namespace advisor
