#pragma once

#include "advisor/base/sandbox.hpp"

namespace advisor::sandboxing {

// These two change this process's environment.
void turn_off_trackers();
void point_at_gateway(const SandboxOptions& options, int port);

// /etc/hosts, with this machine's name on the loopback alone.
std::string hosts_with_own_name();

} // namespace advisor::sandboxing
