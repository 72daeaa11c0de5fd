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

// Forgets what `saved` measured, if the job has since become another; then reads --trace.
void read_evidence(const EvidenceFlags& flags, const Catalog& catalog, const Profile& saved,
                   Profile& profile);

// Once any command has been traced. The flags fill in what the trace does not show, and a new
// trace fills in what the flags do not say. Then the rates are taken as those of that job.
void settle_evidence(const EvidenceFlags& flags, const ModelFlags& model, const Catalog& catalog,
                     Profile& profile);

} // namespace advisor::cli
