#pragma once

// A job that is already running, or the log of one.

#include "advisor/base/clock.hpp"
#include "advisor/workload/activity.hpp"

#include <filesystem>

namespace advisor {

// Throws an InputError unless the process can be watched.
void check_watchable(int pid);

// Reads /proc, the cgroup files and NVML, and never signals or traces anything. It ends early if
// the job does, and throws a Failure if that leaves too little to go by.
JobActivity watch_job(int pid, double seconds, const Progress& progress);

// Of `nvidia-smi --query-gpu ... --format=csv` or `nvidia-smi dmon`. `fields` name the columns of a
// log without a header. Throws an InputError that names `origin`.
JobActivity parse_gpu_log(std::string_view text, const std::vector<std::string>& fields,
                          std::string_view origin);
JobActivity read_gpu_log(const std::filesystem::path& path, const std::vector<std::string>& fields);

} // namespace advisor
