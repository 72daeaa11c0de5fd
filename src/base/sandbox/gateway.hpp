#pragma once

// The command's one way out under Reach::hub: a server on its loopback, which is both its
// HF_ENDPOINT and its proxy.

#include "setup.hpp"

namespace advisor::sandboxing {

// Listens in this process's network, hands the socket to the gateway, and returns its port.
int open_gateway(const Descriptor& channel);

// In a process of its own in the host's network, until that is killed.
void serve_gateway(const Setup& setup, const Descriptor& channel);

} // namespace advisor::sandboxing
