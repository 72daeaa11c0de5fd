#include "content.hpp"

#include "../json/records.hpp"
#include "advisor/output/wording.hpp"
#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace advisor {
namespace {

constexpr auto columns = std::to_array<std::string_view>(
    {"plan",     "model",         "record",        "rank",          "cloud",    "region",
     "instance", "market",        "nodes",         "item",          "quantity", "unit",
     "unit_usd", "usd",           "usd_per_month", "samples_per_s", "hours",    "cost_usd_low",
     "cost_usd", "cost_usd_high", "usd_per_hour",  "price_as_of",   "note"});

using Record = std::map<std::string, std::string>;

// A spreadsheet runs what starts like a formula, quoted or not. Some split at semicolons too.
std::string text_cell(std::string_view raw) {
  std::string text;
  bool at_start = true;
  for (const char c : printable(raw)) {
    text += at_start && std::string_view("=+-@").find(c) != std::string_view::npos ? "'" : "";
    text += c == '"' ? "\"\"" : std::string(1, c == '\n' ? ' ' : c);
    at_start = c == ';' || (at_start && (c == ' ' || c == '\n' || c == '"'));
  }
  return text.find_first_of(",\";") == std::string::npos ? text : '"' + text + '"';
}

std::string number_cell(double value) { return fmt::format("{:.10g}", value); }

template <class T> void add_cells(const std::string& key, const T& value, Record& cells) {
  if constexpr (IsOptional<T>) {
    if (value) {
      add_cells(key, *value, cells);
    }
  } else if constexpr (std::same_as<T, Range>) {
    cells.insert({{key + "_low", number_cell(value.low)},
                  {key, number_cell(value.mid)},
                  {key + "_high", number_cell(value.high)}});
  } else if constexpr (std::same_as<T, std::string>) {
    cells[key] = text_cell(value);
  } else if constexpr (std::is_enum_v<T>) {
    cells[key] = name_of(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    cells[key] = number_cell(value);
  }
}

// A cell for each plain field, under its JSON key. `columns` picks from them.
template <SavedRecord Fields> Record cells_of(const Fields& fields, Keys keys = {}) {
  Record cells;
  for_each_field<Fields>([&](const auto& field) {
    if (is_among(key_of(field), keys)) {
      add_cells(std::string(key_of(field)), std::invoke(field.access, fields), cells);
    }
  });
  return cells;
}

Record with_heading(Record record, const SavedPlan& saved, const char* kind, std::size_t rank) {
  record.insert({{"plan", text_cell(saved.name)},
                 {"model", text_cell(saved.model)},
                 {"record", kind},
                 {"rank", std::to_string(rank)}});
  return record;
}

Record candidate_record(const SavedPlan& saved, const Candidate& row, std::size_t rank) {
  Record record = with_heading(cells_of(row), saved, "candidate", rank);
  record["usd_per_hour"] = number_cell(all_usd_per_hour(row).value_or(0));
  return record;
}

std::vector<Record> records_of(const SavedPlan& saved, std::optional<double> runs_per_month) {
  const Plan& plan = saved.plan;
  if (!plan.recommendation) {
    return {{{"plan", text_cell(saved.name)},
             {"model", text_cell(saved.model)},
             {"record", "infeasible"},
             {"note", text_cell(sentence_of(plan.infeasible.value_or(Infeasible{}).reason))}}};
  }
  std::vector<Record> records;
  for (const CostLine& line : plan.recommendation->cost_lines) {
    constexpr auto machine_keys = std::to_array<std::string_view>(
        {"cloud", "region", "instance", "market", "nodes", "price_as_of"});
    Record& record = records.emplace_back(
        with_heading(cells_of(*plan.recommendation, machine_keys), saved, "bill", 1));
    record.merge(cells_of(line));
    record["usd_per_month"] = runs_per_month ? number_cell(line.usd * *runs_per_month) : "";
  }
  records.push_back(candidate_record(saved, *plan.recommendation, 1));
  for (std::size_t i = 0; i < plan.alternatives.size(); ++i) {
    records.push_back(candidate_record(saved, plan.alternatives[i], i + 2));
  }
  return records;
}

} // namespace

std::string csv_report(const Report& report) {
  std::string text = join(std::vector<std::string>(columns.begin(), columns.end()), ",") + "\n";
  for (const SavedPlan& saved : report.plans) {
    for (Record& record : records_of(saved, report.runs_per_month)) {
      for (const std::string_view column : columns) {
        text += record[std::string(column)] + (column == columns.back() ? "\n" : ",");
      }
    }
  }
  return text;
}

} // namespace advisor
