#pragma once

// Tables as spreadsheets save them.

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

struct CsvRow {
  int line = 0;
  std::map<std::string, std::string> cells; // by heading, as it stands in the file; trimmed
};

struct CsvTable {
  char separator = ',';
  std::vector<std::string> headings;
  std::vector<CsvRow> rows; // without the empty ones
};

// What becomes of a row with more cells than the header.
enum class ExtraCells : bool { refuse, ignore };

// The header is the first line on which commas, semicolons or tabs part all of `required`, however
// their case and punctuation differ. Throws an InputError that names `origin` and the line.
CsvTable parse_csv(std::string_view text, const std::vector<std::string>& required,
                   std::string_view origin, ExtraCells extra = ExtraCells::refuse);

// UTF-8, or UTF-16 with its byte order mark. Up to 64 MiB and 200,000 rows.
CsvTable read_csv(const std::filesystem::path& path, const std::vector<std::string>& required);

// For a table with no header that is known. Stops once `take` returns false.
void for_each_csv_row(std::string_view text, char separator, std::string_view origin,
                      const std::function<bool(const std::vector<std::string>&)>& take);

// Empty where the table has no such column.
std::string_view cell(const CsvRow& row, std::string_view heading);

} // namespace advisor
