#pragma once

#include <cstdint>

// Runs a kernel on the simulated GPU's clock, or idles if its name is null. Returns the clock, in
// ns.
extern "C" std::uint64_t fake_gpu_run(const char* kernel, double microseconds);
