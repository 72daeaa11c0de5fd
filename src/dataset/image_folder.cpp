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

struct Usable {
  double files = 0;
  double bytes = 0;
  double pixels = 0;
  std::vector<SampleRef> sample;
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
  usable.pixels *= group.files / checked;
  usable.bytes = usable.bytes / checked_bytes * group.bytes;
  summary.headers_read += std::ssize(usable.sample);
  summary.skipped_count += std::llround((checked - good) * (group.files / checked - 1));
  summary.exact = summary.exact && (checked == group.files || good == checked || good == 0);
  return usable;
}

// Mixes two even samples in the proportion of what they stand for, at every length.
std::vector<SampleRef> interleave(const Usable& a, const Usable& b) {
  std::vector<SampleRef> mixed;
  std::size_t from_a = 0;
  std::size_t from_b = 0;
  while (true) {
    const bool a_is_due = (static_cast<double>(from_a) + 0.5) * b.files <=
                          (static_cast<double>(from_b) + 0.5) * a.files;
    const std::vector<SampleRef>& source = a_is_due ? a.sample : b.sample;
    std::size_t& taken = a_is_due ? from_a : from_b;
    if (taken == source.size()) {
      return mixed;
    }
    mixed.push_back(source[taken++]);
  }
}

} // namespace

Dataset check_image_folder(const Tree& tree, const ScanLimits& limits) {
  Dataset dataset{.summary = tree.skips};
  DatasetSummary& summary = dataset.summary;
  summary.format = "image-folder";
  const Usable images = usable_part(tree.named_as_images, limits, summary);
  const Usable others = usable_part(tree.others, limits, summary);
  dataset.sample = interleave(images, others);
  summary.samples = std::llround(images.files + others.files);
  summary.bytes = std::round(images.bytes + others.bytes);
  if (summary.samples > 0) {
    summary.mean_pixels = (images.pixels + others.pixels) / (images.files + others.files);
  }
  const std::string count = format_number(static_cast<double>(summary.samples));
  if (!tree.complete) {
    summary.exact = false;
    dataset.warnings.push_back(
        {"scan-timed-out", {{"files_seen", tree.files_seen}, {"count", count}}, "time-limit"});
  } else if (!summary.exact) {
    dataset.warnings.push_back({"unusable-files", {{"count", count}}, "data"});
  }
  return dataset;
}

} // namespace advisor
