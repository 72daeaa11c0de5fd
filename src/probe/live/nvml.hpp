#pragma once

// The GPUs, through the library that comes with NVIDIA's driver. It is loaded at run time.

#include "gpu_series.hpp"

#include <memory>
#include <set>

namespace advisor::live {

class GpuWatcher {
public:
  GpuWatcher();
  GpuWatcher(const GpuWatcher&) = delete;
  GpuWatcher& operator=(const GpuWatcher&) = delete;
  GpuWatcher(GpuWatcher&&) = delete;
  GpuWatcher& operator=(GpuWatcher&&) = delete;
  ~GpuWatcher();

  void read_utilization();
  void read_details(); // processes, memory and clocks

  // That run on any GPU, as the host numbers them.
  [[nodiscard]] std::set<int> pids() const;

  // Adds the GPUs of the job's processes, or else why none can be shown. `job` has its host.
  void report(const std::set<int>& job_pids, JobActivity& job) const;

private:
  struct Library;
  struct Device {
    void* handle = nullptr;
    GpuSeries series;
    std::set<int> pids;
    int clock_readings = 0;
    int slowed_readings = 0;
  };

  std::unique_ptr<Library> library_; // null unless it started
  std::string failure_;              // of a library that is there
  std::vector<Device> devices_;
};

} // namespace advisor::live
