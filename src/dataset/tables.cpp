#include "tables.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/python_helper.hpp"
#include "advisor/base/statistics.hpp"
#include "advisor/base/units.hpp"
#include "advisor/dataset/reader_process.hpp"
#include "listed_files.hpp"
#include "record_tally.hpp"
#include "shards.hpp"
#include "text/text_scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::size_t most_sampled_tables = 16;
constexpr double most_places = 64;
constexpr double most_rows = 40'000; // Python takes a second or two over these
constexpr double least_rows = 64;
constexpr double most_sampled_bytes = 32U << 20U;
constexpr double most_scanned_bytes = 512U << 20U;
constexpr double most_downloaded_bytes = 64U << 20U;

Reader table_reader(const ScanLimits& limits, const char* task, double share = 0, double places = 0,
                    double scan_bytes = 0) {
  // A build from the source brings its own, so that nothing need be installed by hand.
  const auto own = installed_path("share/advisor/python/bin/python");
  const std::string python =
      own && limits.python == ScanLimits().python ? own->string() : limits.python;
  return {helper_command(python, "read_tables.py",
                         {task, fmt::format("{}", share), fmt::format("{:.0f}", places),
                          fmt::format("{}", scan_bytes)}),
          {.code = "no-pyarrow", .field = "python"}};
}

struct TableCount {
  double rows = 0;
  double unpacked_bytes = 0;
  double bytes = 0;
};

// From the footers, with the dataset's count, size and shards.
TableCount count_tables(const FileGroup& tables, const ScanLimits& limits, Dataset& dataset) {
  DatasetSummary& summary = dataset.summary;
  TableCount count;
  FileCount opened;
  std::string damage;
  bool all_read = true;
  read_in_process(table_reader(limits, "count"), tables.sample, limits.stop_counting,
                  [&](std::size_t i, const Reply& reply) {
                    const SampleRef& file = tables.sample[i];
                    opened.add({1, static_cast<double>(file.bytes)});
                    if (!reply.json) {
                      damage = file.path + ": " + reply.problem;
                      leave_out_shard(dataset, file.path, reply.problem);
                    } else if (const double rows = (*reply.json)["rows"].number(); rows > 0) {
                      count = {count.rows + rows,
                               count.unpacked_bytes + (*reply.json)["unpacked"].number(),
                               count.bytes + static_cast<double>(file.bytes)};
                      all_read = all_read && (*reply.json)["whole"].flag();
                      summary.format = (*reply.json)["format"].text();
                      dataset.shards.push_back(file);
                    }
                    limits.progress(in_words(
                        {"reading-shards", {{"done", i + 1}, {"all", tables.sample.size()}}}));
                    return true;
                  });
  if (dataset.shards.empty()) {
    throw InputError(
        damage.empty()
            ? Finding{"tables-without-rows", {{"path", tables.sample.front().path}}, "data"}
            : Finding{"no-whole-shard", {{"damage", damage}}});
  }
  const double growth = tables.bytes / opened.bytes;
  summary.samples = std::llround(count.rows * growth);
  summary.bytes = std::round(count.bytes * growth);
  summary.shards =
      std::llround(static_cast<double>(dataset.shards.size()) * tables.files / opened.files);
  summary.splittable = true;
  if (!all_read || opened.files < tables.files) {
    summary.exact = false;
    dataset.warnings.push_back({"tables-partly-counted",
                                {{"samples", summary.samples}, {"stream", !all_read}},
                                "samples"});
  }
  return count;
}

// Some of the rows, each as likely as any other.
struct TableRows {
  std::string lines; // of JSON, without the bytes
  double count = 0;
  std::vector<double> row_bytes; // the mean at each place that was read
  RecordTally records;
  EvenSample parts;
  DatasetSummary skips;
};

void add_rows(const SampleRef& table, std::string_view output, TableRows& rows) {
  const auto take_line = [&] {
    const std::string_view line = output.substr(0, output.find('\n'));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    return line;
  };
  while (!output.empty()) {
    const std::string_view index = take_line();
    const std::string_view row = take_line();
    const std::string_view sizes = take_line();
    std::vector<RecordPart> parts;
    for (const JsonView& cell :
         sizes.empty() ? std::vector<JsonView>() : JsonView::parse(sizes, table.path).items()) {
      const std::string_view bytes =
          output.substr(0, static_cast<std::size_t>(cell["size"].count()));
      output.remove_prefix(bytes.size());
      if (const ByteView view(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
          looks_like_part(view)) {
        parts.push_back({view, place_within({}, cell["column"].text()).masks});
      }
    }
    rows.count += 1;
    (rows.lines += row) += '\n';
    count_record(fmt::format("{}@{}", table.path, index), hash_of(0, std::to_string(rows.count)),
                 parts, rows.records, rows.parts, rows.skips);
  }
}

void sample_tables(const TableCount& count, const ScanLimits& limits, Dataset& dataset,
                   TableRows& rows) {
  const double unpacked_bytes = std::max(count.unpacked_bytes, count.bytes);
  const double wanted =
      std::clamp(most_sampled_bytes * count.rows / unpacked_bytes, least_rows, most_rows);
  std::vector<SampleRef> tables = dataset.shards;
  tables.resize(wanted < count.rows ? std::min(tables.size(), most_sampled_tables) : tables.size());
  double bytes = 0;
  for (const SampleRef& table : tables) {
    bytes += static_cast<double>(table.bytes);
  }
  const auto files = static_cast<double>(tables.size());
  const bool is_remote = tables.front().bucket != nullptr;
  const double places = std::ceil(most_places / (is_remote ? 4 : 1) / files);
  const Reader reader = table_reader(
      limits, "sample", std::min(1.0, wanted / count.rows * count.bytes / bytes), places,
      (is_remote ? most_downloaded_bytes : most_scanned_bytes) / places / files);
  std::string damage;
  read_in_process(reader, tables, limits.stop_checking, [&](std::size_t i, const Reply& reply) {
    if (!reply.json) {
      damage = tables[i].path + ": " + reply.problem;
      leave_out_shard(dataset, tables[i].path, reply.problem);
      const double kept = 1 - static_cast<double>(tables[i].bytes) / dataset.summary.bytes;
      dataset.summary.samples = std::llround(kept * static_cast<double>(dataset.summary.samples));
      dataset.summary.bytes *= kept;
      return true;
    }
    add_rows(tables[i], reply.output, rows);
    std::ranges::move(
        reply.json->list("row_bytes", [](const JsonView& each) { return each.number(); }),
        std::back_inserter(rows.row_bytes));
    limits.progress(in_words({"reading-rows", {{"rows", rows.count}}}));
    return true;
  });
  if (rows.count == 0) {
    throw InputError({"no-whole-shard", {{"damage", damage}}});
  }
}

// Rows that lie together are often alike, so each place counts as one draw.
Spread spread_of_places(const std::vector<double>& row_bytes) {
  constexpr double assumed = 0.05; // where too few were read to tell
  const auto count = static_cast<double>(row_bytes.size());
  const double width =
      count < 4 ? assumed : z_90 * relative_deviation(row_bytes) / std::sqrt(count - 1);
  return {width, width};
}

void use_text(const TableRows& rows, const ScanLimits& limits, Dataset& dataset) {
  const SampleRef lines{dataset.shards.front().path, rows.lines.size(),
                        Bytes(rows.lines.begin(), rows.lines.end())};
  const double rows_each = static_cast<double>(dataset.summary.samples) / rows.count;
  try {
    dataset.text =
        scan_text({open_text_file(lines)}, rows_each, {.progress = limits.progress}).sample;
  } catch (const InputError& error) { // a line of ours means nothing to the user
    const std::vector<Finding>& problem = error.finding().details.back().parts;
    throw InputError({"bad-table-row", {{"path", lines.path}, {"problem", problem}}, "data"});
  }
  if (rows_each > 1) {
    dataset.text->bytes_spread = spread_of_places(rows.row_bytes);
  }
}

std::optional<Dataset> listed_in(const TableRows& rows, const Dataset& tables,
                                 const ScanLimits& limits) {
  constexpr std::size_t most_listed = 2000;
  ManifestRows listed{.rows = static_cast<double>(tables.summary.samples)};
  std::map<std::uint64_t, std::string_view> shuffled;
  for (std::string_view rest = rows.lines; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
    shuffled.emplace(hash_of(rest.size(), "row"), rest.substr(0, rest.find('\n')));
  }
  for (const auto& [hash, line] : shuffled) {
    listed.sample.push_back(manifest_row_in(line));
    if (listed.sample.size() == most_listed || listed.sample.front().paths.empty()) {
      break;
    }
  }
  const SampleRef& table = tables.shards.front();
  if (listed.sample.front().paths.empty()) {
    const std::string_view row = shuffled.begin()->second;
    if (row.find(R"("array": [)") != std::string_view::npos &&
        row.find(R"("sampling_rate": )") != std::string_view::npos) {
      throw InputError({"decoded-sound", {{"path", table.path}}, "data"});
    }
    return std::nullopt;
  }
  std::optional<Dataset> dataset = read_listed_files({table}, listed, limits);
  if (!dataset) {
    refuse_listed(table, listed);
  }
  return dataset;
}

} // namespace

std::optional<Dataset> read_tables(const Tree& tree, const Roots& roots, const ScanLimits& limits,
                                   TableUse use) {
  FileGroup tables = named_with(tree.others, {"parquet", "parq", "pq", "arrow", "feather"});
  // A README and a dataset_info.json are no rivals, but the shards that a table describes are.
  const double description_bytes =
      std::min(256 * kib, named_with(tree.others, {"json", "md", "txt", "yaml", "py"}).bytes);
  const double rival_bytes = (has_only_decoration(tree) ? 0 : tree.images.bytes) +
                             tree.media.bytes +
                             std::max(tree.others.bytes - tables.bytes - description_bytes, 0.0);
  // What the datasets library keeps of each `map` repeats the rows.
  const auto is_cache = [&](const SampleRef& file) {
    return file_name_of(file.path).starts_with("cache-") && !roots.names(file.path);
  };
  for (const SampleRef& file : tables.sample) {
    tables.add({1, static_cast<double>(file.bytes)}, is_cache(file) ? -1 : 0);
  }
  std::erase_if(tables.sample, is_cache);
  if (tables.sample.empty() || tables.bytes < rival_bytes) {
    return std::nullopt;
  }
  Dataset dataset{.summary = tree.skips};
  dataset.summary.exact = tree.complete;
  const TableCount count = count_tables(tables, limits, dataset);
  if (use == TableUse::counted) {
    return dataset;
  }
  TableRows rows;
  sample_tables(count, limits, dataset, rows);
  if (4 * rows.records.samples > rows.count) { // the other rows are then named as skipped
    DatasetSummary& summary = dataset.summary;
    const auto all = static_cast<double>(summary.samples);
    summary.samples = std::llround(all * rows.records.samples / rows.count);
    summary.exact = summary.exact && (rows.count == all || rows.count == rows.records.samples);
    add_skipped(summary, rows.skips);
    dataset.sample = rows.parts.take_in_order();
    describe_records(rows.records, limits, dataset);
  } else if (std::optional<Dataset> listed = listed_in(rows, dataset, limits)) {
    return listed;
  } else {
    use_text(rows, limits, dataset);
  }
  return dataset;
}

} // namespace advisor
