#pragma once

#include "advisor/perf/pipeline_cost.hpp"

namespace advisor {

// Splits a measured sweep into what carries over to other machines: CPU time in the workers and in
// the main process, time spent waiting, and how that grows with the worker count.
// `second_thread_gain` is that of the machine that was measured, and `speed` its speed.
PipelineCost fit_loader_curve(const LoaderProbe& probe, double second_thread_gain, double speed);

} // namespace advisor
