#include "record_tally.hpp"

#include "advisor/base/statistics.hpp"
#include "media_files.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

bool looks_like_part(ByteView head) { return looks_like_image(head) || looks_like_media(head); }

void RecordTally::add(const RecordTally& other) {
  samples += other.samples;
  with_media += other.with_media;
  parts += other.parts;
  masks += other.masks;
  bytes += other.bytes;
  pixels += other.pixels;
  max_pixels = std::max(max_pixels, other.max_pixels);
}

void count_record(const std::string& name, std::uint64_t hash, const std::vector<RecordPart>& parts,
                  RecordTally& tally, EvenSample& sample, DatasetSummary& skips) try {
  if (parts.empty()) {
    throw BadSample(Finding{"record-without-image"});
  }
  const bool has_media = std::ranges::any_of(parts, looks_like_media, &RecordPart::bytes);
  RecordTally record{.samples = 1, .with_media = has_media ? 1.0 : 0.0};
  std::vector<ByteView> kept;
  for (const RecordPart& part : parts) {
    if (!has_media || looks_like_media(part.bytes)) {
      const double pixels = has_media ? 0 : pixels_of(read_image_size(part.bytes));
      record.add({.parts = 1,
                  .masks = part.is_mask && !has_media && parts.size() > 1 ? 1.0 : 0.0,
                  .bytes = static_cast<double>(part.bytes.size()),
                  .pixels = pixels,
                  .max_pixels = pixels});
      kept.push_back(part.bytes);
    }
  }
  record.masks = std::min(record.masks, record.parts - 1);
  tally.add(record);
  for (const ByteView part : kept) {
    sample.offer(hash,
                 [&] { return SampleRef{name, part.size(), Bytes(part.begin(), part.end())}; });
    hash = hash_of(hash, "next");
  }
} catch (const BadSample& bad) {
  add_skipped(skips, name, bad.what());
}

void describe_records(const RecordTally& tally, const ScanLimits& limits, Dataset& dataset) {
  DatasetSummary& summary = dataset.summary;
  summary.decodes_per_sample = tally.parts / tally.samples;
  summary.mean_image_bytes = tally.bytes / tally.parts;
  if (2 * tally.with_media <= tally.samples) {
    summary.masks_per_sample = tally.masks / tally.samples;
    summary.headers_read = std::llround(tally.parts);
    summary.mean_pixels = tally.pixels / tally.parts;
    summary.max_pixels = tally.max_pixels;
    return;
  }
  Tree tree{.media = {{tally.parts, tally.bytes}, std::move(dataset.sample)}};
  Dataset opened = check_media_files(tree, limits);
  dataset.sample = std::move(opened.sample);
  summary.media = opened.summary.media;
  summary.headers_read = opened.summary.headers_read;
  summary.samples =
      std::max(1LL, std::llround(static_cast<double>(summary.samples) *
                                 static_cast<double>(opened.summary.samples) / tally.parts));
  summary.exact = summary.exact && opened.summary.exact;
  add_skipped(summary, opened.summary);
  if (summary.media && tally.samples < static_cast<double>(summary.samples)) { // some were not read
    const double spread =
        std::sqrt((1 - tally.samples / static_cast<double>(summary.samples)) / tally.parts);
    std::vector<double> lengths_s(dataset.sample.size());
    std::ranges::transform(dataset.sample, lengths_s.begin(), &SampleRef::length_s);
    summary.media->seconds_error =
        std::hypot(summary.media->seconds_error, 1.96 * relative_deviation(lengths_s) * spread);
  }
}

} // namespace advisor
