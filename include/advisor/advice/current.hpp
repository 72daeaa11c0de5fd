#pragma once

#include "advisor/search/machine.hpp"
#include "advisor/search/request.hpp"

namespace advisor {

// What the user runs today. It is taken to be beside the data, or else in a region that was asked
// for; and what is left open to be as it was in the calibrated run, if that was on this machine.
Candidate predict_current(const Job& job, MachineRequest machine, bool nodes_given,
                          const Filters& filters);

} // namespace advisor
