#pragma once

// From what people type to the catalog's own names. A name that matches nothing throws an
// InputError with suggestions.

#include "advisor/catalog/catalog.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// Every GPU id that the name can mean: "a100" means four. Includes GPUs that we cannot model.
std::vector<std::string> resolve_gpus(const Catalog& catalog, std::string_view name);

// Refuses a name that means several.
const Gpu& resolve_gpu(const Catalog& catalog, std::string_view name);

// The GPU that a driver calls `name`, such as "Tesla V100-DGXS-32GB". Its memory, if not zero,
// settles what the name leaves open. Null for one that the catalog lacks.
const Gpu* match_device(const Catalog& catalog, std::string_view name, double memory_gib);

const HostCpu& resolve_cpu(const Catalog& catalog, std::string_view name);
std::string resolve_cloud(const Catalog& catalog, std::string_view name);
std::string resolve_region(const Catalog& catalog, std::string_view name);
std::string resolve_tier(const Catalog& catalog, std::string_view name);
std::string resolve_instance(const Catalog& catalog, std::string_view name);

// The same, but a pattern such as g5.* comes back as it is if it matches a machine.
std::string resolve_instances(const Catalog& catalog, std::string_view name);
bool is_named_by(const Instance& instance, const std::string& name_or_pattern);

} // namespace advisor
