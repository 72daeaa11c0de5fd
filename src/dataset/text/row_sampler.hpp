#pragma once

#include "layouts.hpp"

#include <map>
#include <set>

namespace advisor {

// Sees every row's size, and parses and keeps few enough to tokenize in a second or two. The same
// rows in the same order give the same sample.
class RowSampler {
public:
  // Throws BadRow. Unless it `must_check`, it parses only a row that it may keep.
  void offer(const RawRow& raw, bool must_check);

  // Each row offered since the last call stands for `weight` rows.
  void weigh(double weight);

  // `seen_share` is of the dataset's rows.
  TextSample finish(double seen_share) &&;

private:
  struct Stratum {
    TextStratum totals;
    double unweighed = 0;
    std::map<std::uint64_t, TextRow> kept; // by hash, so the lowest are an even draw
    std::uint64_t threshold = UINT64_MAX;
  };

  bool is_among_largest(std::uint64_t bytes);
  void check_pairing(const TextRow& row, std::uint64_t offset);
  void make_room();

  std::map<int, Stratum> strata_;
  std::multimap<double, TextRow> longest_; // by guessed tokens
  std::multiset<std::uint64_t> largest_bytes_;
  std::uint64_t rows_seen_ = 0;
  std::size_t kept_rows_ = 0;
  std::size_t kept_bytes_ = 0;
  std::size_t sequences_a_row_ = 0;
};

} // namespace advisor
