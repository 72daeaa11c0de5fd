#include "image_folder.hpp"

#include "advisor/base/units.hpp"
#include "input_file.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::uint64_t head_bytes = 4096;
constexpr std::uint64_t tail_bytes = 16;
constexpr std::size_t files_at_once = 64;

struct Verdict {
  double pixels = 0;
  std::string problem;
};

// Reads a file's two ends, and the rest only if they leave doubt.
ImageSize check_image(const SampleRef& source) {
  const InputFile file(source);
  Bytes bytes;
  Bytes tail;
  file.read(0, head_bytes, bytes);
  if (!looks_like_image(bytes)) {
    return read_image_size(bytes); // throws the reason
  }
  file.read(file.size() - std::min(file.size(), tail_bytes), tail_bytes, tail);
  if (!ends_properly(bytes, tail, file.size())) { // cut short, or only padded
    Image image;
    file.read(0, file.size(), bytes);
    decode_image(bytes, image);
    return image.size;
  }
  try {
    return read_image_size(bytes);
  } catch (const BadSample&) { // metadata can push the size far into the file
    file.read(0, file.size(), bytes);
    return read_image_size(bytes);
  }
}

// In the sample's order, so that stopping early leaves a sample that is still even.
std::vector<Verdict> check_in_order(const std::vector<SampleRef>& sample,
                                    const ScanLimits& limits) {
  std::vector<Verdict> verdicts;
  while (verdicts.size() < sample.size() && (verdicts.empty() || !limits.stop_checking())) {
    const std::size_t first = verdicts.size();
    verdicts.resize(std::min(first + files_at_once, sample.size()));
    tbb::parallel_for(first, verdicts.size(), [&](std::size_t i) {
      try {
        verdicts[i].pixels = pixels_of(check_image(sample[i]));
      } catch (const BadSample& bad) {
        verdicts[i].problem = bad.what();
      }
    });
    limits.progress(
        in_words({"checking-files", {{"done", verdicts.size()}, {"all", sample.size()}}}));
  }
  return verdicts;
}

struct Usable : FileGroup {
  double pixels = 0;
};

Usable usable_part(const FileGroup& group, const ScanLimits& limits, DatasetSummary& summary) {
  const std::vector<Verdict> verdicts = check_in_order(group.sample, limits);
  Usable usable;
  double checked_bytes = 0;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const SampleRef& file = group.sample[i];
    checked_bytes += static_cast<double>(file.bytes);
    if (!verdicts[i].problem.empty()) {
      add_skipped(summary, file.path, verdicts[i].problem);
      continue;
    }
    usable.sample.push_back(file);
    usable.bytes += static_cast<double>(file.bytes);
    usable.pixels += verdicts[i].pixels;
    summary.max_pixels = std::max(summary.max_pixels.value_or(0), verdicts[i].pixels);
  }
  if (verdicts.empty()) {
    return usable;
  }
  const auto checked = static_cast<double>(verdicts.size());
  const auto good = static_cast<double>(usable.sample.size());
  usable.files = good * group.files / checked;
  usable.folders = good > 0 ? group.folders : 0;
  usable.pixels *= group.files / checked;
  usable.bytes = usable.bytes / checked_bytes * group.bytes;
  summary.headers_read += std::ssize(usable.sample);
  summary.skipped_count += std::llround((checked - good) * (group.files / checked - 1));
  summary.exact = summary.exact && (checked == group.files || good == checked || good == 0);
  return usable;
}

} // namespace

Dataset check_image_folder(const Tree& tree, const ScanLimits& limits) {
  Dataset dataset{.summary = tree.skips};
  DatasetSummary& summary = dataset.summary;
  summary.format = "image-folder";
  summary.layout = tree.layout;
  Usable named = usable_part(tree.images, limits, summary);
  Usable others = usable_part(tree.others, limits, summary);
  Usable masks = usable_part(tree.masks, limits, summary);
  const double pixels = named.pixels + others.pixels;
  FileGroup images = merged(std::move(named), std::move(others));
  if (images.files == 0) {
    return dataset;
  }
  const double samples = limits.frames ? images.folders : images.files / tree.files_per_sample;
  summary.samples = std::max(1LL, std::llround(samples));
  summary.bytes = std::round(images.bytes + masks.bytes);
  // A set may keep several kinds of mask, of which a loader reads one.
  const double masks_read = std::min(masks.files, images.files);
  const double mask_share = masks_read / std::max(masks.files, 1.0);
  const double files_read = images.files + masks_read;
  const double each = limits.frames ? *limits.frames : tree.files_per_sample;
  summary.decodes_per_sample = each * files_read / images.files;
  summary.masks_per_sample = each * masks_read / images.files;
  summary.mean_pixels = (pixels + mask_share * masks.pixels) / files_read;
  if (limits.frames || masks.files > 0) {
    const double file_bytes = (images.bytes + mask_share * masks.bytes) / files_read;
    summary.mean_image_bytes = file_bytes;
    summary.read_share =
        std::min(1.0, samples * summary.decodes_per_sample * file_bytes / summary.bytes);
    summary.layout = limits.frames ? "frames" : summary.layout;
  }
  masks.files = masks_read;
  dataset.sample = merged(std::move(images), std::move(masks)).sample;
  add_count_warning(tree, dataset);
  return dataset;
}

void add_count_warning(const Tree& tree, Dataset& dataset) {
  DatasetSummary& summary = dataset.summary;
  const std::string count = format_number(static_cast<double>(summary.samples));
  if (!tree.complete) {
    summary.exact = false;
    dataset.warnings.push_back(
        {"scan-timed-out", {{"files_seen", tree.files_seen}, {"count", count}}, "time-limit"});
  } else if (!summary.exact) {
    dataset.warnings.push_back({"unusable-files", {{"count", count}}, "data"});
  }
}

} // namespace advisor
