#pragma once

#include "advisor/advice/plan.hpp"
#include "advisor/catalog/slurm.hpp"

namespace advisor {

// The request that meets the target in the fewest of the site's billing units, or the shortest
// time. The data is taken to be on the cluster, and a budget does not apply.
SlurmAnswer ask_cluster(Profile profile, Catalog catalog, const Calibration& calibration,
                        const Cluster& cluster, const SearchRequest& renting);

} // namespace advisor
