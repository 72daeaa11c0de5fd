#include "text_dataset.hpp"

#include "text_scan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

bool named_as_text(const std::string& extension) {
  return extension == "json" || extension == "jsonl" || extension == "ndjson" ||
         extension == "jsonlines";
}

bool starts_as_json(const SampleRef& file) {
  Bytes head;
  try {
    ShardStream(file).append(64, head);
  } catch (const BadSample&) {
    return false;
  }
  const std::string text(head.begin(), head.end());
  const std::size_t first = text.find_first_not_of("\xEF\xBB\xBF \t\r\n[");
  return first != std::string::npos && text[first] == '{';
}

// As dataset_info.json is: JSON that holds no rows of ours.
bool is_other_json(const Finding& fault) {
  return std::ranges::any_of(fault.details, [](const Detail& detail) {
    return !detail.parts.empty() && (detail.parts.front().code == "unknown-layout" ||
                                     detail.parts.front().code == "row-is-no-object");
  });
}

struct TextFiles {
  std::vector<TextFile> with_rows;
  std::vector<std::pair<std::string, Finding>> strays;
  double bytes_opened = 0; // of the tree's sample, whatever the files were
  double text_bytes = 0;
};

// The tree's sample is in random order, so the files that there is time for stand for the rest.
TextFiles find_text_files(const Tree& tree, const std::vector<std::string>& roots,
                          const ScanLimits& limits) {
  const std::set<std::string> named(roots.begin(), roots.end());
  constexpr std::size_t least_opened = 64;
  TextFiles found;
  for (const SampleRef& source : tree.others.sample) {
    if (found.with_rows.size() >= least_opened && limits.stop_counting()) {
      break;
    }
    found.bytes_opened += static_cast<double>(source.bytes);
    const std::string extension = extension_of(source.path);
    const bool is_named = named.contains(source.path);
    if (!named_as_text(extension) && !(is_named && starts_as_json(source))) {
      continue;
    }
    try {
      TextFile file = open_text_file(source);
      if (!file.layout.empty()) {
        found.text_bytes += static_cast<double>(source.bytes);
        found.with_rows.push_back(std::move(file));
      }
    } catch (const InputError& error) {
      if (is_named || extension != "json" || !is_other_json(error.finding())) {
        throw;
      }
      found.strays.emplace_back(source.path, error.finding());
    }
  }
  std::ranges::sort(found.with_rows, {}, [](const TextFile& file) { return file.source.path; });
  return found;
}

} // namespace

std::optional<Dataset> read_text_dataset(const Tree& tree, const std::vector<std::string>& roots,
                                         const ScanLimits& limits) {
  const TextFiles files = find_text_files(tree, roots, limits);
  if (files.with_rows.empty()) {
    if (!files.strays.empty() && tree.images.files == 0 && !tree.has_sisters) {
      throw InputError(files.strays.front().second);
    }
    return std::nullopt;
  }
  const double files_each = tree.others.bytes / files.bytes_opened;
  TextScan scan = scan_text(files.with_rows, files_each, limits);
  if (scan.sample.strata.empty()) {
    return std::nullopt;
  }
  Dataset dataset{.summary = tree.skips, .text = std::move(scan.sample)};
  DatasetSummary& summary = dataset.summary;
  summary.format = files.with_rows.front().framing == Framing::lines ? "jsonl" : "json";
  summary.samples = std::llround(scan.rows);
  summary.exact = scan.seen_share == 1 && tree.complete;
  summary.splittable = true;
  for (const TextFile& file : files.with_rows) {
    summary.bytes += std::round(files_each * static_cast<double>(file.source.bytes));
  }
  for (const auto& [path, fault] : files.strays) {
    add_skipped(summary, path, in_words({"json-without-rows"}));
  }
  if (!summary.exact) {
    const Spread spread = dataset.text->rows_spread;
    dataset.warnings.push_back({"text-partly-read",
                                {{"read", scan.seen_share * summary.bytes},
                                 {"bytes", summary.bytes},
                                 {"rows", scan.rows},
                                 {"low", scan.rows * std::exp(-spread.below)},
                                 {"high", scan.rows * std::exp(spread.above)},
                                 {"starts_only", scan.starts_only}},
                                "time-limit",
                                scan.starts_only ? Severity::warning : Severity::note});
  }
  if (files.text_bytes < files.bytes_opened / 2) {
    dataset.warnings.push_back({"unreadable-bytes", {}, "data"});
  }
  return dataset;
}

} // namespace advisor
