#pragma once

// What the user has measured, or can, on a GPU.

#include "advisor/catalog/catalog.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"
#include "model_flags.hpp"

namespace advisor::cli {

struct EvidenceFlags {
  Texts gpu_rates;
  Text trace;
  Text train_command;
  bool rehearse = false;
  bool unprotected = false;
  Texts hosts;
  Text trace_gpu;
  Text trace_batch;
  Text trace_precision;
  Texts measured_with;
};

FlagGroup describe(EvidenceFlags& flags);

// Forgets what the profile measured of another model, or refuses to where it is saved `in_place`;
// then reads --trace.
void read_evidence(const EvidenceFlags& flags, const Catalog& catalog, bool in_place,
                   Profile& profile);

// Once any command has been traced. The flags fill in what the trace does not show, and a new
// trace fills in what the flags do not say.
void settle_trace(const EvidenceFlags& flags, const ModelFlags& model, const Catalog& catalog,
                  Profile& profile);

// Once a probe of the loader may have set the job's unit. Adds each --gpu-rate, and records what
// every new measurement was made with.
void settle_evidence(const EvidenceFlags& flags, const Catalog& catalog, Profile& profile);

} // namespace advisor::cli
