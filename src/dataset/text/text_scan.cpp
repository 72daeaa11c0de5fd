#include "text_scan.hpp"

#include "../even_sample.hpp"
#include "row_sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace advisor {
namespace {

// Parsing is about this much slower than finding where rows end.
constexpr double split_per_parsed = 16;
// So much is read and checked however short the time is.
constexpr double least_checked_bytes = 4U << 20U;
constexpr double window_bytes = 32U << 10U;
constexpr double least_windows = 16;
constexpr double most_windows = 8192;
constexpr double least_start_bytes = 64U << 10U;
constexpr std::uint64_t bytes_between_looks = 1U << 20U; // at the clock
// Assumed: how far the rest of a file may differ from a start that shows no trend.
constexpr double unseen_rest_spread = 0.2;

struct Seen {
  double rows = 0;
  double bytes = 0;

  void add(const RawRow& row) {
    ++rows;
    bytes += static_cast<double>(row.text.size());
  }
};

double bytes_of(const std::vector<const TextFile*>& files) {
  double bytes = 0;
  for (const TextFile* file : files) {
    bytes += static_cast<double>(file->source.bytes);
  }
  return bytes;
}

// Of the sum of evenly spaced draws. Differences between neighbours leave out any trend, which
// even spacing has already taken care of.
double variance_of_sum(const std::map<std::uint64_t, Seen>& windows, double Seen::* figure) {
  double squares = 0;
  for (auto at = windows.begin(); std::next(at) != windows.end(); ++at) {
    squares += std::pow(std::next(at)->second.*figure - at->second.*figure, 2);
  }
  return squares / 2;
}

// 0, 4, 2, 6, 1, ... of 8, so that a scan cut short has still been everywhere.
std::uint64_t bits_reversed(std::uint64_t index, std::uint64_t count) {
  std::uint64_t reversed = 0;
  for (std::uint64_t bit = 1; bit < count; bit <<= 1U) {
    reversed = (reversed << 1U) | ((index & bit) != 0 ? 1 : 0);
  }
  return reversed;
}

class Scanner {
public:
  Scanner(double files_each, const ScanLimits& limits)
      : files_each_(files_each), limits_(limits),
        unchecked_from_(std::max(limits.text_bytes / split_per_parsed, least_checked_bytes)) {}

  TextScan scan(const std::vector<TextFile>& files) && {
    std::vector<const TextFile*> plain;
    std::vector<const TextFile*> streamed;
    for (const TextFile& file : files) {
      (file.compressed ? streamed : plain).push_back(&file);
    }
    const double all_bytes = bytes_of(plain) + bytes_of(streamed);
    const double budget = std::max(limits_.text_bytes, least_checked_bytes);
    if (bytes_of(plain) > budget || !read_whole(plain)) {
      // A slow disk must not leave a plain file known by its start alone.
      sampler_ = {};
      seen_ = total_ = {};
      seen_file_bytes_ = 0;
      read_windows(plain, budget / split_per_parsed);
    }
    read_starts(streamed, budget);

    const double seen_share = seen_file_bytes_ / all_bytes / files_each_;
    TextScan scan{.sample = std::move(sampler_).finish(seen_share),
                  .rows = total_.rows,
                  .rows_seen = seen_.rows,
                  .seen_share = seen_share,
                  .starts_only = starts_only_};
    const auto spread = [](double variance, double bias, double total) {
      const double width = std::hypot(z_90 * std::sqrt(variance), bias) / std::max(total, 1.0);
      return Spread{width, width};
    };
    scan.sample.rows_spread = spread(variance_.rows, bias_.rows, total_.rows);
    scan.sample.bytes_spread = spread(variance_.bytes, bias_.bytes, total_.bytes);
    return scan;
  }

private:
  void take(const RawRow& row, Seen& part) {
    sampler_.offer(row, seen_.bytes < unchecked_from_);
    seen_.add(row);
    part.add(row);
  }

  void weigh(const Seen& part, double weight) {
    sampler_.weigh(weight * files_each_);
    total_.rows += weight * files_each_ * part.rows;
    total_.bytes += weight * files_each_ * part.bytes;
  }

  void report() const { limits_.progress(in_words({"reading-rows", {{"rows", seen_.rows}}})); }

  [[nodiscard]] bool is_late() const {
    report();
    return seen_.bytes > least_checked_bytes && limits_.stop_counting();
  }

  // False if the time ran out.
  bool read_whole(const std::vector<const TextFile*>& files) {
    return std::ranges::all_of(files, [&](const TextFile* file) {
      return !is_late() && read_start(*file, std::numeric_limits<double>::infinity());
    });
  }

  // Shares out the budget by size. What one file leaves goes to those after it.
  void read_starts(const std::vector<const TextFile*>& files, double budget) {
    double left = bytes_of(files);
    for (const TextFile* file : files) {
      const auto bytes = static_cast<double>(file->source.bytes);
      budget -= read_start(*file, budget * bytes / left).value_or(0);
      left -= bytes;
    }
  }

  // How much content it read; nothing if the time ran out in a plain file.
  std::optional<double> read_start(const TextFile& file, double most_bytes) {
    std::optional<double> read;
    naming_faults(file.source, [&] {
      ShardStream stream(file.source);
      RowSplitter rows = rows_of(stream);
      Seen part;
      std::vector<Seen> marks; // of the way through
      auto next_look = static_cast<std::uint64_t>(least_start_bytes);
      std::optional<RawRow> row = rows.next();
      for (; row; row = rows.next()) {
        if (row->offset >= next_look && part.rows > 0) {
          next_look = row->offset + std::min(row->offset, bytes_between_looks);
          if (static_cast<double>(row->offset) >= most_bytes || is_late()) {
            break;
          }
          marks.push_back(part);
        }
        take(*row, part);
      }
      if (!row) {
        weigh(part, 1);
        seen_file_bytes_ += static_cast<double>(file.source.bytes);
      } else if (file.compressed) {
        const double used = stream.file_bytes_used() * static_cast<double>(row->offset) /
                            static_cast<double>(stream.offset());
        extrapolate(part, marks.empty() ? part : marks[marks.size() / 2],
                    used / static_cast<double>(file.source.bytes));
        seen_file_bytes_ += used;
      } else {
        return;
      }
      read = static_cast<double>(stream.offset());
    });
    return read;
  }

  // Rows that grow or shrink within the part that was seen may go on doing so.
  void extrapolate(const Seen& part, const Seen& early, double share) {
    const double trend = std::abs(std::log(part.bytes / part.rows * early.rows / early.bytes));
    const double unseen = files_each_ * (1 / share - 1);
    weigh(part, 1 / share);
    bias_.rows += unseen * part.rows * (unseen_rest_spread - trend * std::log2(share));
    bias_.bytes += unseen * part.bytes * unseen_rest_spread / 2;
    starts_only_ = true;
  }

  // The files are taken as one, end to end, with a window at a random place in each equal part.
  void read_windows(const std::vector<const TextFile*>& files, double budget) {
    std::vector<std::uint64_t> starts = {0};
    for (const TextFile* file : files) {
      starts.push_back(starts.back() + file->source.bytes);
    }
    const std::uint64_t count = std::bit_floor(static_cast<std::uint64_t>(std::clamp(
        std::min(budget, bytes_of(files) / 2) / window_bytes, least_windows, most_windows)));
    const std::uint64_t stride = starts.back() / count;
    const std::uint64_t width = std::min(static_cast<std::uint64_t>(window_bytes), stride);
    std::map<std::uint64_t, Seen> windows;
    Seen all;
    for (std::uint64_t i = 0; i < count; ++i) {
      if (static_cast<double>(i) >= least_windows && limits_.stop_checking()) {
        break;
      }
      const std::uint64_t index = bits_reversed(i, count);
      // The first row is always met, so that rows far longer than a window leave a sample.
      const std::uint64_t begin =
          index * stride + (i == 0 ? 0 : hash_of(index, "window") % (stride - width + 1));
      Seen& window = windows[index];
      for (auto at = std::prev(std::ranges::upper_bound(starts, begin)); *at < begin + width;
           ++at) {
        const TextFile& file = *files[static_cast<std::size_t>(at - starts.begin())];
        naming_faults(file.source, [&] {
          read_rows_between(file, std::max(begin, *at) - *at, std::min(begin + width, at[1]) - *at,
                            [&](const RawRow& row) { take(row, window); });
        });
      }
      all = {all.rows + window.rows, all.bytes + window.bytes};
      report();
    }
    const auto covered = static_cast<double>(width * windows.size());
    const double weight = bytes_of(files) / covered;
    weigh(all, weight);
    seen_file_bytes_ += covered;
    const double scale = std::pow(weight * files_each_, 2);
    variance_.rows += scale * variance_of_sum(windows, &Seen::rows);
    variance_.bytes += scale * variance_of_sum(windows, &Seen::bytes);
  }

  double files_each_;
  const ScanLimits& limits_;
  double unchecked_from_;
  RowSampler sampler_;
  Seen seen_;
  Seen total_;    // as estimated for the whole dataset
  Seen variance_; // of that, from sampling
  Seen bias_;     // that it may have, from seeing only the starts of files
  double seen_file_bytes_ = 0;
  bool starts_only_ = false;
};

} // namespace

TextScan scan_text(const std::vector<TextFile>& files, double files_each,
                   const ScanLimits& limits) {
  return Scanner(files_each, limits).scan(files);
}

} // namespace advisor
