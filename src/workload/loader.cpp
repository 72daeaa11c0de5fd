#include "advisor/workload/loader.hpp"

#include "advisor/base/units.hpp"
#include "advisor/workload/profile.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

StageCost read_stage_cost(const JsonView& json) {
  StageCost cost{.name = json["name"].text(),
                 .fixed_ms = json.number_or("fixed_ms", 0),
                 .ms_per_mib = json.number_or("ms_per_mib", 0),
                 .ms_per_source_megapixel = json.number_or("ms_per_source_megapixel", 0),
                 .ms_per_output_megapixel = json.number_or("ms_per_output_megapixel", 0),
                 .ms_per_mixed_megapixel = json.number_or("ms_per_mixed_megapixel", 0),
                 .ms_per_native_ms = json.number_or("ms_per_native_ms", 0),
                 .ms_per_second = json.number_or("ms_per_second", 0),
                 .ms_per_million_values = json.number_or("ms_per_million_values", 0),
                 .ms_per_million_resampled = json.number_or("ms_per_million_resampled", 0)};
  if (const auto stage = json.find("native_stage")) {
    cost.native_stage = stage->name<NativeStage>();
  }
  return cost;
}

double cost_ms(const StageCost& stage, const SampleFeatures& sample) {
  const double source_megapixels = sample.source_pixels / 1e6;
  const double output_megapixels = sample.output_pixels / 1e6;
  return stage.fixed_ms + stage.ms_per_mib * sample.bytes / mib +
         stage.ms_per_source_megapixel * source_megapixels +
         stage.ms_per_output_megapixel * output_megapixels +
         stage.ms_per_mixed_megapixel * std::sqrt(source_megapixels * output_megapixels) +
         stage.ms_per_second * sample.seconds +
         stage.ms_per_million_values * sample.source_values / 1e6 +
         stage.ms_per_million_resampled * sample.resampled_values / 1e6 +
         (stage.native_stage ? stage.ms_per_native_ms * sample.native_ms[*stage.native_stage] : 0);
}

const LoaderDescription& find_loader(const std::vector<LoaderDescription>& loaders,
                                     const std::string& name) {
  std::vector<std::string> known;
  for (const LoaderDescription& loader : loaders) {
    if (loader.name == name) {
      return loader;
    }
    known.push_back(loader.name);
  }
  known.emplace_back(synthetic_loader);
  throw_unknown("loader", name, known);
}

const LoaderDescription& usual_loader(const std::vector<LoaderDescription>& loaders,
                                      const DatasetSummary& dataset) {
  const SampleKind kind = kind_of_samples(dataset);
  for (const std::string& trait : {dataset.layout, dataset.format, std::string(name_of(kind))}) {
    for (const LoaderDescription& loader : loaders) {
      if (loader.takes == kind && std::ranges::count(loader.usual_for, trait) > 0) {
        return loader;
      }
    }
  }
  return find_loader(loaders, Profile{}.loader);
}

Spread read_spread(const JsonView& json) {
  return {json["below"].number(0, 10), json["above"].number(0, 10)};
}

LoaderDescription read_loader(const JsonView& json) {
  return {.name = json["name"].text(),
          .source = json["source"].text(),
          .stages = json.list("stages", read_stage_cost),
          .main_process = read_stage_cost(json["main_process"]),
          .worker_gib = json["worker_gib"].number(),
          .queued_batches_per_worker = json["queued_batches_per_worker"].number(),
          .spread = read_spread(json["spread"]),
          .takes = json.find("takes") ? json["takes"].name<SampleKind>() : SampleKind::image,
          .uses_sndfile = json.flag_or_false("uses_sndfile"),
          .bytes_per_value = json.number_or("bytes_per_value", sizeof(float)),
          .usual_for = json.texts("usual_for")};
}

} // namespace advisor
