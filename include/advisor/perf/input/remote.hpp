#pragma once

// Helpers preprocess beside the nodes' own workers, and ship the loader's tensors to them.

#include "advisor/catalog/configuration.hpp"
#include "advisor/perf/input/cpu_stage.hpp"

namespace advisor {

// The most that are started where workers mostly wait for their reads.
inline constexpr int waiting_workers_per_vcpu = 8;

struct Job;

// What a node really gains from the rate that its helpers offer: `gain` of it at first, levelling
// off at `ceiling_per_s`. Without recorded runs, all of it.
struct RemoteCurve {
  double gain = 1;
  double ceiling_per_s = unlimited;
  double offered_up_to_per_s = 0; // in those runs
};

struct Remote {
  PipelineCost helping;   // a helper's work on a sample, sending included
  PipelineCost receiving; // a node's
  RemoteCurve curve;
};

// `own` is the job's pipeline on the nodes' CPUs.
Remote remote_of(const Job& job, const PipelineCost& own);

// On each helper. `wait_s` is how long one blocks on storage for a sample.
int helper_workers(const Job& job, const Configuration& config, double wait_s);

// What the helpers could send to one node, were it able to take it all. `z` is the scenario.
WorkerRate offered_rate(const Job& job, const Configuration& config, double wait_s, double z);

// The same, of their network links.
double sendable_per_s(const Job& job, const Configuration& config);

// The most that a node gains from one such helper, in the middle scenario and on any storage.
double most_gained_per_s(const Job& job, const Instance& helper);

// One node's samples a second, and what the links alone would allow.
struct HelpedRate {
  WorkerRate cpu;
  double links_per_s = unlimited;
};

// `own` is the rate of the node's own workers, which lose the CPU time that receiving takes.
HelpedRate helped_rate(const Job& job, const Configuration& config, const WorkerRate& own,
                       const WorkerRate& offered, double cpu_factor);

// What helpers must offer a node to lift it from `own_per_s` to `wanted_per_s`, or as near as its
// link and its CPUs let it come.
double offer_needed_per_s(const Job& job, const Instance& instance, double own_per_s,
                          double wanted_per_s);

} // namespace advisor
