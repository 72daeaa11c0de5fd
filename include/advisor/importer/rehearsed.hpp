#pragma once

#include "advisor/importer/importer.hpp"
#include "advisor/workload/rehearsed_job.hpp"

namespace advisor {

// From the report of helpers/advisor_helper/rehearsal.
RehearsedJob import_rehearsal(const JsonView& report, const ImportOptions& options);

// The script's data, where no other was named. `samples` is their count.
void use_rehearsed_data(const RehearsedJob& job, std::optional<std::int64_t> samples,
                        Profile& profile);

// Once the data's size is final: turns a count of steps into epochs.
void settle_rehearsed_length(const RehearsedLength& length, Profile& profile);

} // namespace advisor
