#pragma once

// --train-config. A trainer's files fill in the flags that were not given, so those that were win.

#include "advisor/importer/trainers.hpp"
#include "advisor/probe/profiler.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {

class TrainerFiles {
public:
  // Reads them, if any were named.
  explicit TrainerFiles(WorkloadFlags typed);

  [[nodiscard]] const WorkloadFlags& flags() const { return flags_; }

  // The saved profile, less what the files replace but no flag can unset.
  [[nodiscard]] Profile over(Profile saved) const;

  // Once the data has been probed with `request`. Without files, it carries over the warnings of
  // those that `saved` was made from, which new data would have cleared.
  void settle(const Profile& saved, const ProbeRequest& request, Profile& profile) const;

  // Adds what the files say without the flags.
  void describe_in(std::optional<JobSource>& source) const;

private:
  WorkloadFlags flags_;
  std::optional<TrainerJob> job_;
  RowsFrom rows_from_ = RowsFrom::elsewhere;
};

} // namespace advisor::cli
