#pragma once

// What this user can get: their quotas, and a cluster that they have already.

#include "advisor/catalog/quota.hpp"
#include "advisor/catalog/slurm.hpp"
#include "command.hpp"

namespace advisor::cli {

struct AccountFlags {
  Texts quotas;
  Texts slurm;
  Texts slurm_gpus;
  Text slurm_cpus_per_gpu;
};

FlagGroup describe(AccountFlags& flags);

// `likely_regions` settles the region of a listing that names none.
std::vector<QuotaLimit> load_quotas(const AccountFlags& flags, const Catalog& catalog,
                                    const std::vector<std::string>& likely_regions);

// Empty without --slurm.
std::optional<Cluster> load_cluster(const AccountFlags& flags, const Catalog& catalog);

} // namespace advisor::cli
