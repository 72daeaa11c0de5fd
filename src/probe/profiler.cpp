#include "advisor/probe/profiler.hpp"

#include "advisor/probe/cpu_probe.hpp"
#include "advisor/probe/storage_probe.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>

namespace advisor {
namespace {

// When each step must end, as shares of the time limit. One that ends early leaves more to the
// next.
constexpr double counting_ends = 0.5;
constexpr double checking_ends = 0.6;
constexpr double storage_share = 0.1;
constexpr double probing_ends = 0.95;

constexpr int max_probed_size = 8192;

void add_warnings(const CpuProbe& probe, const DatasetSummary& dataset,
                  std::vector<std::string>& warnings) {
  if (!dataset.skipped.empty()) {
    warnings.push_back(fmt::format(
        "skipped {} file(s), such as {} ({}). `advisor profile` lists them.", dataset.skipped_count,
        dataset.skipped.front().path, dataset.skipped.front().reason));
  }
  if (probe.stopped_by == "time-limit") {
    warnings.push_back(
        fmt::format("the time limit ended the CPU probe after {} image(s), within {:.0f}%; "
                    "the ranges allow for it.",
                    probe.samples_timed, 100 * probe.relative_error));
  }
}

} // namespace

void profile_data(const ProbeRequest& request, Profile& profile) {
  const double limit_s = request.time_limit_s;
  const double end = wall_seconds() + probing_ends * limit_s;
  if (input_size_of(profile) > max_probed_size) {
    throw InputError(fmt::format("--input-size {} is too large for an image; the most is {}.",
                                 input_size_of(profile), max_probed_size));
  }
  const LocalMachine machine = this_machine();
  // oneTBB sees the affinity mask but not a CPU quota.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(thread_counts(machine).back()));
  Dataset dataset =
      open_dataset(request.data, {after_seconds(counting_ends * limit_s),
                                  after_seconds(checking_ends * limit_s), request.progress});
  use_dataset(profile, dataset.summary);
  profile.warnings = dataset.warnings;

  std::string why_not;
  profile.storage_probe =
      probe_storage(dataset, storage_share * limit_s, request.progress, why_not);
  if (!profile.storage_probe) {
    profile.warnings.push_back(fmt::format(
        "this storage was not measured: {}. Only `predict --local` needs it.", why_not));
  }
  const CpuProbe probe = probe_cpu(dataset, machine,
                                   {.output_size = input_size_of(profile),
                                    .time_limit_s = std::max(end - wall_seconds(), 0.0),
                                    .progress = request.progress});
  add_warnings(probe, dataset.summary, profile.warnings);
  profile.cpu_probe = probe;
  profile.dataset = dataset.summary; // less what did not decode
}

} // namespace advisor
