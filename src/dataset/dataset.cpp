#include "advisor/dataset/dataset.hpp"

#include "image_folder.hpp"
#include "input_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace advisor {
namespace {

[[noreturn]] void refuse_empty(const DatasetSummary& summary, bool complete) {
  if (!complete) {
    throw Failure(fmt::format("the time limit ended before any image was found in {}. Raise "
                              "--time-limit.",
                              summary.name));
  }
  std::string found = "It holds no files, hidden ones aside.";
  if (!summary.skipped.empty()) {
    found = fmt::format("Skipped {} file(s), such as {} ({}).", summary.skipped_count,
                        summary.skipped.front().path, summary.skipped.front().reason);
  }
  throw InputError(
      fmt::format("no usable images in {}. {} Point --data at a folder of JPEG or PNG files.",
                  summary.name, found));
}

} // namespace

Dataset open_dataset(const std::vector<std::string>& paths, const ScanLimits& limits) {
  for (const std::string& path : paths) {
    if (struct stat status{}; ::stat(path.c_str(), &status) != 0) {
      throw InputError(
          fmt::format("--data {}: {}. Check the path; for a shipped dataset use --dataset.", path,
                      last_system_error()));
    }
  }
  const Tree tree = walk_tree(paths, limits);
  Dataset dataset = check_image_folder(tree, limits);
  dataset.summary.name = paths.size() == 1
                             ? paths.front()
                             : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  std::ranges::sort(dataset.summary.skipped, {}, &SkippedFile::path);
  if (dataset.sample.empty()) {
    refuse_empty(dataset.summary, tree.complete);
  }
  return dataset;
}

void read_sample(const SampleRef& sample, Bytes& bytes) {
  InputFile(sample.path).read(0, sample.bytes, bytes);
}

} // namespace advisor
