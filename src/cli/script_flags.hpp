#pragma once

#include "advisor/importer/rehearsed.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {

// What rehearsing the training command adds to the flags. Without one, it changes nothing.
class RehearsedScript {
public:
  // Takes the command out of `flags` unless it is to be traced on a GPU.
  explicit RehearsedScript(WorkloadFlags& flags);

  [[nodiscard]] bool gives_model() const { return command_.has_value(); }

  // Runs it, prints what it showed, and fills in what the flags do not say. `samples` is the flag.
  void rehearse(const WorkloadFlags& flags, std::optional<std::int64_t> samples,
                double time_limit_s, Profile& profile);

  // Once the data has been read.
  void settle(const WorkloadFlags& flags, Profile& profile) const;

  // Adds what it ran with, if it was rehearsed.
  void describe_in(std::optional<JobSource>& source) const;

private:
  Text command_;
  bool is_traced_too_ = false;
  std::optional<RehearsedJob> job_;
  std::vector<Finding> findings_;
};

} // namespace advisor::cli
