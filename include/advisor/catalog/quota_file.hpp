#pragma once

// Reads what the quota commands of AWS, Google Cloud and Azure print.

#include "advisor/base/finding.hpp"
#include "advisor/catalog/quota.hpp"

namespace advisor {

inline constexpr std::size_t max_quota_bytes = 16U << 20U;

// As JSON or YAML, or as Azure's table. Azure's rows name no region, and get none here. Throws an
// InputError that names `origin`.
std::vector<QuotaLimit> parse_quotas(std::string_view text, const std::string& origin);

// Adds one file's rows to those of the others. A row that lacks its region takes the one in the
// file's name, else the only one of `likely_regions` that its cloud has, else the cloud's default.
// Throws an InputError where two rows disagree.
std::vector<Finding> add_quotas(std::vector<QuotaLimit>& all, std::vector<QuotaLimit> rows,
                                const Catalog& catalog, const std::string& file,
                                const std::vector<std::string>& likely_regions);

} // namespace advisor
