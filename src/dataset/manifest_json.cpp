#include "advisor/base/json.hpp"
#include "advisor/base/text.hpp"
#include "manifest_draw.hpp"
#include "text/text_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace advisor {
namespace {

using JsonNode = nlohmann::json;

constexpr std::size_t most_document_bytes = 1U << 30U;
constexpr std::size_t most_lists = 64;
constexpr std::size_t most_row_cells = 10'000;

std::string split_cell(const ManifestCells& cells) {
  const auto cell = std::ranges::find(cells, "split", &ManifestCells::value_type::first);
  return cell != cells.end() ? cell->second : "";
}

// One object that holds the rows: in a list under some key, as in COCO, or each under its id.
class DocumentRows : public nlohmann::json_sax<JsonNode> {
public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override {
    return add_number(static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return add_number(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return add_number(value);
  }
  bool binary(binary_t& /*value*/) override { return true; }
  bool string(string_t& value) override {
    return key_ == "split" || is_sample_path(value) ? add(value) : true;
  }
  bool key(string_t& name) override {
    list_ = depth_ == 1 ? name : list_;
    key_ = depth_ == row_depth_ ? name : key_;
    return true;
  }
  bool start_object(std::size_t /*size*/) override {
    if (++depth_ > 1 && row_depth_ == 0) {
      row_depth_ = depth_;
    }
    return true;
  }
  bool end_object() override {
    if (depth_-- == row_depth_) {
      const std::string list = row_depth_ == 2 ? "" : list_;
      const ManifestRow row = row_of_cells(cells_);
      if (!row.paths.empty() && (lists_.size() < most_lists || lists_.contains(list))) {
        lists_[list].offer(split_cell(cells_), [&] { return ManifestRow(row); });
        is_coco_ = is_coco_ || (list == "images" && row.paths.front().first == "file_name");
      }
      cells_.clear();
      row_depth_ = 0;
    }
    return true;
  }
  bool start_array(std::size_t /*size*/) override { return ++depth_ > 1; }
  bool end_array() override { // COCO's annotations are far longer than its images
    ended_ = --depth_ == 1 && is_coco_;
    return !ended_;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const JsonNode::exception& /*error*/) override {
    return false;
  }

  [[nodiscard]] bool ended_early() const { return ended_; }
  [[nodiscard]] bool is_unfinished() const { return depth_ > 0 && !ended_; }
  [[nodiscard]] bool has_rows() const { return !lists_.empty(); }

  ManifestRows longest_list() {
    RowDraw& draw = std::ranges::max_element(lists_, {}, [](const auto& entry) {
                      return entry.second.rows();
                    })->second;
    ManifestRows rows = draw.finish(1);
    rows.layout = is_coco_ ? "coco" : "";
    return rows;
  }

private:
  bool add(const std::string& value) {
    if (row_depth_ > 0 && cells_.size() < most_row_cells) {
      cells_.emplace_back(key_, value);
    }
    return true;
  }
  bool add_number(double value) { return depth_ == row_depth_ ? add(std::to_string(value)) : true; }

  std::map<std::string, RowDraw> lists_;
  ManifestCells cells_;
  std::string list_;
  std::string key_;
  std::int64_t depth_ = 0;
  std::int64_t row_depth_ = 0;
  bool is_coco_ = false;
  bool ended_ = false;
};

std::optional<ManifestRows> document_rows(const SampleRef& file) {
  // Little is read of a file of lines, or of one whose images come first.
  for (std::size_t bytes = most_document_bytes >> 12U;; bytes *= 16) {
    const auto [text, share] = start_of_manifest(file, bytes);
    DocumentRows document;
    const bool is_whole = JsonNode::sax_parse(text, &document) && share >= 1;
    if (is_whole || document.ended_early()) {
      return document.has_rows() ? std::optional(document.longest_list()) : std::nullopt;
    }
    const bool may_go_on = document.is_unfinished() && trim(text).starts_with('{');
    if (!may_go_on || share >= 1 || bytes == most_document_bytes) {
      if (may_go_on && document.has_rows()) {
        throw BadSample(Finding{"not-whole-json"});
      }
      return std::nullopt;
    }
  }
}

void add_cells(const JsonNode& node, const std::string& column, int depth, ManifestCells& cells) {
  if (node.is_string() || (node.is_number() && depth > 1)) {
    cells.emplace_back(column, node.is_string() ? node.get<std::string>() : node.dump());
  } else if (node.is_structured() && depth > 0) {
    for (const auto& [key, item] : node.items()) {
      add_cells(item, column.empty() ? key : column, depth - 1, cells);
    }
  }
}

JsonNode parsed_row(std::string_view json) try {
  JsonNode node = JsonNode::parse(json, nullptr, false);
  // Python writes NaN for a missing value, and trainers read it.
  return node.is_discarded() ? JsonNode::parse(JsonView::parse_python(json, "").dump())
                             : std::move(node);
} catch (const InputError&) {
  return {};
}

ManifestCells cells_of_row(std::string_view json) {
  const JsonNode node = parsed_row(json);
  const auto has = [&](const char* key) { return node.contains(key); };
  ManifestCells cells;
  if (node.is_object() &&
      std::ranges::none_of(std::array{"messages", "conversations", "conversation", "chosen",
                                      "instruction", "input_ids"},
                           has)) {
    add_cells(node, "", 3, cells);
  }
  // A row of text may mention the recording or the page that it came from.
  std::erase_if(cells, [&](const auto& cell) {
    return has("text") && std::ranges::count(std::array{"text", "source", "url", "id", "title",
                                                        "meta", "metadata"},
                                             lower(cell.first)) > 0;
  });
  return cells;
}

} // namespace

ManifestRow manifest_row_in(std::string_view json) {
  ManifestRow row = row_of_cells(cells_of_row(json));
  row.content = hash_of(0, json); // its cells leave out the text
  return row;
}

std::optional<ManifestRows> json_manifest_rows(const SampleRef& file, const TimeUp& stop) {
  if (auto document = extension_of(file.path) == "json" ? document_rows(file) : std::nullopt) {
    return document;
  }
  ShardStream stream(file);
  RowSplitter rows = rows_of(stream);
  RowDraw draw;
  double share = 1;
  bool names_splits = false; // only then is every row parsed
  try {
    for (auto row = rows.next(); row; row = rows.next()) {
      const ManifestCells cells =
          draw.is_empty() || names_splits ? cells_of_row(row->text) : ManifestCells();
      if (draw.is_empty() && row_of_cells(cells).paths.empty()) {
        return std::nullopt;
      }
      names_splits = names_splits || !split_cell(cells).empty();
      draw.offer(split_cell(cells), [&] { return manifest_row_in(row->text); });
      if (constexpr std::uint64_t between_looks = 100'000;
          draw.rows() % between_looks == 0 && stop()) {
        share = stream.file_bytes_used() / static_cast<double>(file.bytes) *
                static_cast<double>(rows.offset()) / static_cast<double>(stream.offset());
        break;
      }
    }
  } catch (const BadRow&) {
    if (draw.is_empty()) {
      return std::nullopt;
    }
    throw;
  }
  return draw.is_empty() ? std::nullopt : std::optional(draw.finish(share));
}

} // namespace advisor
