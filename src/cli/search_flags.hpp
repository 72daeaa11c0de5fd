#pragma once

#include "advisor/search/request.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"

namespace advisor::cli {

inline constexpr int max_nodes = 1024;

struct TargetFlags {
  Text deadline;
  Text throughput;
  Text budget;
  Text minimize;
  Text confidence;
};

// The filters that `catalog list` takes too.
struct MachineFilterFlags {
  Texts clouds;
  Texts regions;
  Texts gpus;
  Texts instances;
};

struct SearchFlags {
  Texts storage;
  Texts allow;
  Text market;
  Text max_nodes;
  Text max_gpus;
  Text max_global_batch;
  Text top;
  bool exhaustive = false;
};

FlagGroup describe(TargetFlags& flags);
FlagGroup describe(MachineFilterFlags& flags);
FlagGroup describe(SearchFlags& flags);

// Both add any custom shape that is named to the catalog.
Filters parse_filters(const MachineFilterFlags& flags, Catalog& catalog);
SearchRequest parse_request(const TargetFlags& target, const MachineFilterFlags& machines,
                            const SearchFlags& search, Catalog& catalog);

// With a --throughput that was typed in another unit turned into the job's.
SearchRequest with_unit_of(const Profile& profile, const TargetFlags& flags, SearchRequest request);

} // namespace advisor::cli
