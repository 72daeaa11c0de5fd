#pragma once

// What the readers of delimited and of JSON manifests share.

#include "even_sample.hpp"
#include "manifest_rows.hpp"
#include "naming.hpp"

#include <array>
#include <map>

namespace advisor {

inline constexpr std::size_t most_manifest_bytes = 256U << 20U; // the rest is taken to be like it

using ManifestCells = std::vector<std::pair<std::string, std::string>>; // each with its column

bool is_sample_path(std::string_view text);
ManifestRow row_of_cells(const ManifestCells& cells);

// Up to `up_to_bytes` of its content, and their share of the whole.
std::pair<std::string, double> start_of_manifest(const SampleRef& file, std::size_t up_to_bytes);

// Counts rows by split, and keeps an even sample of each.
class RowDraw {
public:
  // `make` is called only for a row that may be kept.
  template <class Make> void offer(std::string_view split, Make make) {
    constexpr std::size_t most_kept = 2000;
    Drawn& drawn = splits_.at(
        static_cast<std::size_t>(place_within({}, split).split.value_or(Split::training)));
    const std::uint64_t hash = hash_of(drawn.rows++, "row");
    if (drawn.kept.size() < most_kept || hash < drawn.kept.rbegin()->first) {
      drawn.kept.emplace(hash, make());
    }
    if (drawn.kept.size() > most_kept) {
      drawn.kept.erase(std::prev(drawn.kept.end()));
    }
  }

  [[nodiscard]] std::uint64_t rows() const {
    return splits_[0].rows + splits_[1].rows + splits_[2].rows;
  }
  [[nodiscard]] bool is_empty() const { return rows() == 0; }

  // The first split that has rows is trained on, and the next is held out.
  ManifestRows finish(double share_read);

private:
  struct Drawn {
    std::map<std::uint64_t, ManifestRow> kept;
    std::uint64_t rows = 0;
  };
  std::array<Drawn, 3> splits_;
};

// Of rows of JSON, or of one document that holds them. Empty if they name no samples.
std::optional<ManifestRows> json_manifest_rows(const SampleRef& file, const TimeUp& stop);

} // namespace advisor
