#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"
#include "loader_flags.hpp"

namespace advisor::cli {

struct WorkloadFlags {
  Text profile;
  Text model;
  Text input_size;
  Text batch_size;
  Text global_batch;
  Text precision;
  Text layout;
  Texts data;
  Text dataset;
  Text samples;
  Text epochs;
  LoaderFlags loader;
  Texts gpu_rates;
  Text cpu_ms;
  Text time_limit;
};

FlagGroup describe(WorkloadFlags& flags);

enum class ModelIs : unsigned char { required, optional };

// The saved profile, if any, under the other flags. Probes last, once every flag has passed, and
// prints the probes' warnings.
Profile build_profile(const WorkloadFlags& flags, const Catalog& catalog, ModelIs need);

} // namespace advisor::cli
