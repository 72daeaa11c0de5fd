#include "references.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/text.hpp"

#include <glob.h>

#include <algorithm>

namespace advisor::trainers {
namespace {

namespace fs = std::filesystem;

constexpr int folders_above = 4;
constexpr std::string_view text_files =
    "*.json|*.jsonl|*.ndjson|*.json.gz|*.jsonl.gz|*.parquet|*.arrow";
constexpr std::string_view data_endings = "*.json*|*.parquet|*.arrow|*.csv|*.tsv|*.txt|*.gz|*.zst";

std::vector<fs::path> places_for(const Section& file, const std::string& name) {
  if (name.starts_with("~/")) {
    return {environment("HOME") + name.substr(1)};
  }
  fs::path folder = file.path().parent_path();
  std::vector<fs::path> places = {folder / name, name};
  for (int level = 0; level < folders_above; ++level) {
    folder /= "..";
    places.push_back(folder / name);
  }
  for (fs::path& place : places) {
    place = place.lexically_normal();
  }
  return places;
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// A hub's names have one slash at most.
bool looks_like_path(const std::string& name) {
  return matches(name, "/*|.*|~*|*/*/*|*/") || matches(lower(name), data_endings);
}

// An address can carry a password, or a signature in its query.
std::string bare_address(std::string name) {
  if (const std::size_t scheme = name.find("://"); scheme != std::string::npos) {
    name.erase(std::min(name.find_first_of("?#"), name.size()));
    if (const std::size_t at = name.rfind('@'); at != std::string::npos && at > scheme) {
      name.erase(scheme + 3, at - scheme - 2);
    }
  }
  return name;
}

std::vector<std::string> expanded(const fs::path& pattern) {
  std::error_code ignored;
  if (fs::is_regular_file(pattern, ignored)) {
    return {pattern.string()};
  }
  const bool is_folder = fs::is_directory(pattern, ignored);
  glob_t found{};
  ::glob((is_folder ? pattern / "*" : pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::erase_if(files, [&](const std::string& name) {
    return is_folder && !matches(lower(name), data_endings);
  });
  return files.empty() && is_folder ? std::vector{pattern.string()} : files;
}

TrainerDataset local_dataset(const Section& file, const std::vector<std::string>& patterns) {
  TrainerDataset dataset;
  for (const std::string& pattern : patterns) {
    if (pattern.find("://") != std::string::npos) {
      return hub_dataset(pattern);
    }
    std::vector<std::string> files;
    for (const fs::path& place : places_for(file, pattern)) {
      files = files.empty() ? expanded(place) : files;
    }
    if (files.empty()) {
      return {.why_uncounted = Finding{"trainer-data-missing",
                                       {{"name", pattern}, {"file", file.path().string()}}}};
    }
    if (!std::ranges::all_of(files,
                             [](const auto& name) { return matches(lower(name), text_files); })) {
      return {.why_uncounted = Finding{"trainer-data-format", {{"name", pattern}}}};
    }
    dataset.files.insert(dataset.files.end(), files.begin(), files.end());
  }
  return dataset;
}

} // namespace

std::optional<fs::path> locate(const Section& file, const std::string& name) {
  const std::vector<fs::path> places = places_for(file, name);
  const auto found = std::ranges::find_if(places, is_present);
  return found != places.end() ? std::optional(*found) : std::nullopt;
}

Section settings_at(const Section& file, std::string_view key, Reading& reading) {
  if (file.kind(key) != NodeKind::scalar) {
    return file.section(key);
  }
  const std::string name = file.text(key).value_or("");
  const auto path = locate(file, name);
  if (std::error_code ignored; !path || !fs::is_regular_file(*path, ignored)) {
    file.fail(key, {"trainer-reference-missing",
                    {{"name", bare_address(name.substr(0, name.find(' ')))},
                     {"is_deepspeed", key != "fsdp_config"}}});
  }
  return Section(reading.open(*path));
}

void read_model_name(const Section& file, std::string_view keys, Reading& reading) {
  file.skip(keys);
  const auto name = reading.overrides.model ? std::nullopt : file.text(keys);
  if (!name) {
    return;
  }
  // As a model's name, FILE.py:FUNC would run.
  if (name->find(':') != std::string::npos) {
    file.fail(keys, Finding{"trainer-model-is-code"});
  }
  const auto config = locate(file, *name + "/config.json");
  if (!config && looks_like_path(*name)) {
    file.fail(keys, {"trainer-model-missing", {{"name", *name}}});
  }
  reading.job.model = config ? config->string() : *name;
}

TrainerDataset hub_dataset(const std::string& name) {
  return {.why_uncounted = Finding{"trainer-data-remote", {{"name", bare_address(name)}}}};
}

TrainerDataset dataset_at(const Section& file, const std::string& source,
                          const std::vector<std::string>& data_files) {
  if (!data_files.empty() && (source.empty() || matches(source, "json|csv|text|parquet|arrow"))) {
    return local_dataset(file, data_files);
  }
  if (!looks_like_path(source) && !locate(file, source)) {
    return hub_dataset(source);
  }
  std::vector<std::string> patterns;
  patterns.reserve(data_files.size());
  for (const std::string& name : data_files) { // trainers differ on what these are relative to
    patterns.push_back(locate(file, name) ? name : (fs::path(source) / name).string());
  }
  return local_dataset(file, patterns.empty() ? std::vector{source} : patterns);
}

TrainerDataset read_dataset(const Section& entry, const std::string& source) {
  const bool by_split = entry.kind("data_files") == NodeKind::map;
  TrainerDataset dataset =
      dataset_at(entry, source, entry.texts(by_split ? "data_files.train" : "data_files"));
  entry.skip("data_files");
  read_slice(entry, "split", dataset);
  return dataset;
}

void read_slice(const Section& file, std::string_view keys, TrainerDataset& dataset) {
  const std::string split = file.word(keys);
  const std::size_t open = split.find('[');
  if (open == std::string::npos) {
    return;
  }
  const std::string range = replaced(split.substr(open + 1, split.size() - open - 2), "%", "");
  const std::size_t colon = std::min(range.find(':'), range.size());
  const bool in_percent = split.find('%') != std::string::npos;
  const auto from = colon == 0 ? 0.0 : decimal_number(range.substr(0, colon));
  const auto to = colon + 1 < range.size() ? decimal_number(range.substr(colon + 1))
                  : in_percent             ? std::optional(100.0)
                                           : std::nullopt;
  if (!from || !to || *from < 0 || *to <= *from || *to > (in_percent ? 100 : 2e9)) {
    file.name_unmodelled(keys);
  } else if (in_percent) {
    dataset.share *= (*to - *from) / 100;
  } else {
    limit_rows(dataset, static_cast<int>(*to - *from));
  }
}

void limit_rows(TrainerDataset& dataset, std::optional<int> most) {
  if (most) {
    dataset.most_rows = std::min<std::int64_t>(dataset.most_rows.value_or(*most), *most);
  }
}

} // namespace advisor::trainers
