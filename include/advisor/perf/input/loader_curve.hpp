#pragma once

#include "advisor/perf/input/pipeline_cost.hpp"

namespace advisor {

// Splits a measured sweep into what carries over to other machines: CPU time in the workers and in
// the main process, time spent waiting, and how that grows with the worker count.
// `second_thread_gain` is that of the machine that was measured, and `speed` its speed.
PipelineCost fit_loader_curve(const LoaderProbe& probe, double second_thread_gain, double speed);

// A virtual machine can hide that its vCPUs share cores. This gives the probed machine's CPU with
// the slowdown that was seen when all of them were busy, or unchanged if they never were.
HostCpu with_measured_sharing(HostCpu cpu, const LoaderProbe& probe);

} // namespace advisor
