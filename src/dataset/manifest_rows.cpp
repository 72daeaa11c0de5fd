#include "manifest_rows.hpp"

#include "advisor/base/csv.hpp"
#include "advisor/base/text.hpp"
#include "manifest_draw.hpp"
#include "text/text_file.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace advisor {
namespace {

constexpr std::size_t start_bytes = 64U << 10U;
constexpr int lines_to_decide = 60;

// Tabs and bars part transcripts too, whose quotation marks need not pair up.
void for_each_row(std::string_view text, char separator, const std::string& origin,
                  const std::function<bool(const std::vector<std::string>&)>& take) {
  if (separator == ',' || separator == ';') {
    for_each_csv_row(text, separator, origin, take);
    return;
  }
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::vector<std::string> cells;
    while (!line.empty()) {
      const std::string_view cell = line.substr(0, line.find(separator));
      line.remove_prefix(std::min(cell.size() + 1, line.size()));
      const std::string_view bare = trim(cell);
      cells.emplace_back(bare.size() > 1 && bare.starts_with('"') && bare.ends_with('"')
                             ? bare.substr(1, bare.size() - 2)
                             : bare);
    }
    if (!take(cells)) {
      return;
    }
  }
}

// The one that finds the most paths; of equals, one that parts the rows at all. Zero if none does.
char separator_of(const std::string& start, const std::string& origin) {
  char best = 0;
  std::pair<int, int> most;
  std::ptrdiff_t most_paths = 0;
  for (const char separator : {'\t', ',', ';', '|', ' '}) {
    std::pair<int, int> found; // rows with a path, and those with further cells too
    std::ptrdiff_t paths = 0;
    int lines = 0;
    try {
      for_each_row(start, separator, origin, [&](const std::vector<std::string>& cells) {
        const bool has_path = std::ranges::any_of(cells, is_sample_path);
        paths += std::ranges::count_if(cells, is_sample_path);
        found.first += has_path ? 1 : 0;
        found.second += has_path && cells.size() > 1 && separator != ' ' ? 1 : 0;
        return ++lines < lines_to_decide;
      });
    } catch (const InputError&) {
      continue; // quotation marks that make no sense with this one
    }
    // A path may hold spaces, so those part cells only where that finds more paths.
    if (separator == ' ' ? paths > most_paths : found > most) {
      most = found;
      most_paths = paths;
      best = separator;
    }
  }
  return best;
}

// A table of boxes has a row for each, so that an image comes up many times.
class BoxRows {
public:
  void use_headings(const std::vector<std::string>& headings) {
    const auto has = [&](const char* name) { return std::ranges::count(headings, name, fold) > 0; };
    is_named_ = has("xmin") || has("bbox") || (has("x1") && has("y2"));
    has_headings_ = headings.size() > corners;
  }

  // Without headings, four numbers side by side with one image are a box. A row that is repeated
  // as it is makes a further sample, as oversampling does.
  bool adds_only_a_box(const std::vector<std::string>& cells, const std::string& path) {
    if (is_named_) {
      return !first_boxes_.emplace(hash_of(0, path), 0).second;
    }
    if (has_headings_ || cells.size() <= corners || sort_by_name(path) != Sort::image ||
        std::ranges::count_if(cells, is_sample_path) > 1) {
      return false;
    }
    const auto box = std::search_n(cells.begin(), cells.end(), corners, 0,
                                   [](const std::string& cell, int /*any*/) {
                                     return decimal_number(replaced(cell, ",", ".")).has_value();
                                   });
    if (box == cells.end()) {
      return false;
    }
    const std::uint64_t numbers = std::accumulate(box, cells.end(), std::uint64_t{0}, hash_of);
    return first_boxes_.emplace(hash_of(0, path), numbers).first->second != numbers;
  }

private:
  static constexpr std::size_t corners = 4;
  bool is_named_ = false;
  bool has_headings_ = false;
  std::unordered_map<std::uint64_t, std::uint64_t> first_boxes_; // by image, both hashed
};

std::optional<ManifestRows> table_rows(const SampleRef& file, const std::string& start) {
  const char separator = separator_of(start, file.path);
  if (separator == 0) {
    return std::nullopt;
  }
  const auto [text, share] = start_of_manifest(file, most_manifest_bytes);
  RowDraw draw;
  std::vector<std::string> headings;
  std::size_t split_column = 0;
  std::size_t path_column = 0;
  BoxRows boxes;
  for_each_row(text, separator, file.path, [&](const std::vector<std::string>& cells) {
    const auto path = std::ranges::find_if(cells, is_sample_path);
    if (path == cells.end() && draw.is_empty()) {
      if (cells.size() >= headings.size()) {
        headings = cells;
        std::ranges::transform(headings, headings.begin(), lower);
        boxes.use_headings(headings);
        split_column =
            static_cast<std::size_t>(std::ranges::find(headings, "split") - headings.begin());
      }
      return true;
    }
    // A row with a file of a kind that we do not read is named as skipped; a footer is not.
    const bool is_row = path != cells.end() ? !boxes.adds_only_a_box(cells, *path)
                                            : path_column < cells.size() &&
                                                  !extension_of(cells[path_column]).empty();
    path_column =
        path != cells.end() ? static_cast<std::size_t>(path - cells.begin()) : path_column;
    if (is_row) {
      draw.offer(
          split_column < std::min(headings.size(), cells.size()) ? cells[split_column] : "", [&] {
            ManifestCells named;
            for (std::size_t i = 0; i < cells.size(); ++i) {
              named.emplace_back(i < headings.size() && !headings[i].empty() ? headings[i]
                                                                             : std::to_string(i),
                                 cells[i]);
            }
            return row_of_cells(named);
          });
    }
    return true;
  });
  return draw.is_empty() ? std::nullopt : std::optional(draw.finish(share));
}

} // namespace

std::optional<ManifestRows> read_manifest_rows(SampleRef file, const TimeUp& stop) {
  std::optional<ManifestRows> rows;
  naming_faults(file, [&] {
    hold_as_utf8(file);
    const std::string start = start_of_manifest(file, start_bytes).first;
    const std::string_view first = trim(start).substr(0, 1);
    rows = first == "{" || first == "[" ? json_manifest_rows(file, stop) : table_rows(file, start);
  });
  return rows;
}

} // namespace advisor
