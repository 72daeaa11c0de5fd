#pragma once

// What the probes found. Device names are kept as the machine gave them.

#include "advisor/base/json.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

enum class NativeStage : std::uint8_t { read, decode, resize, flip, normalize };
constexpr auto spellings(NativeStage /*tag*/) {
  return std::to_array<std::string_view>({"read", "decode", "resize", "flip", "normalize"});
}
inline constexpr std::size_t native_stage_count = spellings(NativeStage{}).size();

// A value for each stage of the native pipeline.
template <class T> struct PerStage {
  std::array<T, native_stage_count> values{};

  T& operator[](NativeStage stage) { return values.at(static_cast<std::size_t>(stage)); }
  const T& operator[](NativeStage stage) const {
    return values.at(static_cast<std::size_t>(stage));
  }
};
using StageTimes = PerStage<double>; // CPU milliseconds a sample

inline constexpr std::array native_stages = {NativeStage::read, NativeStage::decode,
                                             NativeStage::resize, NativeStage::flip,
                                             NativeStage::normalize};

double total_ms(const StageTimes& times);

// The fitted cost of one stage for one image.
struct StageFit {
  double fixed_ms = 0;
  double ms_per_mib = 0;
  double ms_per_megapixel = 0;
};

struct ThreadRate {
  int threads = 0;
  double samples_per_s = 0;
  double decode_share = 0; // of the threads' time
  bool throttled = false;  // by a CPU quota, so it says nothing about the workload
};

// What shrinking every image once would change, as ratios of after to before.
struct ResizeProbe {
  int short_side = 0;
  int images = 0;
  double bytes_ratio = 1;
  double pixels_ratio = 1;
  StageTimes stage_ratios;
  double convert_ms = 0; // an image, once
};

// A probe's `disturbance` is how far a lasting slowdown of the machine may have moved it, in
// natural logs to either end of the range. From this much on, it is worth telling.
inline constexpr double notable_disturbance = 0.05;

struct CpuProbe {
  std::string cpu_model;
  int output_size = 0;
  StageTimes stage_ms; // at the dataset's mean bytes and pixels
  PerStage<StageFit> fit;
  StageTimes reference_ms; // a fixed image, timed in between: it relates this CPU to others
  int samples_timed = 0;
  int fallback_decodes = 0;  // CMYK and other images off the usual JPEG path
  double jpeg_share = 1;     // of the images, those that a GPU could decode
  double relative_error = 0; // half the 95% interval of the total
  std::string stopped_by;    // "precision", "samples" or "time-limit"
  std::vector<ThreadRate> scaling;
  double unpack_ms = 0; // a sample, where shards are compressed
  std::optional<ResizeProbe> resized;
  double disturbance = 0;
};

struct ReaderRate {
  int readers = 0;
  double reads_per_s = 0;
  double latency_ms = 0;
};

// Cold reads of the dataset where it lies now.
struct StorageProbe {
  std::string method; // how the page cache was kept out
  double mean_read_bytes = 0;
  std::vector<ReaderRate> small_reads;
  std::optional<double> unloaded_latency_ms; // of one read, well below any rate limit
  std::optional<double> sequential_mib_s;    // what packing into records would read at
  bool reread = false; // the data is so small that a drive's own cache may have served it
};

// With enough readers. A median, since a fresh volume can burst through the first of the passes.
double sustained_reads_per_s(const StorageProbe& probe);

double read_disturbance(const JsonView& probe); // zero where it is not recorded
StageTimes read_stage_times(const JsonView& json);
StageTimes read_reference_times(const JsonView& json);
Json to_json(const StageTimes& times);
CpuProbe read_cpu_probe(const JsonView& json);
Json to_json(const CpuProbe& probe);
StorageProbe read_storage_probe(const JsonView& json);
Json to_json(const StorageProbe& probe);

} // namespace advisor
