#include "log_columns.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor::live {
namespace {

// Folded, and without the unit in brackets.
std::string key_of(std::string_view heading) {
  return fold(heading.substr(0, heading.find_first_of("[(")));
}

std::optional<std::size_t> column_of(const Cells& headings,
                                     std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto found = std::ranges::find(headings, key, key_of); found != headings.end()) {
      return found - headings.begin();
    }
  }
  return std::nullopt;
}

// It counts up and starts again, or is zero throughout on a machine with one GPU.
bool is_index(const std::vector<Cells>& rows, std::size_t column) {
  constexpr std::int64_t most_gpus = 64;
  std::vector<std::int64_t> round;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::int64_t index = whole_number(rows[row][column]).value_or(-1);
    if (index < 0 || index >= most_gpus) {
      return false;
    }
    if (round.size() == row && (round.empty() || index > round.back())) {
      round.push_back(index);
    } else if (index != round[row % round.size()]) {
      return false;
    }
  }
  return round.front() == 0 || (round.size() > 1 && round.size() < rows.size());
}

} // namespace

Cells cells_of(std::string_view text) {
  const std::string plain = replaced(std::string(text), "\u00a0", " "); // as pasted from a web page
  std::string_view line = trim(plain);
  line = trim(line.substr(line.starts_with('#') ? 1 : 0));
  const auto has = [&](char mark) { return line.find(mark) != std::string_view::npos; };
  const char separator = has(';') ? ';' : has('\t') ? '\t' : has(',') ? ',' : ' ';
  if (separator == ' ') {
    Cells words = split(replaced(std::string(line), "\"", ""), ' ');
    // A log of one field has no separator, but may have a unit.
    const bool is_one_field = words.size() == 2 && words[1].find('%') != std::string::npos;
    return is_one_field ? Cells{words[0] + words[1]} : words;
  }
  Cells cells;
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find(separator, start), line.size());
    cells.emplace_back(trim(replaced(std::string(line.substr(start, end - start)), "\"", "")));
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

std::optional<double> reading_in(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_not_of("+-0123456789.,"), cell.size());
  const std::string unit = fold(cell.substr(end));
  if (!unit.empty() && unit != "mib" && unit != "mb") {
    return std::nullopt;
  }
  return decimal_number(replaced(std::string(cell.substr(0, end)), ",", "."));
}

std::optional<LogColumns> columns_named(const Cells& headings) {
  // pmon has "sm" too, but a row for each process.
  const bool is_dmon = column_of(headings, {"gpu"}) && !column_of(headings, {"pid"});
  const auto utilization = is_dmon ? column_of(headings, {"sm", "utilizationgpu"})
                                   : column_of(headings, {"utilizationgpu"});
  if (!utilization) {
    return std::nullopt;
  }
  return LogColumns{.count = headings.size(),
                    .utilization = *utilization,
                    .gpu = column_of(headings, {"index", "gpu", "uuid", "gpuuuid", "pcibusid",
                                                "gpubusid", "serial", "gpuserial"}),
                    .name = column_of(headings, {"name", "gpuname"}),
                    .time = column_of(headings, {"timestamp"}),
                    .memory_used = column_of(headings, {"memoryused", "fb"}),
                    .memory_total = column_of(headings, {"memorytotal"})};
}

bool are_headings(const Cells& cells) {
  return (cells.size() > 1 && key_of(cells.front()) == "gpu" && !reading_in(cells[1]) &&
          column_of(cells, {"pwr", "pid", "fb", "mclk"})) ||
         column_of(cells, {"gtemp", "utilizationmemory", "memoryused", "memorytotal", "powerdraw",
                           "temperaturegpu"});
}

std::optional<LogColumns> columns_guessed(const std::vector<Cells>& rows) {
  LogColumns columns{.count = rows.front().size()};
  std::vector<std::size_t> with_sign;
  std::vector<std::size_t> in_range;
  for (std::size_t column = 0; column < columns.count; ++column) {
    const auto any = [&](const auto& holds) {
      return std::ranges::any_of(rows, [&](const Cells& row) { return holds(row[column]); });
    };
    const std::string& first = rows.front()[column];
    if (any([](const std::string& cell) { return cell.ends_with('%'); })) {
      with_sign.push_back(column);
    } else if (!columns.gpu && columns.count > 1 &&
               (first.starts_with("GPU-") || first.starts_with("0000") || is_index(rows, column))) {
      columns.gpu = column;
    } else if (std::ranges::count(first, ':') == 2) {
      columns.time = column;
    } else if (first.starts_with("NVIDIA") || first.starts_with("Tesla")) {
      columns.name = column;
    } else if (any([](const std::string& cell) { return whole_number(cell).has_value(); }) &&
               !any([](const std::string& cell) { return reading_in(cell) > 100; })) {
      in_range.push_back(column);
    }
  }
  // People ask for the GPU's utilization before its memory's. A third could be the fan's speed.
  if (with_sign.empty() ? in_range.size() != 1 : with_sign.size() > 2) {
    return std::nullopt;
  }
  columns.utilization = with_sign.empty() ? in_range.front() : with_sign.front();
  return columns;
}

} // namespace advisor::live
