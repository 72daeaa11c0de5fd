#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

// A process's own group and each one above it, under cgroup v2 and v1: any can hold the limit.
// `root` holds proc/ and sys/, and `process` is a pid or "self".
std::vector<std::filesystem::path> cgroup_folders(const std::filesystem::path& root,
                                                  const std::string& controller,
                                                  const std::string& process = "self");

// That this one group sets; empty where it sets none.
std::optional<double> cpu_quota_in(const std::filesystem::path& folder);    // in CPUs
std::optional<double> memory_limit_in(const std::filesystem::path& folder); // in bytes

} // namespace advisor
