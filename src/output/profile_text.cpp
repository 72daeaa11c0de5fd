#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

std::string dataset_lines(const DatasetSummary& dataset) {
  constexpr std::size_t skips_shown = 20;
  std::string found =
      fmt::format("{}, {} a sample", dataset.format, format_bytes(bytes_per_sample(dataset)));
  if (dataset.mean_pixels) {
    found += fmt::format(", {:.3g} megapixels on average", *dataset.mean_pixels / 1e6);
  }
  if (dataset.samples_found) {
    found += fmt::format("; {} samples are at hand",
                         format_number(static_cast<double>(*dataset.samples_found)));
  }
  std::string lines = labelled("Data", found);
  for (std::size_t i = 0; i < dataset.skipped.size() && i < skips_shown; ++i) {
    lines += labelled(i == 0 ? "Skipped" : "",
                      dataset.skipped[i].path + ": " + dataset.skipped[i].reason);
  }
  if (dataset.skipped.size() > skips_shown) {
    lines += labelled("", fmt::format("and {} more; see the profile",
                                      dataset.skipped_count - std::int64_t{skips_shown}));
  }
  return lines;
}

std::string cpu_lines(const CpuProbe& probe) {
  std::vector<std::string> stages;
  stages.reserve(native_stages.size());
  for (const NativeStage stage : native_stages) {
    stages.push_back(fmt::format("{} {:.2f}", name_of(stage), probe.stage_ms[stage]));
  }
  std::vector<std::string> rates;
  rates.reserve(probe.scaling.size());
  for (const ThreadRate& rate : probe.scaling) {
    rates.push_back(fmt::format("{}/s on {}{}", format_number(rate.samples_per_s), rate.threads,
                                rate.throttled ? " (throttled)" : ""));
  }
  return labelled("Native CPU",
                  fmt::format("{:.2f} ms a sample, within {:.1f}% after {} timings on {}: {}",
                              total_ms(probe.stage_ms), 100 * probe.relative_error,
                              probe.samples_timed, probe.cpu_model, join(stages, ", "))) +
         labelled("Threads", join(rates, ", "));
}

std::string storage_lines(const StorageProbe& probe) {
  std::vector<std::string> rates;
  rates.reserve(probe.small_reads.size() + 1);
  for (const ReaderRate& rate : probe.small_reads) {
    rates.push_back(fmt::format("{} files/s with {} reader{}", format_number(rate.reads_per_s),
                                rate.readers, rate.readers == 1 ? "" : "s"));
  }
  if (probe.sequential_mib_s) {
    rates.push_back(format_number(*probe.sequential_mib_s) + " MiB/s in sequence");
  }
  return labelled("Storage", fmt::format("cold ({}): {}", probe.method, join(rates, ", ")));
}

} // namespace

std::string profile_text(const Profile& profile) {
  return labelled("Job", job_phrase(profile)) +
         (profile.dataset ? dataset_lines(*profile.dataset) : "") +
         (profile.cpu_probe ? cpu_lines(*profile.cpu_probe) : "") +
         (profile.storage_probe ? storage_lines(*profile.storage_probe) : "");
}

} // namespace advisor
