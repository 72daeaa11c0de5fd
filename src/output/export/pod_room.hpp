#pragma once

// What Kubernetes leaves of a node for one pod, and what that does to the job.

#include "deployment.hpp"

namespace advisor {

struct PodRoom {
  double millicpus = 0;
  double memory_mib = 0;
};

// Allocatable on a machine of the plan's cloud, less an allowance for daemon pods.
PodRoom pod_room(const Deployment& job, const std::string& instance, double vcpus, double ram_gib);

// The data that is staged to each node, with room for its file system.
double staged_gib(const Deployment& job);

// The ephemeral storage that a training pod asks for: that data, the weights and the checkpoints.
// Refuses if the kubelet cannot give that much of a local disk.
double pod_disk_gib(const Deployment& job);

// The least root disk of which the kubelet gives a pod that much.
double node_disk_gib(const Deployment& job);

// The job's, without the system's share.
double pod_memory_gib(const Deployment& job);

// Accounts for the rate with only that much, and refuses if the job's memory does not fit.
void confine_to(Deployment& job, PodRoom room);

} // namespace advisor
