#pragma once

// The CUDA module, loaded at run time in a process of its own: whatever a driver does there, the
// other probes' results survive.

#include "advisor/base/clock.hpp"
#include "advisor/probe/gpu_request.hpp"
#include "advisor/workload/gpu_probe.hpp"

#include <string>
#include <vector>

namespace advisor {

// Whether there is a driver to try.
bool may_have_gpu();

// Empty, with the reason in `why_not`, if no GPU could be used. `python`'s CUDA libraries may
// serve.
std::optional<GpuProbe> probe_gpu(const GpuRequest& request, const std::string& python,
                                  const Progress& progress, std::string& why_not);

// One thing that advisor can use.
struct Need {
  std::string name;
  bool present = false;
  std::string detail; // its version; or what its absence costs, and the remedy
};

Json to_json(const Need& need);

// Python and its packages, our CUDA libraries, the GPU and NVIDIA's libraries.
std::vector<Need> examine_machine(const std::string& python);

} // namespace advisor
