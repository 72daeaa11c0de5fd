#pragma once

#include "scratch.hpp"

namespace advisor::sandboxing {

// Zero if the kernel lacks Landlock.
int landlock_version();

// With these the kernel itself stands behind our own answers. Each binds this process and its
// children for good, and does nothing where the kernel lacks it.
void forbid_writes_outside(const Scratch& scratch);
void forbid_reaching_other_processes();

} // namespace advisor::sandboxing
