#pragma once

// Helpers preprocess beside the nodes' own workers, and ship the loader's tensors to them.

#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/perf/input/input.hpp"

namespace advisor {

// The most that are started where workers mostly wait for their reads.
inline constexpr int waiting_workers_per_vcpu = 8;

// `own` is the job's pipeline on the nodes' CPUs.
Remote remote_of(const PipelineCost& own, const std::vector<RemoteRun>& runs,
                 const Catalog& catalog, const Calibration& calibration);

// On each helper. `wait_s` is how long one blocks on storage for a sample.
int helper_workers(const Input& input, const Configuration& config, double wait_s);

// What the helpers could send to one node, were it able to take it all. `z` is the scenario.
WorkerRate offered_rate(const Input& input, const Configuration& config, double wait_s, double z);

// The same, of their network links.
double sendable_per_s(const Input& input, const Configuration& config);

// The most that a node gains from one such helper, in the middle scenario and on any storage.
double most_gained_per_s(const Input& input, const Training& training, const Instance& helper);

// One node's samples a second, and what the links alone would allow.
struct HelpedRate {
  WorkerRate cpu;
  double links_per_s = unlimited;
};

// `own` is the rate of the node's own workers, which lose the CPU time that receiving takes.
HelpedRate helped_rate(const Input& input, const Configuration& config, const WorkerRate& own,
                       const WorkerRate& offered, double cpu_factor);

// What helpers must offer a node to lift it from `own_per_s` to `wanted_per_s`, or as near as its
// link and its CPUs let it come.
double offer_needed_per_s(const Input& input, const Instance& instance, double own_per_s,
                          double wanted_per_s);

} // namespace advisor
