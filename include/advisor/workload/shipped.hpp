#pragma once

// The descriptions under profiles/. An unknown name throws an InputError with suggestions.

#include "advisor/workload/dataset_summary.hpp"
#include "advisor/workload/loader.hpp"
#include "advisor/workload/model.hpp"

#include <filesystem>
#include <string_view>
#include <vector>

namespace advisor {

ModelDescription shipped_model(const std::filesystem::path& profiles, std::string_view name);
DatasetSummary shipped_dataset(const std::filesystem::path& profiles, std::string_view name);

std::vector<ModelDescription> shipped_models(const std::filesystem::path& profiles);
std::vector<DatasetSummary> shipped_datasets(const std::filesystem::path& profiles);
std::vector<LoaderDescription> shipped_loaders(const std::filesystem::path& profiles);

} // namespace advisor
