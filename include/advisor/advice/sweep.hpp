#pragma once

#include "advisor/search/machine.hpp"

namespace advisor {

enum class Swept : std::uint8_t { vcpus, workers, nodes, storage, placement };
constexpr auto spellings(Swept /*tag*/) {
  return std::to_array<std::string_view>({"vcpus", "workers", "nodes", "storage", "placement"});
}

struct Sweep {
  Swept over = Swept::vcpus;
  std::vector<Candidate> rows;
  // Where more stops paying: the first within 2% of the lowest bill or, without prices, of the best
  // rate. Of tiers, the very best. Of nodes, the last that still makes good use of them. Unset if
  // none fits.
  std::optional<std::size_t> best;
};

// The machine with one thing varied. A catalog machine's vCPUs vary over the shapes that its cloud
// sells with the same GPUs. Throws an InputError if the job or machine has no such thing to vary.
Sweep sweep_machine(const Job& job, const MachineRequest& request, Swept over);

} // namespace advisor
