#pragma once

// What the probes of storage read.

#include "advisor/dataset/dataset.hpp"

#include <array>

namespace advisor {

inline constexpr std::array reader_counts = {1, 4, 16, 64};
inline constexpr std::size_t direct_alignment = 4096;

// A file, or one sample's worth of a shard.
struct Piece {
  const SampleRef* file = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = UINT64_MAX;
};

std::vector<Piece> small_pieces(const Dataset& dataset);
std::vector<Piece> largest_files(const Dataset& dataset);

} // namespace advisor
