#pragma once

// A command, as each node must run it for all GPUs to train one model.

#include "deployment.hpp"

namespace advisor {

// Shell words that a node expands to the first node's address, and to its own place among them.
struct Rendezvous {
  std::string_view first_node;
  std::string_view node_rank;
  std::string_view port = "29500";
};

// Its Python program is put under torchrun, and a launcher or a known trainer is told of the other
// nodes. Any other command stays as it is, with the variables that those read. Throws an InputError
// if it is not clear what trains, or the user's command would use other GPUs than the plan's.
std::string launching(Deployment& job, const std::string& command, const Rendezvous& rendezvous);

} // namespace advisor
