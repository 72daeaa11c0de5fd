#include "manifest_rows.hpp"

#include "advisor/base/csv.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"
#include "bytes.hpp"
#include "even_sample.hpp"
#include "naming.hpp"
#include "text/text_file.hpp"

#include <nlohmann/json.hpp>

#include <map>
#include <unordered_set>

namespace advisor {
namespace {

using JsonNode = nlohmann::json;

constexpr std::size_t most_sampled_rows = 2000;
constexpr std::size_t most_table_bytes = 256U << 20U; // the rest is taken to be like it
constexpr std::size_t most_coco_bytes = 1U << 30U;
constexpr std::size_t start_bytes = 64U << 10U;
constexpr int lines_to_decide = 60;

bool is_sample_path(std::string_view text) {
  constexpr std::size_t longest_path = 4096;
  return text.size() < longest_path && text.find('.') != std::string_view::npos &&
         sort_by_name(text) != Sort::other;
}

class RowDraw {
public:
  template <class Make> void offer(Make make) {
    const std::uint64_t hash = hash_of(rows_++, "row");
    if (kept_.size() < most_sampled_rows || hash < kept_.rbegin()->first) {
      kept_.emplace(hash, make());
    }
    if (kept_.size() > most_sampled_rows) {
      kept_.erase(std::prev(kept_.end()));
    }
  }

  [[nodiscard]] std::uint64_t rows() const { return rows_; }

  ManifestRows finish(double share_read) {
    ManifestRows all{.rows = static_cast<double>(rows_) / share_read, .complete = share_read >= 1};
    for (auto& [hash, row] : kept_) {
      all.sample.push_back(std::move(row));
    }
    return all;
  }

private:
  std::map<std::uint64_t, ManifestRow> kept_;
  std::uint64_t rows_ = 0;
};

// Up to `most_bytes` of its content, and their share of the whole.
std::pair<std::string, double> start_of(const SampleRef& file, std::size_t most_bytes) {
  ShardStream stream(file);
  Bytes bytes;
  const bool is_whole = stream.append(most_bytes, bytes) < most_bytes;
  if (file.bucket == nullptr && file.held.empty() && !stream.compressed() &&
      (has_at(bytes, 0, "\xFF\xFE") || has_at(bytes, 0, "\xFE\xFF"))) {
    return {read_text(file.path, most_table_bytes), 1};
  }
  std::string text(bytes.begin() + (has_at(bytes, 0, "\xEF\xBB\xBF") ? 3 : 0), bytes.end());
  text.resize(is_whole ? text.size() : std::min(text.size(), text.find_last_of("\r\n")));
  return {std::move(text),
          is_whole ? 1 : stream.file_bytes_used() / static_cast<double>(file.bytes)};
}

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
  for (const char separator : {'\t', ',', ';', '|', ' '}) {
    std::pair<int, int> found; // rows with a path, and those with further cells too
    int lines = 0;
    try {
      for_each_row(start, separator, origin, [&](const std::vector<std::string>& cells) {
        const bool has_path = std::ranges::any_of(cells, is_sample_path);
        found.first += has_path ? 1 : 0;
        found.second += has_path && cells.size() > 1 && separator != ' ' ? 1 : 0;
        return ++lines < lines_to_decide;
      });
    } catch (const InputError&) {
      continue; // quotation marks that make no sense with this one
    }
    // A path may hold spaces, so those part cells only where nothing else finds one.
    if (found > most && (separator != ' ' || most.first == 0)) {
      most = found;
      best = separator;
    }
  }
  return best;
}

std::optional<ManifestRows> table_rows(const SampleRef& file, const std::string& start) {
  const char separator = separator_of(start, file.path);
  if (separator == 0) {
    return std::nullopt;
  }
  const auto [text, share] = start_of(file, most_table_bytes);
  RowDraw draw;
  std::vector<std::string> headings;
  bool lists_boxes = false; // with a row for each, so that an image comes up many times
  std::unordered_set<std::uint64_t> images;
  for_each_row(text, separator, file.path, [&](const std::vector<std::string>& cells) {
    const auto path = std::ranges::find_if(cells, is_sample_path);
    if (path == cells.end()) {
      if (draw.rows() == 0 && cells.size() >= headings.size()) {
        headings = cells;
        lists_boxes =
            std::ranges::count(cells, "xmin", fold) + std::ranges::count(cells, "bbox", fold) > 0;
      }
    } else if (!lists_boxes || images.insert(hash_of(0, *path)).second) {
      draw.offer([&] {
        ManifestRow row;
        for (std::size_t i = 0; i < cells.size(); ++i) {
          if (is_sample_path(cells[i])) {
            row.paths.emplace_back(
                std::to_string(i) + " " + (i < headings.size() ? headings[i] : ""), cells[i]);
          }
        }
        return row;
      });
    }
    return true;
  });
  return draw.finish(share);
}

// Takes the file names from the list of images, and stops there: the annotations are far longer.
class CocoImages : public nlohmann::json_sax<JsonNode> {
public:
  explicit CocoImages(RowDraw& draw) : draw_(draw) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool string(string_t& value) override {
    if (in_images_ && depth_ == 3 && key_ == "file_name") {
      draw_.offer([&] { return ManifestRow{{{"file_name", value}}}; });
    }
    return true;
  }
  bool key(string_t& name) override {
    in_images_ = depth_ == 1 ? name == "images" : in_images_;
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return ++depth_ > 0; }
  bool end_object() override { return --depth_ > 0; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ > 1; }
  bool end_array() override {
    ended_ = --depth_ == 1 && in_images_;
    return !ended_;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const JsonNode::exception& /*error*/) override {
    return false;
  }

  [[nodiscard]] bool ended() const { return ended_; }

private:
  RowDraw& draw_;
  std::string key_;
  std::int64_t depth_ = 0;
  bool in_images_ = false;
  bool ended_ = false;
};

std::optional<ManifestRows> coco_rows(const SampleRef& file, const std::string& start) {
  const auto has = [&](const char* key) { return start.find(key) != std::string::npos; };
  if (!has(R"("file_name")") && !has(R"("category_id")") && !has(R"("categories")")) {
    return std::nullopt;
  }
  RowDraw draw;
  // A list of images that comes first is seldom a tenth as long as the file may be.
  for (std::size_t bytes = most_coco_bytes / 16;; bytes *= 16) {
    draw = {};
    const auto [text, share] = start_of(file, bytes);
    CocoImages pass(draw);
    JsonNode::sax_parse(text, &pass);
    if (pass.ended() || share >= 1 || bytes == most_coco_bytes) {
      if (draw.rows() > 0 && !pass.ended()) {
        throw BadSample(Finding{"cut-short"});
      }
      break;
    }
  }
  ManifestRows rows = draw.finish(1);
  rows.layout = "coco";
  return rows.rows > 0 ? std::optional(std::move(rows)) : std::nullopt;
}

void add_paths(const JsonNode& node, const std::string& column, int depth, ManifestRow& row) {
  if (node.is_string() && is_sample_path(node.get_ref<const std::string&>())) {
    row.paths.emplace_back(column, node.get<std::string>());
  } else if (node.is_structured() && depth > 0) {
    for (const auto& [key, item] : node.items()) {
      add_paths(item, column.empty() ? key : column, depth - 1, row);
    }
  }
}

std::optional<ManifestRows> json_rows(SampleRef file, const std::string& start,
                                      const TimeUp& stop) {
  if (auto coco = coco_rows(file, start)) {
    return coco;
  }
  hold_as_utf8(file);
  ShardStream stream(file);
  RowSplitter rows = rows_of(stream);
  RowDraw draw;
  double share = 1;
  try {
    for (auto row = rows.next(); row; row = rows.next()) {
      if (draw.rows() == 0 && manifest_row_in(row->text).paths.empty()) {
        return std::nullopt;
      }
      draw.offer([&] { return manifest_row_in(row->text); });
      if (constexpr std::uint64_t between_looks = 100'000;
          draw.rows() % between_looks == 0 && stop()) {
        share = stream.file_bytes_used() / static_cast<double>(file.bytes) *
                static_cast<double>(rows.offset()) / static_cast<double>(stream.offset());
        break;
      }
    }
  } catch (const BadRow&) {
    if (draw.rows() == 0) {
      return std::nullopt;
    }
    throw;
  }
  return draw.rows() > 0 ? std::optional(draw.finish(share)) : std::nullopt;
}

} // namespace

ManifestRow manifest_row_in(std::string_view json) {
  const JsonNode node = JsonNode::parse(json, nullptr, false);
  ManifestRow row;
  const auto has = [&](const char* key) { return node.contains(key); };
  if (!node.is_object() ||
      std::ranges::any_of(std::array{"messages", "conversations", "conversation", "chosen",
                                     "instruction", "input_ids"},
                          has)) {
    return row;
  }
  add_paths(node, "", 3, row);
  const auto number = [&](const char* key) {
    return has(key) && node[key].is_number() ? std::max(node[key].get<double>(), 0.0) : 0;
  };
  if (has("offset")) { // as NeMo marks a segment
    row.start_s = number("offset");
    row.length_s = number("duration");
  }
  return row;
}

std::optional<ManifestRows> read_manifest_rows(const SampleRef& file, const TimeUp& stop) {
  std::optional<ManifestRows> rows;
  naming_faults(file, [&] {
    const std::string start = start_of(file, start_bytes).first;
    const std::string_view first = trim(start).substr(0, 1);
    rows = first == "{" || first == "[" ? json_rows(file, start, stop) : table_rows(file, start);
  });
  return rows;
}

} // namespace advisor
