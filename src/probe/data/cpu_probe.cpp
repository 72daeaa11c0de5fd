#include "advisor/probe/cpu_probe.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/base/regression.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/reference.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>

namespace advisor {
namespace {

constexpr std::size_t least_timings = 200; // fewer can look precise by luck
constexpr std::size_t most_timings = 20'000;
constexpr std::size_t timings_per_check = 50;
constexpr std::size_t timings_per_reference = 3;
constexpr double seconds_per_thread_count = 0.5;
constexpr int references_per_thread_count = 10;
constexpr double settling_share = 0.1; // of the time limit
constexpr double seconds_per_settling_look = 0.25;

void drop_sample(Dataset& dataset, std::size_t index, const std::string& reason) {
  DatasetSummary& summary = dataset.summary;
  const SampleRef bad = dataset.sample[index];
  dataset.sample.erase(dataset.sample.begin() + static_cast<std::ptrdiff_t>(index));
  if (dataset.sample.empty()) {
    throw InputError(
        {"no-image-decodes", {{"name", summary.name}, {"path", bad.path}, {"reason", reason}}});
  }
  add_skipped(summary, bad.path, reason);
  summary.samples -= 1;
  summary.bytes = std::max(summary.bytes - static_cast<double>(bad.bytes), 1.0);
}

// One thread. Leaves in `dataset.sample` only what it decoded.
void time_stages(Dataset& dataset, const CpuProbeOptions& options, const TimeUp& time_up,
                 ReferenceTimer& reference, CpuProbe& probe) {
  Pipeline pipeline(options.output_size);
  std::vector<Timing> timings;
  Bytes warm;
  int jpegs = 0;
  probe.stopped_by = "samples";
  while (timings.size() < most_timings) {
    const std::size_t count = timings.size();
    const std::size_t index = count % dataset.sample.size(); // a small dataset goes round again
    try {
      const SampleRef& sample = dataset.sample[index];
      read_sample(sample, warm); // storage has a probe of its own
      const StageTimes ms = pipeline.run(sample, static_cast<unsigned>(count));
      timings.push_back(
          {static_cast<double>(sample.bytes), pixels_of(pipeline.last_decoded().size), ms});
      probe.fallback_decodes +=
          static_cast<int>(index == count && pipeline.last_decoded().fallback);
      jpegs += static_cast<int>(pipeline.last_decoded().jpeg && !pipeline.last_decoded().fallback);
      probe.jpeg_share = jpegs / static_cast<double>(timings.size());
    } catch (const BadSample& bad) {
      drop_sample(dataset, index, bad.what());
      if (count == 0 && time_up()) {
        throw Failure(Finding{"decoding-timed-out"});
      }
      continue;
    }
    if (count % timings_per_reference == 0) {
      reference.run(1);
    }
    if (time_up()) {
      probe.stopped_by = "time-limit";
      break;
    }
    if (timings.size() % timings_per_check == 0) {
      fit_timings(timings, dataset.summary, probe);
      options.progress(
          in_words({"timing-images",
                    {{"images", timings.size()}, {"percent", 100 * probe.relative_error}}}));
      if (timings.size() >= least_timings && probe.relative_error <= options.wanted_error) {
        probe.stopped_by = "precision";
        break;
      }
    }
  }
  fit_timings(timings, dataset.summary, probe);
  probe.reference_ms = mean_without_spikes(reference.runs());
  dataset.sample.resize(std::min(dataset.sample.size(), timings.size()));
}

ThreadRate time_threads(const std::vector<SampleRef>& sample, int threads, int output_size,
                        double seconds) {
  const double throttled_before = throttled_periods("/");
  std::atomic<unsigned> next = 0;
  std::atomic<double> decode_ms = 0;
  std::atomic<double> all_ms = 0;
  const double start = wall_seconds();
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(0, threads, [&](int) {
      Pipeline pipeline(output_size);
      do {
        const unsigned count = next++;
        const StageTimes ms = pipeline.run(sample[count % sample.size()], count);
        decode_ms += ms[NativeStage::decode];
        all_ms += total_ms(ms);
      } while (wall_seconds() < start + seconds);
    });
  });
  return {threads, next / (wall_seconds() - start), decode_ms / std::max(all_ms.load(), 1e-9),
          throttled_periods("/") > throttled_before};
}

// How many CPUs other programs have kept busy.
class OtherPrograms {
public:
  [[nodiscard]] double cpus() const {
    // The kernel counts in hundredths of a second, which a shorter span would magnify.
    return (others_s() - before_s_) / std::max(wall_seconds() - start_, seconds_per_settling_look);
  }

private:
  static double others_s() {
    return occupied_cpu_seconds() - static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  }

  double start_ = wall_seconds();
  double before_s_ = others_s();
};

// The probe is over in a second or two, which one slow spell can fill. So where the machine's speed
// has changed, the reference runs on until it is clear which speed is the usual one.
UsualTimes settle(ReferenceTimer& reference, double end) {
  UsualTimes usual = usual_times(reference.runs());
  while (!usual.settled && wall_seconds() + seconds_per_settling_look < end) {
    reference.run_until(after_seconds(seconds_per_settling_look), most_timings);
    usual = usual_times(reference.runs());
  }
  return usual;
}

} // namespace

void use_usual_speed(const StageTimes& usual_reference_ms, CpuProbe& probe) {
  for (const NativeStage stage : native_stages) {
    const double scale =
        probe.reference_ms[stage] > 0 ? usual_reference_ms[stage] / probe.reference_ms[stage] : 1;
    StageFit& fit = probe.fit[stage];
    fit = {scale * fit.fixed_ms, scale * fit.ms_per_mib, scale * fit.ms_per_megapixel};
    probe.stage_ms[stage] *= scale;
  }
  probe.reference_ms = usual_reference_ms;
}

void fit_timings(const std::vector<Timing>& timings, const DatasetSummary& dataset,
                 CpuProbe& probe) {
  std::vector<std::vector<double>> features;
  std::vector<double> totals;
  for (const Timing& timing : timings) {
    features.push_back({timing.bytes / mib, timing.pixels / 1e6});
    totals.push_back(total_ms(timing.ms));
  }
  const std::vector means = {image_bytes_per_sample(dataset) / mib,
                             dataset.mean_pixels.value_or(0) / 1e6};
  const auto count = static_cast<double>(timings.size());
  for (const NativeStage stage : native_stages) {
    std::vector<double> times;
    times.reserve(timings.size());
    for (const Timing& timing : timings) {
      times.push_back(timing.ms[stage]);
    }
    const LinearFit fit = fit_linear(features, times);
    probe.fit[stage] = {fit.intercept, fit.slopes[0], fit.slopes[1]};
    // A line through very few points can fall below anything that was seen.
    probe.stage_ms[stage] = std::max(value_at(fit, means), std::ranges::min(times));
  }
  probe.samples_timed = static_cast<int>(timings.size());
  constexpr std::size_t enough_to_judge = 10;
  probe.relative_error =
      timings.size() < enough_to_judge
          ? 1
          : std::min(1.0, 1.96 * fit_linear(features, totals).residual_sd / std::sqrt(count) /
                              std::max(total_ms(probe.stage_ms), 1e-9));
}

CpuProbe probe_cpu(Dataset& dataset, const LocalMachine& machine, const CpuProbeOptions& options) {
  const std::vector<int> counts = thread_counts(machine);
  const double seconds_each = std::min(
      seconds_per_thread_count, options.time_limit_s / 3 / static_cast<double>(counts.size()));
  const double end = wall_seconds() + options.time_limit_s;
  CpuProbe probe{.cpu_model = machine.cpu_model,
                 .output_size = options.output_size,
                 .unpack_ms = dataset.unpack_ms};
  const OtherPrograms others;
  ReferenceTimer reference;
  time_stages(
      dataset, options,
      after_seconds(options.time_limit_s - seconds_each * static_cast<double>(counts.size())),
      reference, probe);
  for (const int threads : counts) {
    if (wall_seconds() < end) {
      options.progress(in_words({"timing-threads", {{"threads", threads}}}));
      probe.scaling.push_back(
          time_threads(dataset.sample, threads, options.output_size, seconds_each));
      reference.run_until(after_seconds(seconds_each / 10), references_per_thread_count);
    }
  }
  const UsualTimes usual =
      settle(reference, std::min(end, wall_seconds() + settling_share * options.time_limit_s));
  // Unpacking was timed before the images, at a speed that is best known from theirs.
  probe.unpack_ms *= usual.ms[NativeStage::decode] / probe.reference_ms[NativeStage::decode];
  use_usual_speed(usual.ms, probe);
  probe.disturbance =
      std::max(usual.disturbance, disturbance_by_others(others.cpus(), machine.hardware_threads));
  return probe;
}

} // namespace advisor
