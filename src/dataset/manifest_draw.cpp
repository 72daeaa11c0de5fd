#include "manifest_draw.hpp"

#include "advisor/base/text.hpp"
#include "bytes.hpp"
#include "shard_stream.hpp"

#include <algorithm>

namespace advisor {

bool is_sample_path(std::string_view text) {
  constexpr std::size_t longest_path = 4096;
  return text.size() < longest_path && text.find('.') != std::string_view::npos &&
         sort_by_name(text) != Sort::other;
}

ManifestRow row_of_cells(const ManifestCells& cells) {
  ManifestRow row;
  std::ranges::copy_if(cells, std::back_inserter(row.paths),
                       [](const auto& cell) { return is_sample_path(cell.second); });
  for (const auto& [column, cell] : cells) {
    row.content = hash_of(row.content, cell);
  }
  const auto seconds = [&](std::string_view column) {
    const auto cell = std::ranges::find(cells, column, &ManifestCells::value_type::first);
    return cell != cells.end() ? decimal_number(replaced(cell->second, ",", ".")) : std::nullopt;
  };
  if (const auto start = seconds("offset") ? seconds("offset") : seconds("start")) {
    const double length_s = seconds("duration").value_or(seconds("end").value_or(*start) - *start);
    row.start_s = length_s > 0 ? std::max(*start, 0.0) : 0;
    row.length_s = std::max(length_s, 0.0);
  }
  return row;
}

std::pair<std::string, double> start_of_manifest(const SampleRef& file, std::size_t up_to_bytes) {
  ShardStream stream(file);
  Bytes bytes;
  const bool is_whole = stream.append(up_to_bytes, bytes) < up_to_bytes;
  std::string text(bytes.begin() + (has_at(bytes, 0, "\xEF\xBB\xBF") ? 3 : 0), bytes.end());
  // A JSON document may be all one line.
  text.resize(is_whole || trim(text).starts_with('{')
                  ? text.size()
                  : std::min(text.size(), text.find_last_of("\r\n")));
  return {std::move(text),
          is_whole ? 1 : stream.file_bytes_used() / static_cast<double>(file.bytes)};
}

ManifestRows RowDraw::finish(double share_read) {
  ManifestRows all{.complete = share_read >= 1};
  for (Drawn& drawn : splits_) {
    const double rows = static_cast<double>(drawn.rows) / share_read;
    if (all.rows > 0) {
      all.held_out_rows = all.held_out_rows > 0 ? all.held_out_rows : rows;
      continue;
    }
    all.rows = rows;
    for (auto& [hash, row] : drawn.kept) {
      all.sample.push_back(std::move(row));
    }
  }
  return all;
}

} // namespace advisor
