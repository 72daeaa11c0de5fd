#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/statistics.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/live.hpp"
#include "gpu_series.hpp"
#include "log_columns.hpp"

#include <cmath>
#include <map>

namespace advisor {
namespace live {
namespace {

constexpr std::size_t max_log_bytes = 256U << 20U;
constexpr std::size_t max_line_length = 8192;
constexpr std::size_t most_logged_gpus = 64;
constexpr std::size_t lines_to_look_at = 500; // for a header, or to guess without one

// Calls `visit` with the number and the cells of each line that has any, until it returns false.
template <class Visit> void for_each_line(std::string_view text, const Visit& visit) {
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const Cells cells = end <= max_line_length ? cells_of(text.substr(0, end)) : Cells();
    if (!cells.empty() && !visit(number, cells)) {
      return;
    }
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
}

// Those of the commonest width among the lines that hold a number.
std::vector<Cells> likely_rows(std::vector<Cells> lines) {
  std::erase_if(lines, [](const Cells& cells) {
    return std::ranges::none_of(cells,
                                [](const auto& cell) { return reading_in(cell).has_value(); });
  });
  std::map<std::size_t, int> widths;
  std::size_t commonest = 0;
  for (const Cells& cells : lines) {
    const int times = ++widths[cells.size()];
    commonest = times > widths[commonest] ? cells.size() : commonest;
  }
  std::erase_if(lines, [&](const Cells& cells) { return cells.size() != commonest; });
  return lines;
}

LogColumns find_columns(std::string_view text, const Cells& fields, std::string_view origin,
                        std::vector<Finding>& findings) {
  std::vector<Cells> lines;
  for_each_line(text, [&](int /*number*/, const Cells& cells) {
    lines.push_back(cells);
    return lines.size() < lines_to_look_at;
  });
  for (const Cells& cells : lines) {
    if (const auto columns = columns_named(cells)) {
      return *columns;
    }
  }
  const std::vector<Cells> rows = likely_rows(lines);
  if (std::ranges::any_of(lines, are_headings) || rows.empty() ||
      text.find("NVIDIA-SMI") != std::string_view::npos) {
    throw InputError({"log-lacks-utilization", {{"origin", origin}}, "gpu-log"});
  }
  const auto columns = fields.empty() ? columns_guessed(rows) : columns_named(fields);
  if (!columns || columns->count != rows.front().size()) {
    throw InputError({"log-needs-fields",
                      {{"origin", origin}, {"columns", rows.front().size()}, {"given", fields}},
                      "gpu-log-fields"});
  }
  if (fields.empty() && columns->count > 1) {
    findings.push_back({"log-columns-guessed", {{"column", columns->utilization + 1}}});
  }
  return *columns;
}

// Since midnight, from "2026/09/08 13:03:31.000".
std::optional<double> time_of_day_s(std::string_view cell) {
  const std::vector<std::string> parts = split(cell.substr(cell.find_last_of(" T") + 1), ':');
  double seconds = 0;
  for (const std::string& part : parts) {
    seconds = 60 * seconds + decimal_number(part).value_or(0);
  }
  return parts.size() == 3 ? std::optional(seconds) : std::nullopt;
}

struct LogRow {
  std::size_t series = 0;
  std::optional<double> utilization;
  std::optional<double> time_s;
};

// Rows that name no GPU may still be of several, in turn. A round's rows are close in time.
std::optional<std::size_t> gpus_by_time(const std::vector<LogRow>& rows) {
  std::vector<double> gaps_s;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const auto& before = rows[i - 1].time_s;
    if (const auto& after = rows[i].time_s; before && after) {
      gaps_s.push_back(std::abs(*after - *before));
    }
  }
  if (gaps_s.empty()) {
    return std::nullopt;
  }
  constexpr double longest_within_round_s = 0.2;
  const double within_s = std::min(quantile(gaps_s, 0.95) / 4, longest_within_round_s);
  std::vector<double> round_sizes = {1};
  for (const double gap_s : gaps_s) {
    if (gap_s > within_s) {
      round_sizes.push_back(0);
    }
    ++round_sizes.back();
  }
  const auto count = static_cast<std::size_t>(median(round_sizes));
  return count <= most_logged_gpus ? std::optional(count) : std::nullopt;
}

void note_memory(const Cells& cells, std::optional<std::size_t> column,
                 std::optional<double>& peak_gib) {
  if (const auto used_mib = column ? reading_in(cells[*column]) : std::nullopt) {
    peak_gib = std::max(peak_gib.value_or(0), *used_mib * mib / gib);
  }
}

class LogReader {
public:
  LogReader(LogColumns columns, std::string_view origin) : columns_(columns), origin_(origin) {}

  void read(int line, const Cells& cells) {
    if (const auto again = columns_named(cells)) { // a second log may follow, with other fields
      columns_ = *again;
      return;
    }
    const auto is_reading = [](const std::string& cell) { return reading_in(cell).has_value(); };
    if (cells.size() != columns_.count) { // a message, or a row that was cut off
      damaged_lines_ += static_cast<int>(std::ranges::any_of(cells, is_reading));
      return;
    }
    const std::string& cell = cells[columns_.utilization];
    const auto percent = reading_in(cell);
    if (percent && (*percent < 0 || *percent > 100)) {
      fail(line, {"utilization-out-of-range", {{"value", printable(cell)}}});
    }
    if (percent || cell == "-" || cell.starts_with('[') || fold(cell) == "na") {
      add(line, cells, percent);
    } else {
      damaged_lines_ += static_cast<int>(std::ranges::any_of(cells, is_reading));
    }
  }

  [[nodiscard]] int damaged_lines() const { return damaged_lines_; }

  // Once, at the end.
  std::vector<GpuSeries> series(std::vector<Finding>& findings) {
    if (series_.size() == 1 && !columns_.gpu) {
      const auto count = gpus_by_time(rows_);
      if (!count) {
        findings.push_back(Finding{"log-names-no-gpu"});
      }
      series_.resize(count.value_or(1), GpuSeries(series_.front()));
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        rows_[i].series = i % series_.size();
        series_[rows_[i].series].id = std::to_string(rows_[i].series);
      }
    }
    for (const LogRow& row : rows_) {
      if (row.utilization) {
        series_[row.series].utilization.push_back(*row.utilization);
      }
    }
    if (damaged_lines_ > 1) { // stopping nvidia-smi often cuts off the last
      findings.push_back({"log-lines-skipped", {{"lines", damaged_lines_}}});
    }
    return std::move(series_);
  }

private:
  void add(int line, const Cells& cells, std::optional<double> percent) {
    const std::string name = columns_.name ? printable(cells[*columns_.name]) : "";
    const std::string id = columns_.gpu ? printable(cells[*columns_.gpu]) : name;
    auto found = std::ranges::find(series_, id, &GpuSeries::id);
    if (found == series_.end()) {
      if (series_.size() == most_logged_gpus) {
        fail(line, {"too-many-gpus-logged", {{"most", most_logged_gpus}}});
      }
      found = series_.insert(found, {id, name});
    }
    note_memory(cells, columns_.memory_used, found->memory_used_gib);
    note_memory(cells, columns_.memory_total, found->memory_gib);
    rows_.push_back({static_cast<std::size_t>(found - series_.begin()),
                     percent ? std::optional(*percent / 100) : std::nullopt,
                     columns_.time ? time_of_day_s(cells[*columns_.time]) : std::nullopt});
  }

  [[noreturn]] void fail(int line, const Finding& problem) const {
    throw InputError({"at-line", {{"origin", origin_}, {"line", line}, {"problem", problem}}});
  }

  LogColumns columns_;
  std::string_view origin_;
  std::vector<GpuSeries> series_;
  std::vector<LogRow> rows_;
  int damaged_lines_ = 0;
};

} // namespace
} // namespace live

JobActivity parse_gpu_log(std::string_view text, const std::vector<std::string>& fields,
                          std::string_view origin) {
  JobActivity job;
  live::LogReader reader(live::find_columns(text, fields, origin, job.findings), origin);
  live::for_each_line(text, [&](int line, const live::Cells& cells) {
    reader.read(line, cells);
    return true;
  });
  const std::vector<live::GpuSeries> series = reader.series(job.findings);
  live::add_working_gpus(series, live::Tails::left_out, job);
  if (job.gpus.empty()) {
    throw InputError(
        {"log-has-no-readings",
         {{"origin", origin}, {"has_rows", series.size()}, {"damaged", reader.damaged_lines()}},
         "gpu-log"});
  }
  return job;
}

JobActivity read_gpu_log(const std::filesystem::path& path,
                         const std::vector<std::string>& fields) {
  return parse_gpu_log(read_text(path, live::max_log_bytes), fields, path.string());
}

} // namespace advisor
