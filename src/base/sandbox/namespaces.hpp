#pragma once

#include "setup.hpp"

namespace advisor::sandboxing {

// Gives this process mounts and IPC of its own, and under Reach::hub a network. Its next child is
// the first of a new process table. Throws a Failure, as do the others.
void enter_namespaces(Namespaces kind, Reach reach);

// In that first child: /proc, and the loopback.
void furnish_namespaces(Reach reach);

// The first kind that works, tried in a copy of this process.
void find_namespaces(Reach reach, Means& means);

// For good, and for its children: no mounting, no raw devices, no sudo.
void give_up_privileges();

} // namespace advisor::sandboxing
