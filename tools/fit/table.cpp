#include "table.hpp"

#include "advisor/base/files.hpp"

namespace advisor::fit {

std::vector<Row> read_table(const std::filesystem::path& path) {
  std::vector<std::string> header;
  std::vector<Row> rows;
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char c : read_file(path, 64U << 20U)) {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || (c != ',' && c != '\n' && c != '\r')) {
      cells.back() += c;
    } else if (c == ',') {
      cells.emplace_back();
    } else if (c == '\n') {
      if (header.empty()) {
        header = cells;
      } else {
        Row& row = rows.emplace_back();
        for (std::size_t i = 0; i < header.size(); ++i) {
          row[header[i]] = cells.at(i);
        }
      }
      cells.assign(1, "");
    }
  }
  return rows;
}

double number(const Row& row, const std::string& column) { return std::stod(row.at(column)); }

int integer(const Row& row, const std::string& column) { return std::stoi(row.at(column)); }

bool mentions(const Row& row, const std::string& column, const std::string& text) {
  return row.at(column).find(text) != std::string::npos;
}

} // namespace advisor::fit
