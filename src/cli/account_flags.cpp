#include "account_flags.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/catalog/quota_file.hpp"
#include "advisor/output/wording.hpp"
#include "console.hpp"

#include <fmt/core.h>

namespace advisor::cli {

FlagGroup describe(AccountFlags& flags) {
  return {
      "What you can get",
      {{"--quota", "FILE", "What the quota command of AWS, GCP or Azure prints", &flags.quotas},
       {"--slurm", "FILE", "What scontrol show nodes, show partitions, or sinfo prints",
        &flags.slurm},
       {"--slurm-gpu", "NAME=ID", "The GPU of one of its types or partitions", &flags.slurm_gpus},
       {"--slurm-cpus-per-gpu", "N", "The site's limit; default: a GPU's share of its node",
        &flags.slurm_cpus_per_gpu}}};
}

std::vector<QuotaLimit> load_quotas(const AccountFlags& flags, const Catalog& catalog,
                                    const std::vector<std::string>& likely_regions) {
  std::vector<QuotaLimit> all;
  for (const std::string& file : flags.quotas) {
    for (const Finding& warning :
         add_quotas(all, parse_quotas(read_text(file, max_quota_bytes), file), catalog, file,
                    likely_regions)) {
      print_warning(sentence_of(warning));
    }
  }
  return all;
}

std::optional<Cluster> load_cluster(const AccountFlags& flags, const Catalog& catalog) {
  if (flags.slurm.empty()) {
    if (!flags.slurm_gpus.empty() || flags.slurm_cpus_per_gpu) {
      throw InputError(
          "--slurm-gpu and --slurm-cpus-per-gpu describe --slurm FILE. Give that too.");
    }
    return std::nullopt;
  }
  SlurmRules rules;
  for (const std::string& item : items_of(flags.slurm_gpus, "--slurm-gpu")) {
    const std::vector<std::string> parts = split(item, '=');
    if (parts.size() != 2) {
      throw InputError(
          fmt::format("--slurm-gpu: '{}' is not NAME=ID. Write it like tesla=v100-pcie-32gb.",
                      item),
          "slurm-gpu");
    }
    rules.gpus[fold(parts[0])] = resolve_gpu(catalog, parts[1]).id;
  }
  if (flags.slurm_cpus_per_gpu) {
    rules.max_cpus_per_gpu =
        static_cast<int>(parse_count(*flags.slurm_cpus_per_gpu, "--slurm-cpus-per-gpu", 1, 4096));
  }
  SlurmSite site;
  for (const std::string& file : flags.slurm) {
    add_slurm_listing(site, read_text(file, max_slurm_bytes), file);
  }
  return cluster_of(site, rules, catalog);
}

} // namespace advisor::cli
