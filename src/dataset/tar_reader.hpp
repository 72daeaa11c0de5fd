#pragma once

#include "bytes.hpp"
#include "shard_stream.hpp"

#include <exception>
#include <memory>
#include <optional>

struct archive;

namespace advisor {

struct TarMember {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;
  bool is_file = false;
  bool is_folder = false;
};

// What WebDataset groups members by: the name up to its first dot. Empty for what is no part of a
// sample: folders, hidden files and macOS's "._" twins.
std::string sample_key_of(const TarMember& member);

// A tar's members, from first to last. Failures throw BadSample.
class TarReader {
public:
  explicit TarReader(ShardStream& stream);

  std::optional<TarMember> next_member();

  // The member's first few bytes, and the rest if those are `wanted`. Empty past `room`.
  Bytes read(bool (*wanted)(ByteView head), std::size_t room);

private:
  int check(int result);

  ShardStream& stream_;
  Bytes chunk_;
  std::exception_ptr failure_;
  std::uint64_t offset_ = 0;
  bool in_member_ = false;
  bool ran_out_ = false;
  std::unique_ptr<archive, int (*)(archive*)> tar_;
};

} // namespace advisor
