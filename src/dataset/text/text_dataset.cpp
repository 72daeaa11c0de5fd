#include "text_dataset.hpp"

#include "advisor/base/text.hpp"
#include "text_scan.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

namespace advisor {
namespace {

// The lower-case extension, under any ".gz".
std::string extension_of(const std::string& path) {
  std::string name = lower(path.substr(path.rfind('/') + 1));
  name.resize(name.size() - (name.ends_with(".gz") ? 3 : 0));
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(dot + 1);
}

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

// By the words of its path below the folder that was named. "train" in it overrules the others.
bool named_as_held_out(std::string path, const std::vector<std::string>& roots) {
  const auto root =
      std::ranges::find_if(roots, [&](const std::string& each) { return path.starts_with(each); });
  path = lower(path.substr(root != roots.end() ? root->size() : path.rfind('/') + 1));
  std::ranges::replace_if(path, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  static const std::set<std::string> held_out = {"validation", "valid", "val",
                                                 "dev",        "eval",  "test"};
  const std::vector<std::string> words = split(path, ' ');
  return std::ranges::count(words, "train") == 0 &&
         std::ranges::any_of(words,
                             [](const std::string& word) { return held_out.contains(word); });
}

// As dataset_info.json is: JSON that holds no rows of ours.
bool is_other_json(const Finding& fault) {
  return std::ranges::any_of(fault.details, [](const Detail& detail) {
    return !detail.parts.empty() && (detail.parts.front().code == "unknown-layout" ||
                                     detail.parts.front().code == "row-is-no-object");
  });
}

struct TextFiles {
  std::vector<TextFile> training;
  std::vector<TextFile> held_out;
  std::vector<std::pair<std::string, Finding>> strays;
  double bytes_opened = 0; // of the tree's sample, whatever the files were
  double text_bytes = 0;
};

void refuse_tables(const std::vector<SampleRef>& files) {
  double text_bytes = 0;
  double table_bytes = 0;
  const SampleRef* table = nullptr;
  for (const SampleRef& file : files) {
    const std::string extension = extension_of(file.path);
    text_bytes += named_as_text(extension) ? static_cast<double>(file.bytes) : 0;
    if (extension == "parquet" || extension == "arrow") {
      table_bytes += static_cast<double>(file.bytes);
      table = &file;
    }
  }
  if (table != nullptr && table_bytes > text_bytes) {
    throw InputError({"table-not-read",
                      {{"path", table->path}, {"parquet", extension_of(table->path) == "parquet"}},
                      "data"});
  }
}

// The tree's sample is in random order, so the files that there is time for stand for the rest.
TextFiles find_text_files(const Tree& tree, const std::vector<std::string>& roots,
                          const ScanLimits& limits) {
  const std::set<std::string> named(roots.begin(), roots.end());
  constexpr std::size_t least_opened = 64;
  TextFiles found;
  for (const SampleRef& source : tree.others.sample) {
    if (found.training.size() >= least_opened && limits.stop_counting()) {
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
        (!is_named && named_as_held_out(source.path, roots) ? found.held_out : found.training)
            .push_back(std::move(file));
      }
    } catch (const InputError& error) {
      if (is_named || extension != "json" || !is_other_json(error.finding())) {
        throw;
      }
      found.strays.emplace_back(source.path, error.finding());
    }
  }
  if (found.training.empty()) {
    found.training.swap(found.held_out);
  }
  for (std::vector<TextFile>* files : {&found.training, &found.held_out}) {
    std::ranges::sort(*files, {}, [](const TextFile& file) { return file.source.path; });
  }
  return found;
}

void add_held_out(const TextFiles& files, double files_each, ScanLimits limits, Dataset& dataset) {
  constexpr double budget_share = 0.25;
  limits.text_bytes *= budget_share;
  dataset.summary.validation_samples =
      std::llround(scan_text(files.held_out, files_each, limits).rows);
  dataset.warnings.push_back(
      {"held-out-rows",
       {{"rows", dataset.summary.validation_samples}, {"path", files.held_out.front().source.path}},
       "validation-samples",
       Severity::note});
}

} // namespace

std::optional<Dataset> read_text_dataset(const Tree& tree, const std::vector<std::string>& roots,
                                         const ScanLimits& limits) {
  refuse_tables(tree.others.sample);
  const TextFiles files = find_text_files(tree, roots, limits);
  if (files.training.empty()) {
    if (!files.strays.empty() && tree.named_as_images.files == 0) {
      throw InputError(files.strays.front().second);
    }
    return std::nullopt;
  }
  const double files_each = tree.others.bytes / files.bytes_opened;
  TextScan scan = scan_text(files.training, files_each, limits);
  if (scan.sample.strata.empty()) {
    return std::nullopt;
  }
  Dataset dataset{.summary = tree.skips, .text = std::move(scan.sample)};
  DatasetSummary& summary = dataset.summary;
  summary.format = files.training.front().framing == Framing::lines ? "jsonl" : "json";
  summary.samples = std::llround(scan.rows);
  summary.exact = scan.seen_share == 1 && tree.complete;
  summary.splittable = true;
  for (const TextFile& file : files.training) {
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
  if (!files.held_out.empty()) {
    add_held_out(files, files_each, limits, dataset);
  }
  return dataset;
}

} // namespace advisor
