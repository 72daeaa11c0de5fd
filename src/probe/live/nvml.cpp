#include "nvml.hpp"

#include "advisor/base/units.hpp"

#include <dlfcn.h>

namespace advisor::live {
namespace {

// These follow NVML's reference manual. A function's suffix fixes the layout of what it fills in.
constexpr int nvml_success = 0;
constexpr unsigned long long slowed_by_heat_or_supply = 0x08 | 0x20 | 0x40 | 0x80;

struct NvmlUtilization {
  unsigned gpu_percent;
  unsigned memory_percent;
};

struct NvmlMemory {
  unsigned long long total_bytes;
  unsigned long long free_bytes;
  unsigned long long used_bytes;
};

struct NvmlProcess {
  unsigned pid;
  unsigned long long used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

} // namespace

// An older driver lacks some, and then they fail like any that a GPU does not support.
template <class... Arguments> class NvmlCall {
public:
  NvmlCall(void* library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (function_ == nullptr) {
        function_ = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
      }
    }
  }

  int operator()(Arguments... arguments) const {
    constexpr int function_not_found = 13;
    return function_ != nullptr ? function_(arguments...) : function_not_found;
  }

private:
  int (*function_)(Arguments...) = nullptr;
};

struct GpuWatcher::Library {
  void* file;
  NvmlCall<> start{file, {"nvmlInit_v2"}};
  NvmlCall<> stop{file, {"nvmlShutdown"}};
  NvmlCall<unsigned*> count{file, {"nvmlDeviceGetCount_v2"}};
  NvmlCall<unsigned, void**> handle{file, {"nvmlDeviceGetHandleByIndex_v2"}};
  NvmlCall<void*, char*, unsigned> name{file, {"nvmlDeviceGetName"}};
  NvmlCall<void*, void*> utilization{file, {"nvmlDeviceGetUtilizationRates"}};
  NvmlCall<void*, void*> memory{file, {"nvmlDeviceGetMemoryInfo"}};
  NvmlCall<void*, unsigned*, void*> processes{
      file, {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"}};
  NvmlCall<void*, unsigned long long*> clock_reasons{
      file,
      {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}};
};

GpuWatcher::GpuWatcher() {
  void* file = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (file == nullptr) {
    return;
  }
  library_ = std::make_unique<Library>(Library{file});
  if (const int code = library_->start(); code != nvml_success) {
    const auto words = reinterpret_cast<const char* (*)(int)>(::dlsym(file, "nvmlErrorString"));
    failure_ = words != nullptr ? words(code) : std::to_string(code);
    library_.reset();
    return;
  }
  unsigned count = 0;
  library_->count(&count);
  for (unsigned index = 0; index < count; ++index) {
    // A scheduler may hide the GPUs of other jobs.
    if (void* handle = nullptr; library_->handle(index, &handle) == nvml_success) {
      std::array<char, 128> name{};
      library_->name(handle, name.data(), name.size() - 1);
      devices_.push_back({handle, {std::to_string(index), name.data()}});
    }
  }
}

GpuWatcher::~GpuWatcher() {
  if (library_) {
    library_->stop();
  }
}

void GpuWatcher::read_utilization() {
  for (Device& device : devices_) {
    if (NvmlUtilization now{}; library_->utilization(device.handle, &now) == nvml_success) {
      device.series.utilization.push_back(std::min(now.gpu_percent / 100.0, 1.0));
    }
  }
}

void GpuWatcher::read_details() {
  for (Device& device : devices_) {
    GpuSeries& series = device.series;
    if (NvmlMemory now{}; library_->memory(device.handle, &now) == nvml_success) {
      series.memory_gib = static_cast<double>(now.total_bytes) / gib;
      series.memory_used_gib =
          std::max(series.memory_used_gib.value_or(0), static_cast<double>(now.used_bytes) / gib);
    }
    std::vector<NvmlProcess> processes(1024);
    if (auto count = static_cast<unsigned>(processes.size());
        library_->processes(device.handle, &count, processes.data()) == nvml_success) {
      processes.resize(std::min<std::size_t>(count, processes.size()));
      for (const NvmlProcess& process : processes) {
        device.pids.insert(static_cast<int>(process.pid));
      }
    }
    if (unsigned long long reasons = 0;
        library_->clock_reasons(device.handle, &reasons) == nvml_success) {
      ++device.clock_readings;
      device.slowed_readings += static_cast<int>((reasons & slowed_by_heat_or_supply) != 0);
    }
  }
}

std::set<int> GpuWatcher::pids() const {
  std::set<int> all;
  for (const Device& device : devices_) {
    all.insert(device.pids.begin(), device.pids.end());
  }
  return all;
}

void GpuWatcher::report(const std::set<int>& job_pids, JobActivity& job) const {
  const auto is_the_jobs = [&](int pid) { return job_pids.contains(pid); };
  const bool pids_tell = std::ranges::any_of(pids(), is_the_jobs);
  if (!pids_tell && job.host && job.host->uses_gpu == false) {
    job.findings.push_back(with_severity(Finding{"no-gpu-open"}, Severity::note));
    return;
  }
  if (devices_.empty()) {
    job.findings.push_back({"gpu-not-seen", {{"cause", failure_}}});
    return;
  }
  // In a container the driver gives the host's pids, or none.
  if (!pids_tell) {
    job.findings.push_back(Finding{"gpu-owner-unknown"});
  }
  std::vector<GpuSeries> used;
  for (const Device& device : devices_) {
    if (pids_tell && std::ranges::none_of(device.pids, is_the_jobs)) {
      job.unused_gpus += static_cast<int>(device.pids.empty());
      continue;
    }
    used.push_back(device.series);
    if (pids_tell && !std::ranges::all_of(device.pids, is_the_jobs)) {
      job.findings.push_back({"gpu-shared", {{"gpu", device.series.id}}});
    }
    if (4 * device.slowed_readings > device.clock_readings) {
      job.findings.push_back({"gpu-slowed",
                              {{"gpu", device.series.id},
                               {"share", 1.0 * device.slowed_readings / device.clock_readings}}});
    }
  }
  add_working_gpus(used, Tails::kept, job);
}

} // namespace advisor::live
