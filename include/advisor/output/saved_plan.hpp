#pragma once

#include "advisor/search/plan.hpp"

#include <filesystem>
#include <map>
#include <string>

namespace advisor {

// A plan as its file holds it: of the workload, only its length, unit, location and dataset.
struct SavedPlan {
  std::string name; // of the file, without its folder and ending
  Plan plan;
  std::string model; // empty where none was named
  std::string job;   // in words
  std::string workload_digest;
  std::map<std::string, std::string> workload; // each setting, as JSON
  std::map<std::string, std::string> request;  // the same for the target and the filters
};

// Both throw an InputError that names the field. Loading drops the folders of absolute paths.
SavedPlan read_plan(const JsonView& json, std::string name);
SavedPlan load_plan(const std::filesystem::path& path);

} // namespace advisor
