#pragma once

// What the user knows of the input pipeline, and what real runs showed of it.

#include "advisor/base/json.hpp"

namespace advisor {

// CPU time a sample, as the user knows it. Without a CPU it holds for every vCPU.
struct KnownCpuTime {
  std::string cpu;
  double ms = 0;
};

// A stage's real speed over its predicted one, from a run that the user observed.
struct Observed {
  std::string where; // the CPU or the storage tier
  double factor = 1;
};

// A run with helpers, whose rate the input pipeline limited.
struct RemoteRun {
  std::string instance;
  int nodes = 1;
  int workers = 0; // a node
  std::string helper;
  int helpers = 1;
  double samples_per_s = 0;
};

// How the last observed run was set up.
struct LastRun {
  std::string instance;
  int nodes = 1;
  int workers = 0;     // a node
  std::string storage; // empty where it had none
};

struct Corrections {
  std::optional<Observed> cpu; // it holds for every CPU
  int cpu_workers = 1;         // a node, in that run
  std::vector<Observed> fetch;
  std::vector<Observed> offloaded; // the host's part, each where PLACEMENT:CPU
  std::vector<RemoteRun> remote;
  std::optional<LastRun> last_run;
};

// Null if no run was observed there.
const Observed* observed_on(const std::vector<Observed>& observed, std::string_view where);

// Of a run with this GPU placement; `where` is its CPU.
std::optional<Observed> observed_with(const Corrections& corrections, std::string_view placement);

// Forgets what real runs showed about the input pipeline's CPU time.
void forget_cpu_runs(Corrections& corrections);

Observed read_observed(const JsonView& json);
Json to_json(const Observed& observed);
Corrections read_corrections(const JsonView& json);
Json to_json(const Corrections& corrections);

} // namespace advisor
