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
  Text trace_gpu;
  Text trace_batch;
  Text trace_precision;
};

FlagGroup describe(EvidenceFlags& flags);

// Forgets what `saved` measured, if the job has since become another, or refuses to where the
// profile is saved `in_place`; then reads --trace.
void read_evidence(const EvidenceFlags& flags, const Catalog& catalog, const Profile& saved,
                   bool in_place, Profile& profile);

// Once any command has been traced. The flags fill in what the trace does not show, and a new
// trace fills in what the flags do not say. Then the rates are taken as those of that job.
void settle_evidence(const EvidenceFlags& flags, const ModelFlags& model, const Catalog& catalog,
                     Profile& profile);

// Turns each --gpu-rate into the job's unit, which a probe of the loader may have set.
void settle_rates(const EvidenceFlags& flags, const Catalog& catalog, Profile& profile);

} // namespace advisor::cli
