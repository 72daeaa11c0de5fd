#pragma once

// How each seller's Kubernetes labels and taints the plan's machines.

#include "deployment.hpp"

namespace advisor {

inline constexpr const char* job_label = "advisor/job";

// As the maker's device plugin names it.
const char* gpu_resource(const Deployment& job);

// A pod's nodeSelector, affinity and tolerations, for these types of machine, the best first.
Json placement_on(const Deployment& job, NodeRole role, const std::vector<std::string>& types);

// Throws an Unmet if the seller has no nodes to offer.
void note_node_labels(Deployment& job);

} // namespace advisor
