// What one micro-batch holds: sequences that are padded, or packed, or of one length.

#include "sequences.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Best-fit packing leaves about this much unfilled, and two sequences of over half the length never
// share a row.
double sequences_a_row(const Lengths& lengths, double full) {
  if (lengths.longest > full) { // documents that run on from row to row
    return full / mean_length(lengths);
  }
  constexpr double most_filled = 0.99;
  const auto long_ones =
      std::ranges::count_if(lengths.parts, [&](double part) { return 2 * part > full; });
  const double long_share =
      static_cast<double>(long_ones) / static_cast<double>(lengths.parts.size());
  return 1 / std::min(std::max(mean_length(lengths) / full / most_filled, long_share), 1.0);
}

} // namespace

Sequences sequences_of(const ModelDescription& model, const Recipe& recipe) {
  const int batch = recipe.batch_size.value_or(1);
  const int count = recipe.objective == TrainingGoal::dpo ? 2 * batch : batch;
  Sequences sequences{.count = 1.0 * count, .samples = 1.0 * batch};
  if (!model.lengths) {
    return sequences;
  }
  const double full = model.input_size;
  if (recipe.packing) { // attention stays within each sample
    const LengthMoments each = longest_of(truncated(*model.lengths, full), 1);
    sequences.samples *= sequences_a_row(*model.lengths, full);
    sequences.square_share = each.mean_square / each.mean / full;
  } else if (!recipe.pad_to_length) {
    const LengthMoments padded = longest_of(*model.lengths, count);
    sequences.length_share = padded.mean / full;
    sequences.square_share = padded.mean_square / full / full;
    sequences.longest_share = model.lengths->longest / full;
    for (std::size_t i = 0; i < sequences.slowest.size(); ++i) {
      const double drawn = std::min(std::ldexp(count, static_cast<int>(i)), 1e9);
      sequences.slowest.at(i) = static_cast<float>(
          longest_of(*model.lengths, static_cast<int>(drawn)).mean / padded.mean);
    }
  }
  return sequences;
}

double slowest_multiple(const Sequences& sequences, int replicas) {
  if (sequences.slowest.front() == 0) {
    return 1;
  }
  const double place =
      std::min(std::log2(replicas), static_cast<double>(sequences.slowest.size()) - 1.001);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sequences.slowest.at(below), sequences.slowest.at(below + 1),
                   place - std::floor(place));
}

} // namespace advisor
