#pragma once

#include "deployment.hpp"

namespace advisor {

// Accounts for the rate when the nodes get only this much RDMA, or none.
void slow_network(Deployment& job, const Instance& planned, std::optional<double> rdma_gbps,
                  std::string_view why);

} // namespace advisor
