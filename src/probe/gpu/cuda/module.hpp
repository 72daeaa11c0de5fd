#pragma once

// All that the program sees of the CUDA module. Both come from one build, so C++ types may cross.

#include "advisor/probe/gpu_probe.hpp"

#include <functional>

namespace advisor::cuda {

struct Module {
  // Calls `publish` after each probe. Throws a std::exception if no GPU can be used.
  void (*probe)(const GpuRequest& request, const std::function<void(const GpuProbe&)>& publish);
  std::vector<Need> (*examine)();
};

inline constexpr const char* module_symbol = "advisor_cuda_module_1";

} // namespace advisor::cuda
