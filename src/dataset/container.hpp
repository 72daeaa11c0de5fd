#pragma once

#include "shard_stream.hpp"

#include <array>
#include <functional>
#include <vector>

namespace advisor {

// An image, a recording or a video in a record.
struct RecordPart {
  ByteView bytes;
  bool is_mask = false; // by its name
};

bool looks_like_part(ByteView head);

// Receives each record's offset and its parts, if it has any. False stops reading.
using RecordSink = std::function<bool(std::uint64_t offset, const std::vector<RecordPart>& parts)>;

// One record format. `read` throws BadSample, naming the offset.
struct Container {
  const char* name;
  bool (*matches)(ByteView head);               // of the content, after any gzip
  bool (*is_named)(std::string_view file_name); // in lower case
  void (*read)(ShardStream& stream, const RecordSink& sink);
  bool splittable = false; // its loaders let several processes read one shard
};

#define ADVISOR_CONTAINER(name) extern const Container name;
#include "containers.inc"
#undef ADVISOR_CONTAINER

inline constexpr std::array containers = {
#define ADVISOR_CONTAINER(name) &(name),
#include "containers.inc"
#undef ADVISOR_CONTAINER
};

} // namespace advisor
