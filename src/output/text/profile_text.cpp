#include "advisor/base/plural.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

std::string model_line(const ModelDescription& model) {
  return labelled("Model", fmt::format("{} million parameters and {} GMACs a sample; {}",
                                       format_number(model.parameters / 1e6),
                                       format_number(forward_macs(model) / 1e9), model.source));
}

std::string token_lines(const TextSummary& text, std::int64_t rows) {
  const Range tokens = tokens_in(text, rows);
  const std::string range =
      tokens.low < tokens.high
          ? fmt::format(" ({} to {})", format_number(tokens.low), format_number(tokens.high))
          : "";
  const std::string basis = text.from_bytes          ? "estimated from the bytes of"
                            : text.tokenizer.empty() ? "counted in"
                                                     : "counted by " + text.tokenizer + " in";
  const std::vector<double>& parts = text.lengths.parts;
  return labelled("Tokens", fmt::format("{}{}, {} {}; the layout is {}", format_number(tokens.mid),
                                        range, basis, plural(text.rows_read, "row"), text.layout)) +
         labelled("Lengths", fmt::format("mean {}, median {}, at most {}",
                                         format_number(mean_length(text.lengths)),
                                         format_number(parts[parts.size() / 2]),
                                         format_number(text.lengths.longest)));
}

std::string media_line(const MediaSummary& media, double seconds) {
  const bool is_video = media.kind == SampleKind::video;
  return labelled(
      is_video ? "Video" : "Audio",
      fmt::format(
          "{} seconds{} ({}); mean {} s, at most {} s; mostly {}, {}", format_number(seconds),
          media.seconds_error > 0 ? fmt::format(" within {:.1f}%", 100 * media.seconds_error) : "",
          format_hours(seconds / seconds_per_hour), format_number(media.mean_seconds),
          format_number(media.longest_seconds), media.codec,
          is_video ? fmt::format("{:.3g} megapixels at {:.3g} frames/s", media.frame_pixels / 1e6,
                                 media.rate_hz)
                   : fmt::format("at {:.0f} Hz", media.rate_hz)));
}

std::string clip_phrase(const MediaWork& work) {
  const std::string stages =
      work.frames_kept > 0
          ? fmt::format("seek and decode {:.2f} ({:.0f} frames, to keep {:.0f}), to RGB {:.2f}",
                        work.decode_ms, work.frames_decoded, work.frames_kept, work.convert_ms)
          : fmt::format("decode {:.2f}, resample {:.2f}, spectrogram {:.2f}", work.decode_ms,
                        work.convert_ms, work.spectrogram_ms);
  return fmt::format("{:.2f} ms a clip, or {} seconds of it a second on a core: open {:.2f}, {}",
                     total_ms(work), format_number(1e3 * work.seconds / total_ms(work)),
                     work.open_ms, stages);
}

std::string media_probe_lines(const MediaProbe& probe) {
  return labelled("Native CPU",
                  fmt::format("{}; within {:.1f}% after {} timings on {}", clip_phrase(probe.work),
                              100 * probe.relative_error, probe.samples_timed, probe.cpu_model)) +
         labelled("Converted", probe.converted ? clip_phrase(probe.converted->work) : "");
}

std::string dataset_lines(const DatasetSummary& dataset) {
  constexpr std::size_t skips_shown = 20;
  std::string found =
      fmt::format("{}, {} a sample", dataset.format, format_bytes(bytes_per_sample(dataset)));
  if (dataset.mean_pixels) {
    found += fmt::format(", {:.3g} megapixels on average", *dataset.mean_pixels / 1e6);
  }
  if (dataset.decodes_per_sample > 1) {
    found += fmt::format(", {:.3g} decodes a sample", dataset.decodes_per_sample);
  }
  if (!dataset.layout.empty()) {
    found += ", in the layout " + dataset.layout;
  }
  if (dataset.shards) {
    found += ", " + plural(*dataset.shards, "shard");
  }
  if (dataset.samples_found) {
    found += fmt::format("; {} samples are at hand",
                         format_number(static_cast<double>(*dataset.samples_found)));
  }
  std::string lines = labelled("Data", found);
  if (dataset.text) {
    lines += token_lines(*dataset.text, dataset.samples);
  }
  if (dataset.media) {
    lines += media_line(*dataset.media, seconds_in(dataset).value_or(0));
  }
  if (dataset.validation_samples > 0) {
    lines += labelled("Validation", plural(dataset.validation_samples, "sample"));
  }
  for (std::size_t i = 0; i < dataset.skipped.size() && i < skips_shown; ++i) {
    lines += labelled(i == 0 ? "Skipped" : "",
                      dataset.skipped[i].path + ": " + dataset.skipped[i].reason);
  }
  if (dataset.skipped.size() > skips_shown) {
    lines +=
        labelled("", fmt::format("and {} more", dataset.skipped_count - std::int64_t{skips_shown}));
  }
  return lines;
}

std::string resize_phrase(const CpuProbe& probe, const ResizeProbe& resized) {
  double ms = 0;
  for (const NativeStage stage : native_stages) {
    ms += probe.stage_ms[stage] * resized.stage_ratios[stage];
  }
  return fmt::format("at a short side of {}: {:.2f} ms a sample and {:.0f}% of the bytes, for "
                     "{:.2f} ms an image once",
                     resized.short_side, ms, 100 * resized.bytes_ratio, resized.convert_ms);
}

std::string loader_table(const LoaderProbe& probe, const std::string& unit) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(probe.runs.size());
  for (const LoaderRun& run : probe.runs) {
    rows.push_back({std::to_string(run.workers), format_number(run.samples_per_s),
                    format_number(run.cpu_ms), format_number(run.main_ms),
                    format_bytes(run.read_bytes),
                    run.batch_bytes > 0 ? format_bytes(run.batch_bytes) : "-",
                    run.worker_gib ? format_bytes(*run.worker_gib * gib) : "-",
                    run.throttled ? "throttled" : ""});
  }
  return "\n" + table({{"Workers", true},
                       {unit + "/s", true},
                       {"CPU ms", true},
                       {"Main ms", true},
                       {"Read", true},
                       {"Batch", true, 1},
                       {"RAM a worker", true},
                       {""}},
                      rows);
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
         labelled("Threads", join(rates, ", ")) +
         labelled("If resized", probe.resized ? resize_phrase(probe, *probe.resized) : "");
}

std::string storage_lines(const StorageProbe& probe) {
  std::vector<std::string> rates;
  rates.reserve(probe.small_reads.size() + 1);
  for (const ReaderRate& rate : probe.small_reads) {
    rates.push_back(fmt::format("{} reads/s with {}", format_number(rate.reads_per_s),
                                plural(rate.readers, "reader")));
  }
  if (probe.sequential_mib_s) {
    rates.push_back(format_number(*probe.sequential_mib_s) + " MiB/s in sequence");
  }
  return labelled(
      "Storage",
      fmt::format(
          "cold ({}): {}{}", probe.method, join(rates, ", "),
          probe.reread
              ? ". The same files were read many times, which the storage's own cache can flatter"
              : ""));
}

} // namespace

std::string profile_text(const Profile& profile) {
  const auto* trace = first_seen<TraceSummary>(profile.observations);
  const auto* gpu = first_seen<GpuProbe>(profile.observations);
  return labelled("Job", job_phrase(profile)) + (profile.model ? model_line(*profile.model) : "") +
         (trace != nullptr ? trace_lines(*trace) : "") +
         (gpu != nullptr ? gpu_probe_lines(*gpu) : "") +
         (profile.dataset ? dataset_lines(*profile.dataset) : "") +
         (profile.cpu_probe ? cpu_lines(*profile.cpu_probe) : "") +
         (profile.media_probe ? media_probe_lines(*profile.media_probe) : "") +
         (profile.storage_probe ? storage_lines(*profile.storage_probe) : "") +
         (profile.loader_probe ? loader_table(*profile.loader_probe, unit_of(profile)) : "");
}

} // namespace advisor
