#pragma once

// The user's command, as each node must run it for all GPUs to train one model.

#include "deployment.hpp"

namespace advisor {

// Shell words that a node expands to the first node's address, and to its own place among them.
struct Rendezvous {
  std::string_view first_node;
  std::string_view node_rank;
};

inline constexpr int rendezvous_port = 29500;

// Its Python program is put under torchrun, and torchrun and `accelerate launch` are told of the
// other nodes. Any other command stays as it is, with the variables that those read. Throws an
// InputError if it is not clear what trains, or that would use other GPUs than the plan's.
std::string launching(Deployment& job, const Rendezvous& rendezvous);

} // namespace advisor
