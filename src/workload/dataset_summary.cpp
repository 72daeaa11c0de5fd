#include "advisor/workload/dataset_summary.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace advisor {

double bytes_per_sample(const DatasetSummary& dataset) {
  return dataset.bytes / static_cast<double>(dataset.samples);
}

double image_bytes_per_sample(const DatasetSummary& dataset) {
  return dataset.mean_image_bytes.value_or(bytes_per_sample(dataset) / dataset.decodes_per_sample);
}

SampleSize stored_size(const DatasetSummary& dataset) {
  return {bytes_per_sample(dataset),
          dataset.decodes_per_sample / (dataset.media ? 1 : dataset.read_share)};
}

SampleSize read_size(const DatasetSummary& dataset) {
  return {bytes_per_sample(dataset) * dataset.read_share, dataset.decodes_per_sample};
}

SampleKind kind_of_samples(const DatasetSummary& dataset) {
  return dataset.media ? dataset.media->kind : SampleKind::image;
}

std::optional<double> seconds_in(const DatasetSummary& dataset) {
  const double recordings = static_cast<double>(dataset.samples) * dataset.decodes_per_sample;
  return dataset.media ? std::optional(recordings * dataset.media->mean_seconds) : std::nullopt;
}

std::optional<std::int64_t> max_readers(const DatasetSummary& dataset) {
  return dataset.splittable ? std::nullopt : dataset.shards;
}

bool is_loose_files(const DatasetSummary& dataset) {
  return dataset.format.ends_with("-folder") || dataset.format == "manifest" ||
         dataset.format == "loader-files";
}

DatasetSummary packed(DatasetSummary files) {
  // Two headers, a label's block and half a block of padding.
  constexpr double tar_bytes_per_sample = 1792;
  files.mean_image_bytes = image_bytes_per_sample(files);
  files.format = "webdataset";
  files.bytes += tar_bytes_per_sample * static_cast<double>(files.samples);
  files.read_share = 1; // shards are streamed whole
  files.skipped.clear();
  return files;
}

DatasetSummary with_samples(DatasetSummary part, std::int64_t samples) {
  if (samples == part.samples) {
    return part;
  }
  const double growth = static_cast<double>(samples) / static_cast<double>(part.samples);
  part.samples_found = part.samples_found.value_or(part.samples);
  part.samples = samples;
  part.bytes = std::round(part.bytes * growth);
  part.validation_samples = std::llround(static_cast<double>(part.validation_samples) * growth);
  if (part.shards) {
    part.shards =
        std::max<std::int64_t>(1, std::llround(static_cast<double>(*part.shards) * growth));
  }
  if (part.text) {
    part.text->rows_spread = {};
  }
  part.exact = false;
  return part;
}

void add_skipped(DatasetSummary& dataset, std::string path, std::string reason) {
  ++dataset.skipped_count;
  if (dataset.skipped.size() < max_listed_skips) {
    dataset.skipped.push_back({std::move(path), std::move(reason)});
  }
}

void add_skipped(DatasetSummary& dataset, const DatasetSummary& part) {
  dataset.skipped_count += part.skipped_count - std::ssize(part.skipped);
  for (const SkippedFile& file : part.skipped) {
    add_skipped(dataset, file.path, file.reason);
  }
}

DatasetSummary read_dataset_summary(const JsonView& json) {
  const auto count_or_zero = [&](std::string_view key) {
    const auto found = json.find(key);
    return found ? found->count() : 0;
  };
  DatasetSummary dataset{.name = json["name"].text(),
                         .format = json["format"].text(),
                         .source = json.text_or_empty("source"),
                         .samples = std::llround(json["samples"].number(1, 1e16)),
                         .bytes = json["bytes"].positive(),
                         .exact = json["exact"].flag(),
                         .validation_samples = count_or_zero("validation_samples"),
                         .splittable = json.flag_or_false("splittable"),
                         .mean_image_bytes = json.optional_number("mean_image_bytes"),
                         .mean_pixels = json.optional_number("mean_pixels"),
                         .max_pixels = json.optional_number("max_pixels"),
                         .headers_read = count_or_zero("headers_read"),
                         .skipped = json.list("skipped",
                                              [](const JsonView& item) {
                                                return SkippedFile{item["path"].text(),
                                                                   item["reason"].text()};
                                              }),
                         .skipped_count = count_or_zero("skipped_count"),
                         .text = json.optional("text", read_text_summary),
                         .media = json.optional("media", read_media_summary),
                         .layout = json.text_or_empty("layout")};
  if (const auto decodes = json.find("decodes_per_sample")) {
    dataset.decodes_per_sample = decodes->number(1, 1e9);
    dataset.masks_per_sample = json["masks_per_sample"].number(0, dataset.decodes_per_sample);
    dataset.read_share = json["read_share"].positive(1);
  }
  if (const auto found = json.find("samples_found")) {
    dataset.samples_found = found->count();
  }
  if (const auto shards = json.find("shards")) {
    dataset.shards = std::llround(shards->number(1, 1e16));
  }
  return dataset;
}

Json to_json(const DatasetSummary& dataset) {
  const auto skipped_json = [](const SkippedFile& file) {
    return Json::object({{"path", file.path}, {"reason", file.reason}});
  };
  Json json = Json::object({{"name", dataset.name},
                            {"format", dataset.format},
                            {"source", Json::text_or_null(dataset.source)},
                            {"samples", dataset.samples},
                            {"bytes", dataset.bytes},
                            {"exact", dataset.exact},
                            {"samples_found", dataset.samples_found},
                            {"validation_samples", dataset.validation_samples},
                            {"shards", dataset.shards},
                            {"splittable", dataset.splittable},
                            {"mean_image_bytes", dataset.mean_image_bytes},
                            {"mean_pixels", dataset.mean_pixels},
                            {"max_pixels", dataset.max_pixels},
                            {"headers_read", dataset.headers_read},
                            {"layout", Json::text_or_null(dataset.layout)},
                            {"decodes_per_sample", dataset.decodes_per_sample},
                            {"masks_per_sample", dataset.masks_per_sample},
                            {"read_share", dataset.read_share},
                            {"skipped_count", dataset.skipped_count},
                            {"skipped", Json::array(dataset.skipped, skipped_json)}});
  if (dataset.text) {
    json.set("tokens", tokens_in(*dataset.text, dataset.samples).mid)
        .set("text", to_json(*dataset.text, dataset.samples));
  }
  if (dataset.media) {
    json.set("seconds", seconds_in(dataset)).set("media", to_json(*dataset.media));
  }
  return json;
}

DatasetSummary with_bytes(const DatasetSummary& part, double bytes) {
  const double samples =
      std::clamp(bytes / bytes_per_sample(part), 1.0, static_cast<double>(max_samples));
  return with_samples(part, std::llround(samples));
}

} // namespace advisor
