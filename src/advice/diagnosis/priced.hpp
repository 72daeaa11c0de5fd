#pragma once

// What the calibrated job would cost in other ways, against what it costs today.

#include "advisor/advice/diagnosis.hpp"

namespace advisor {

enum class OtherGpus : bool { left_out, searched };

// Gives each free fix that sets the workers its predicted figures, and adds other storage and
// other machines.
void add_priced_fixes(const Job& job, const MachineRequest& machine, const Candidate& today,
                      OtherGpus others, std::vector<Fix>& fixes);

} // namespace advisor
