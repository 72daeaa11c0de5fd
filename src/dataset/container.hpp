#pragma once

#include "shard_stream.hpp"

#include <functional>

namespace advisor {

// Receives each record's offset and its image, which is empty if it has none. False stops reading.
using RecordSink = std::function<bool(std::uint64_t offset, ByteView image)>;

// One record format. `read` throws BadSample, naming the offset.
struct Container {
  const char* name;
  bool (*matches)(ByteView head); // of the content, after any gzip
  void (*read)(ShardStream& stream, const RecordSink& sink);
};

extern const Container webdataset_container;
extern const Container tfrecord_container;
extern const Container recordio_container;

} // namespace advisor
