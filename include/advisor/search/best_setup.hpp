#pragma once

#include "advisor/search/machine.hpp"
#include "advisor/search/order.hpp"

namespace advisor {

// The best of what the request leaves open. Throws as `predict_machine` does.
Setup best_setup(const Job& job, const MachineRequest& request, const Target& target);

} // namespace advisor
