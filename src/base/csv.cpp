#include "advisor/base/csv.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace advisor {
namespace {

constexpr std::size_t max_table_bytes = 64U << 20U;
constexpr std::size_t max_columns = 1000;
constexpr std::size_t max_rows = 200'000;
constexpr std::size_t max_cells = 3'000'000;
constexpr std::size_t max_heading_bytes = 100;
constexpr int max_title_lines = 50;

class Reader {
public:
  Reader(std::string_view text, char separator, std::string_view origin)
      : text_(text), origin_(origin), separator_(separator) {}

  [[nodiscard]] bool done() const { return text_.empty(); }
  [[nodiscard]] int line() const { return line_; }

  // Without empty cells at its end.
  std::vector<std::string> next() {
    const int first_line = line_;
    std::vector<std::string> cells;
    for (char end = separator_; end == separator_;) {
      std::string value;
      end = read_cell(value, first_line);
      cells.emplace_back(trim(value));
      if (cells.size() > max_columns) {
        fail(first_line, {"too-many-columns", {{"most", max_columns}}});
      }
    }
    while (!cells.empty() && cells.back().empty()) {
      cells.pop_back();
    }
    return cells;
  }

  [[noreturn]] void fail(int line, const Finding& problem) const {
    throw InputError({"at-line", {{"origin", origin_}, {"line", line}, {"problem", problem}}});
  }

private:
  // Any line end reads as a line feed, and so does the end of the text.
  char take() {
    const char c = text_.empty() ? '\n' : text_.front();
    text_.remove_prefix(text_.starts_with("\r\n") ? 2 : std::min<std::size_t>(text_.size(), 1));
    line_ += static_cast<int>(c == '\r' || c == '\n');
    return c == '\r' ? '\n' : c;
  }

  char read_cell(std::string& value, int first_line) {
    bool blank = true;
    for (char c = take();; c = take()) {
      if (c == separator_ || c == '\n') {
        return c;
      }
      if (c == '"' && blank) {
        read_quoted(value, first_line);
      } else {
        value += c;
      }
      blank = blank && (c == ' ' || c == '\t');
    }
  }

  void read_quoted(std::string& value, int first_line) {
    while (!text_.empty()) {
      const char c = take();
      if (c == '"' && !text_.starts_with('"')) {
        return;
      }
      value += c == '"' ? take() : c;
    }
    fail(first_line, {"unclosed-quote"});
  }

  std::string_view text_;
  std::string_view origin_;
  char separator_;
  int line_ = 1;
};

std::vector<std::string> missing_from(const std::vector<std::string>& cells,
                                      std::vector<std::string> required) {
  std::erase_if(required, [&](const std::string& name) {
    return std::ranges::count(cells, fold(name), fold) > 0;
  });
  return required;
}

void read_rows(Reader& reader, ExtraCells extra, CsvTable& table) {
  std::set<std::string> seen;
  for (std::string& heading : table.headings) {
    heading.resize(std::min(heading.size(), max_heading_bytes)); // every row holds a copy
    if (!fold(heading).empty() && !seen.insert(fold(heading)).second) {
      reader.fail(reader.line() - 1, {"repeated-heading", {{"heading", heading}}});
    }
  }
  std::size_t total_cells = 0;
  while (!reader.done()) {
    CsvRow row{reader.line()};
    std::vector<std::string> cells = reader.next();
    if (cells.size() > table.headings.size() && extra == ExtraCells::refuse) {
      reader.fail(row.line, {"ragged-row",
                             {{"cells", cells.size()},
                              {"headings", table.headings.size()},
                              {"separator", table.separator}}});
    }
    if (!cells.empty() && cells != table.headings) {
      cells.resize(std::min(cells.size(), table.headings.size()));
      total_cells += cells.size();
      if (table.rows.size() == max_rows || total_cells > max_cells) {
        reader.fail(row.line,
                    {"table-too-large", {{"max_rows", max_rows}, {"max_cells", max_cells}}});
      }
      for (std::size_t i = 0; i < cells.size(); ++i) {
        row.cells[table.headings[i]] = std::move(cells[i]);
      }
      table.rows.push_back(std::move(row));
    }
  }
}

} // namespace

CsvTable parse_csv(std::string_view text, const std::vector<std::string>& required,
                   std::string_view origin, ExtraCells extra) {
  std::vector<std::string> fewest_missing = required;
  for (const char separator : {',', ';', '\t'}) {
    Reader reader(text, separator, origin);
    while (!reader.done() && reader.line() <= max_title_lines) {
      CsvTable table{separator, reader.next()};
      const std::vector<std::string> missing = missing_from(table.headings, required);
      if (missing.empty()) {
        read_rows(reader, extra, table);
        return table;
      }
      fewest_missing = missing.size() < fewest_missing.size() ? missing : fewest_missing;
    }
  }
  throw InputError(
      {"missing-column",
       {{"origin", origin}, {"missing", fewest_missing}, {"header", join(required, ",")}}});
}

CsvTable read_csv(const std::filesystem::path& path, const std::vector<std::string>& required) {
  return parse_csv(read_text(path, max_table_bytes), required, path.string());
}

void for_each_csv_row(std::string_view text, char separator, std::string_view origin,
                      const std::function<bool(const std::vector<std::string>&)>& take) {
  for (Reader reader(text, separator, origin); !reader.done() && take(reader.next());) {
  }
}

std::string_view cell(const CsvRow& row, std::string_view heading) {
  if (const auto exact = row.cells.find(std::string(heading)); exact != row.cells.end()) {
    return exact->second;
  }
  const auto found = std::ranges::find(row.cells, fold(heading),
                                       [](const auto& entry) { return fold(entry.first); });
  return found == row.cells.end() ? std::string_view() : found->second;
}

} // namespace advisor
