#include "gravity.hpp"

#include "advisor/output/wording.hpp"

#include <algorithm>
#include <array>

namespace advisor {
namespace {

constexpr auto stopping_codes = std::to_array<std::string_view>(
    {"unavailable", "unpriced", "memory-tight", "memory-unknown", "loader-memory-growing",
     "slurm-time-cut", "quota-unlisted", "global-batch-untried", "old-gpu", "amd-gpu", "arm-host",
     "marketplace-host", "needs-gpu-pipeline", "needs-gpu-video", "command-failed",
     "rehearsal-cut-short", "rehearsal-one-process"});

constexpr auto minor_codes = std::to_array<std::string_view>(
    {"allow-unused", "spot-life-unused", "location-unused", "storage-not-measured",
     "gpu-not-probed", "placement-rejected", "sweep-timed-out", "cpu-probe-timed-out",
     "trainer-data-at-limit", "trainer-gpus", "slurm-slices"});

// A warning that is not listed is grave, so a new one is never left out.
Gravity gravity_of(const Finding& finding, const Profile& workload) {
  if (finding.severity == Severity::note) {
    return Gravity::note;
  }
  if (finding.severity == Severity::error || std::ranges::count(stopping_codes, finding.code) > 0) {
    return Gravity::stops;
  }
  // Text nearly always keeps up with the GPU, and images often do not.
  const bool takes_text = workload.model && workload.model->input == InputKind::text;
  return std::ranges::count(minor_codes, finding.code) > 0 ||
                 (finding.code == "no-data" && takes_text)
             ? Gravity::minor
             : Gravity::misleads;
}

} // namespace

std::vector<GradedWarning> graded_warnings(const Plan& plan) {
  std::vector<Finding> findings = plan.warnings;
  if (plan.slurm && plan.slurm->candidate) {
    const std::vector<Finding>& own = plan.slurm->candidate->warnings;
    findings.insert(findings.begin(), own.begin(), own.end());
  }
  std::vector<GradedWarning> graded;
  for (const Finding& finding : findings) {
    if (std::string text = sentence_of(finding);
        std::ranges::count(graded, text, &GradedWarning::text) == 0) {
      graded.push_back({std::move(text), gravity_of(finding, plan.workload)});
    }
  }
  std::ranges::stable_sort(graded, std::greater(), &GradedWarning::gravity);
  return graded;
}

} // namespace advisor
