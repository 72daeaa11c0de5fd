#pragma once

#include "advisor/advice/diff.hpp"

#include <filesystem>
#include <string>

namespace advisor {

// Both throw an InputError that names the field. Loading drops the folders of absolute paths.
SavedPlan read_plan(const JsonView& json, std::string name);
SavedPlan load_plan(const std::filesystem::path& path);

} // namespace advisor
