#include "pieces.hpp"

#include <algorithm>

namespace advisor {

std::vector<Piece> small_pieces(const Dataset& dataset) {
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < dataset.sample.size(); ++i) {
    if (dataset.shards.empty()) {
      pieces.push_back({&dataset.sample[i]});
      continue;
    }
    const SampleRef& shard = dataset.shards[i % dataset.shards.size()];
    const std::uint64_t blocks = (shard.bytes + direct_alignment - 1) / direct_alignment;
    constexpr std::uint64_t scatter = 2654435761; // a prime, so that the offsets cover the shard
    pieces.push_back({&shard, i * scatter % blocks * direct_alignment,
                      (dataset.sample[i].bytes / direct_alignment + 1) * direct_alignment});
  }
  return pieces;
}

std::vector<Piece> largest_files(const Dataset& dataset) {
  std::vector<const SampleRef*> files;
  for (const SampleRef& file : dataset.shards.empty() ? dataset.sample : dataset.shards) {
    files.push_back(&file);
  }
  std::ranges::sort(files, std::greater{}, &SampleRef::bytes);
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < files.size() && 2 * files[i]->bytes >= files.front()->bytes; ++i) {
    pieces.push_back({files[i]});
  }
  return pieces;
}

} // namespace advisor
