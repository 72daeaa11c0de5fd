#include "advisor/workload/measurements.hpp"

#include "advisor/base/statistics.hpp"
#include "advisor/base/units.hpp"
#include "advisor/workload/profile.hpp"

#include <numeric>

namespace advisor {
namespace {

ResizeProbe read_resize_probe(const JsonView& json) {
  return {.short_side = json["short_side"].integer(1),
          .images = json["images"].integer(1),
          .bytes_ratio = json["bytes_ratio"].positive(),
          .pixels_ratio = json["pixels_ratio"].positive(),
          .stage_ratios = read_stage_times(json["stage_ratios"]),
          .convert_ms = json["convert_ms"].number()};
}

Json resize_json(const ResizeProbe& probe) {
  return Json::object({{"short_side", probe.short_side},
                       {"images", probe.images},
                       {"bytes_ratio", probe.bytes_ratio},
                       {"pixels_ratio", probe.pixels_ratio},
                       {"stage_ratios", to_json(probe.stage_ratios)},
                       {"convert_ms", probe.convert_ms}});
}

} // namespace

double total_ms(const StageTimes& times) {
  return std::accumulate(times.values.begin(), times.values.end(), 0.0);
}

double sustained_reads_per_s(const StorageProbe& probe) {
  std::vector<double> rates;
  for (const ReaderRate& rate : probe.small_reads) {
    if (rate.readers > 1 || probe.small_reads.size() == 1) {
      rates.push_back(rate.reads_per_s);
    }
  }
  return rates.empty() ? unlimited : median(rates);
}

double read_disturbance(const JsonView& probe) {
  return probe.optional("disturbance", [](const JsonView& size) { return size.number(0, 10); })
      .value_or(0);
}

StageTimes read_stage_times(const JsonView& json) {
  StageTimes times;
  for (const NativeStage stage : native_stages) {
    times[stage] = json[name_of(stage)].number(0, 1e7);
  }
  return times;
}

StageTimes read_reference_times(const JsonView& json) {
  for (const NativeStage stage : native_stages) {
    if (stage != NativeStage::read && json[name_of(stage)].number() < 1e-6) {
      json[name_of(stage)].fail({"not-above-zero"});
    }
  }
  return read_stage_times(json);
}

Json to_json(const StageTimes& times) {
  Json json = Json::object();
  for (const NativeStage stage : native_stages) {
    json.set(std::string(name_of(stage)), times[stage]);
  }
  return json;
}

CpuProbe read_cpu_probe(const JsonView& json) {
  CpuProbe probe{
      .cpu_model = json["cpu_model"].text(),
      .output_size = json["output_size"].integer(1, max_input_size),
      .stage_ms = read_stage_times(json["stage_ms"]),
      .reference_ms = read_reference_times(json["reference_ms"]),
      .samples_timed = json["samples_timed"].integer(1),
      .fallback_decodes = json["fallback_decodes"].integer(),
      .jpeg_share =
          json.optional("jpeg_share", [](const JsonView& share) { return share.number(0, 1); })
              .value_or(1),
      .relative_error = json["relative_error"].number(0, 100),
      .stopped_by = json["stopped_by"].text(),
      .scaling = json.list("scaling", [](const JsonView& item) {
        return ThreadRate{item["threads"].integer(1), item["samples_per_s"].positive(),
                          item.number_or("decode_share", 0), item["throttled"].flag()};
      })};
  for (const NativeStage stage : native_stages) {
    const JsonView line = json["fit"][name_of(stage)];
    const auto term = [&](std::string_view key) { return line[key].number(-1e12, 1e12); };
    probe.fit[stage] = {term("fixed_ms"), term("ms_per_mib"), term("ms_per_megapixel")};
  }
  probe.unpack_ms = json.number_or("unpack_ms", 0);
  probe.disturbance = read_disturbance(json);
  if (const auto resized = json.find("resized")) {
    probe.resized = read_resize_probe(*resized);
  }
  return probe;
}

Json to_json(const CpuProbe& probe) {
  Json fit = Json::object();
  for (const NativeStage stage : native_stages) {
    const StageFit& line = probe.fit[stage];
    fit.set(std::string(name_of(stage)),
            Json::object({{"fixed_ms", line.fixed_ms},
                          {"ms_per_mib", line.ms_per_mib},
                          {"ms_per_megapixel", line.ms_per_megapixel}}));
  }
  const auto rate_json = [](const ThreadRate& rate) {
    return Json::object({{"threads", rate.threads},
                         {"samples_per_s", rate.samples_per_s},
                         {"decode_share", rate.decode_share},
                         {"throttled", rate.throttled}});
  };
  return Json::object({{"cpu_model", probe.cpu_model},
                       {"output_size", probe.output_size},
                       {"stage_ms", to_json(probe.stage_ms)},
                       {"fit", fit},
                       {"reference_ms", to_json(probe.reference_ms)},
                       {"samples_timed", probe.samples_timed},
                       {"fallback_decodes", probe.fallback_decodes},
                       {"jpeg_share", probe.jpeg_share},
                       {"relative_error", probe.relative_error},
                       {"stopped_by", probe.stopped_by},
                       {"scaling", Json::array(probe.scaling, rate_json)},
                       {"unpack_ms", probe.unpack_ms},
                       {"disturbance", probe.disturbance},
                       {"resized", probe.resized ? resize_json(*probe.resized) : Json()}});
}

StorageProbe read_storage_probe(const JsonView& json) {
  StorageProbe probe{.method = json["method"].text(),
                     .mean_read_bytes = json["mean_read_bytes"].number(),
                     .small_reads = json.list("small_reads", [](const JsonView& item) {
                       return ReaderRate{item["readers"].integer(1), item["reads_per_s"].positive(),
                                         item["latency_ms"].number()};
                     })};
  probe.reread = json.flag_or_false("reread");
  probe.unloaded_latency_ms = json.optional_number("unloaded_latency_ms");
  if (const auto rate = json.find("sequential_mib_s")) {
    probe.sequential_mib_s = rate->positive();
  }
  return probe;
}

Json to_json(const StorageProbe& probe) {
  const auto rate_json = [](const ReaderRate& rate) {
    return Json::object({{"readers", rate.readers},
                         {"reads_per_s", rate.reads_per_s},
                         {"latency_ms", rate.latency_ms}});
  };
  return Json::object({{"method", probe.method},
                       {"mean_read_bytes", probe.mean_read_bytes},
                       {"small_reads", Json::array(probe.small_reads, rate_json)},
                       {"unloaded_latency_ms", probe.unloaded_latency_ms},
                       {"sequential_mib_s", probe.sequential_mib_s},
                       {"reread", probe.reread}});
}

} // namespace advisor
