#include "row_sampler.hpp"

#include "../even_sample.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::size_t max_kept_rows = 4096;
constexpr std::size_t max_kept_bytes = 2U << 20U;
constexpr std::size_t least_in_stratum = 2; // to tell its variance
constexpr double strata_a_doubling = 3;
constexpr std::size_t longest_kept = 12;
constexpr std::size_t largest_tracked = 32;
constexpr double least_unseen_growth = 2;

std::size_t held_bytes(const TextRow& row) {
  std::size_t bytes = 0;
  for (const TextSequence& sequence : row.sequences) {
    bytes += sequence.request.size();
  }
  return bytes;
}

double most_guessed(const TextRow& row) {
  double most = 0;
  for (const TextSequence& sequence : row.sequences) {
    most = std::max(most, sequence.guess.tokens);
  }
  return most;
}

// Hill's estimator: the largest of a tail that falls as a power grows as the count to this power.
double tail_index(const std::multiset<std::uint64_t>& largest) {
  double sum = 0;
  for (const std::uint64_t bytes : largest) {
    sum += std::log(static_cast<double>(bytes) / static_cast<double>(*largest.begin()));
  }
  return std::min(sum / std::max(static_cast<double>(largest.size()) - 1, 1.0), 1.0);
}

} // namespace

bool RowSampler::is_among_largest(std::uint64_t bytes) {
  if (largest_bytes_.size() == largest_tracked) {
    if (bytes <= *largest_bytes_.begin()) {
      return false;
    }
    largest_bytes_.erase(largest_bytes_.begin());
  }
  largest_bytes_.insert(bytes);
  return true;
}

void RowSampler::check_pairing(const TextRow& row, std::uint64_t offset) {
  if (sequences_a_row_ != 0 && sequences_a_row_ != row.sequences.size()) {
    throw BadRow({"mixed-pairs", {{"paired", row.sequences.size() > 1}}}, offset);
  }
  sequences_a_row_ = row.sequences.size();
}

void RowSampler::offer(const RawRow& raw, bool must_check) {
  const std::uint64_t bytes = raw.text.size();
  Stratum& stratum =
      strata_[static_cast<int>(strata_a_doubling * std::log2(static_cast<double>(bytes + 1)))];
  ++stratum.totals.rows_seen;
  ++stratum.unweighed;
  stratum.totals.most_bytes = std::max(stratum.totals.most_bytes, bytes);
  const std::uint64_t hash = hash_of(++rows_seen_, "row");
  const bool is_drawn = hash < stratum.threshold;
  if (!is_among_largest(bytes) && !is_drawn && !must_check) {
    return;
  }
  TextRow row = read_row(raw, is_drawn ? RowUse::counted : RowUse::checked);
  check_pairing(row, raw.offset);
  const double guessed = most_guessed(row);
  if (longest_.size() < longest_kept || guessed > longest_.begin()->first) {
    longest_.emplace(guessed, is_drawn ? row : read_row(raw, RowUse::counted));
    if (longest_.size() > longest_kept) {
      longest_.erase(longest_.begin());
    }
  }
  if (is_drawn) {
    ++kept_rows_;
    kept_bytes_ += held_bytes(row);
    stratum.kept.emplace(hash, std::move(row));
    make_room();
  }
}

// Neyman's allocation: a stratum's due is its rows, times their deviation, over the root of their
// cost. Both of those follow the size.
void RowSampler::make_room() {
  while (kept_rows_ > max_kept_rows || kept_bytes_ > max_kept_bytes) {
    Stratum* fullest = nullptr;
    double most = 0;
    for (auto& [size, stratum] : strata_) {
      const double fullness = static_cast<double>(stratum.kept.size()) /
                              static_cast<double>(stratum.totals.rows_seen) /
                              std::sqrt(static_cast<double>(stratum.totals.most_bytes));
      if (stratum.kept.size() > least_in_stratum && fullness > most) {
        fullest = &stratum;
        most = fullness;
      }
    }
    if (fullest == nullptr) {
      return;
    }
    const auto highest = std::prev(fullest->kept.end());
    fullest->threshold = highest->first;
    --kept_rows_;
    kept_bytes_ -= held_bytes(highest->second);
    fullest->kept.erase(highest);
  }
}

void RowSampler::weigh(double weight) {
  for (auto& [size, stratum] : strata_) {
    stratum.totals.rows += weight * stratum.unweighed;
    stratum.unweighed = 0;
  }
}

TextSample RowSampler::finish(double seen_share) && {
  TextSample sample;
  for (auto& [size, stratum] : strata_) {
    for (auto& [hash, row] : stratum.kept) {
      stratum.totals.sample.push_back(std::move(row));
    }
    sample.strata.push_back(std::move(stratum.totals));
  }
  for (auto& [guessed, row] : longest_) {
    sample.longest.push_back(std::move(row));
  }
  if (seen_share < 1) {
    sample.unseen_growth = least_unseen_growth * std::pow(seen_share, -tail_index(largest_bytes_));
  }
  return sample;
}

} // namespace advisor
