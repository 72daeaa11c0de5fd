#include "advisor/catalog/lookup.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "advisor/catalog/custom_shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace advisor {
namespace {

// Only case is forgiven: Azure's eastus2 and AWS's us-east-2 or GCP's us-east2 are not one another.
std::string resolve_among(const std::set<std::string>& known, std::string_view typed,
                          std::string_view what, const std::optional<Finding>& remedy) {
  const std::string wanted = lower(trim(typed));
  for (const std::string& name : known) {
    if (lower(name) == wanted || lower(name) == "standard_" + wanted) {
      return name;
    }
  }
  throw_unknown(what, typed, {known.begin(), known.end()}, remedy);
}

// Drivers say "NVIDIA A10G", "Tesla T4" and "NVIDIA GeForce RTX 3090".
std::string without_brand(std::string_view name) {
  std::string folded = fold(name);
  for (const std::string_view brand : {"nvidia", "tesla", "geforce"}) {
    folded.erase(0, folded.starts_with(brand) ? brand.size() : 0);
  }
  return folded;
}

} // namespace

std::vector<std::string> resolve_gpus(const Catalog& catalog, std::string_view name) {
  const std::string wanted = without_brand(name);
  std::set<std::string> ids;
  std::vector<std::string> known;
  const auto consider = [&](const std::string& spelling, const std::string& id) {
    known.push_back(spelling);
    if (fold(spelling) == wanted) {
      ids.insert(id);
    }
  };
  for (const Gpu& gpu : catalog.gpus) {
    consider(gpu.id, gpu.id);
    for (const std::string& alias : gpu.aliases) {
      consider(alias, gpu.id);
    }
  }
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      if (!instance.gpu.empty()) {
        consider(instance.gpu, instance.gpu);
      }
    }
  }
  if (ids.empty()) {
    throw_unknown("GPU", name, known, Finding{"see-gpus"});
  }
  return {ids.begin(), ids.end()};
}

const Gpu& resolve_gpu(const Catalog& catalog, std::string_view name) {
  const auto ids = resolve_gpus(catalog, name);
  if (ids.size() > 1) {
    throw InputError({"ambiguous-gpu", {{"name", name}, {"ids", ids}}, "gpu"});
  }
  const Gpu* gpu = find_gpu(catalog, ids.front());
  if (gpu == nullptr) {
    throw InputError({"gpu-without-specifications", {{"gpu", ids.front()}}, "gpu"});
  }
  return *gpu;
}

const Gpu* match_device(const Catalog& catalog, std::string_view name, double memory_gib) {
  const std::string whole = without_brand(name);
  std::string spaced = lower(name);
  std::ranges::replace(spaced, '-', ' ');
  const std::vector<std::string> words = split(spaced, ' ');
  if (std::ranges::count(words, "mig") > 0) { // a slice has its card's name, and not its speed
    return nullptr;
  }
  const bool pcie = whole.find("pcie") != std::string::npos;
  const Gpu* best = nullptr;
  std::tuple<bool, double, bool> best_rank;
  for (const Gpu& gpu : catalog.gpus) {
    const auto is_whole = [&](const std::string& spelling) { return fold(spelling) == whole; };
    const bool exact = is_whole(gpu.id) || std::ranges::any_of(gpu.aliases, is_whole);
    // Boards of one chip have many names. Cards whose ids start alike share no chip.
    const bool same_chip =
        gpu.id.ends_with("gb") && std::ranges::count(words, gpu.id.substr(0, gpu.id.find('-'))) > 0;
    const bool size_named = whole.find(gpu.id.substr(gpu.id.rfind('-') + 1)) != std::string::npos;
    const double size_gap =
        memory_gib > 0 ? std::abs(std::log(gpu.memory_gib / memory_gib)) : (size_named ? 0 : 1);
    const std::tuple rank(!exact, size_gap, pcie != (gpu.id.find("pcie") != std::string::npos));
    if ((exact || same_chip) && (best == nullptr || rank < best_rank)) {
      best = &gpu;
      best_rank = rank;
    }
  }
  return best;
}

const HostCpu& resolve_cpu(const Catalog& catalog, std::string_view name) {
  std::vector<std::string> known;
  for (const HostCpu& cpu : catalog.cpus) {
    if (fold(cpu.name) == fold(name)) {
      return cpu;
    }
    known.push_back(cpu.name);
  }
  throw_unknown("CPU", name, known);
}

std::string resolve_cloud(const Catalog& catalog, std::string_view name) {
  std::set<std::string> known;
  for (const Cloud& cloud : catalog.clouds) {
    known.insert(cloud.name);
  }
  return resolve_among(known, name, "cloud", {});
}

std::string resolve_region(const Catalog& catalog, std::string_view name) {
  std::set<std::string> known;
  for (const Cloud& cloud : catalog.clouds) {
    const auto regions = regions_of(cloud);
    known.insert(regions.begin(), regions.end());
  }
  return resolve_among(known, name, "region", Finding{"see-regions"});
}

std::string resolve_tier(const Catalog& catalog, std::string_view name) {
  std::set<std::string> known = {ram_tier().name};
  for (const Cloud& cloud : catalog.clouds) {
    for (const StorageTier& tier : cloud.storage) {
      known.insert(tier.name);
    }
  }
  return resolve_among(known, name, "storage tier", Finding{"see-tiers"});
}

std::string resolve_instance(const Catalog& catalog, std::string_view name) {
  std::set<std::string> known;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      known.insert(instance.name);
      known.insert(instance.machine_type);
    }
    for (const ShapeRule& rule : cloud.shape_rules) {
      known.insert(series_of(rule));
    }
  }
  return resolve_among(known, name, "instance", Finding{"see-machines"});
}

bool is_named_by(const Instance& instance, const std::string& name_or_pattern) {
  const std::string& wanted = name_or_pattern;
  if (!is_pattern(wanted)) {
    return wanted == instance.name || wanted == instance.machine_type || wanted == instance.series;
  }
  return wanted == instance.name || matches_pattern(wanted, instance.name) ||
         matches_pattern(wanted, instance.machine_type) ||
         matches_pattern("standard_" + wanted, instance.name) ||
         (!instance.series.empty() && matches_pattern(wanted, instance.series));
}

std::string resolve_instances(const Catalog& catalog, std::string_view name) {
  std::string pattern(trim(name));
  if (!is_pattern(pattern)) {
    return resolve_instance(catalog, name);
  }
  const auto is_series = [&](const ShapeRule& rule) {
    return matches_pattern(pattern, series_of(rule));
  };
  const auto is_named = [&](const Instance& instance) { return is_named_by(instance, pattern); };
  if (std::ranges::none_of(catalog.clouds, [&](const Cloud& cloud) {
        return std::ranges::any_of(cloud.instances, is_named) ||
               std::ranges::any_of(cloud.shape_rules, is_series);
      })) {
    throw InputError({"pattern-matches-nothing", {{"pattern", pattern}}, "instance"});
  }
  return pattern;
}

} // namespace advisor
