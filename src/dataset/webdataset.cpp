// A tar file in which neighbouring members whose names agree up to the first dot are one sample.

#include "bytes.hpp"
#include "container.hpp"
#include "input_file.hpp"
#include "naming.hpp"
#include "tar_reader.hpp"

namespace advisor {
namespace {

void read_webdataset(ShardStream& stream, const RecordSink& sink) {
  TarReader tar(stream);
  std::string key;
  std::uint64_t offset = 0;
  std::vector<Bytes> members;
  std::vector<RecordPart> parts;
  std::size_t room = max_sample_bytes;
  while (const auto member = tar.next_member()) {
    const std::string member_key = sample_key_of(*member);
    if (member_key.empty()) {
      continue;
    }
    if (member_key != key) {
      if (!key.empty() && !sink(offset, parts)) {
        return;
      }
      key = member_key;
      offset = member->offset;
      members.clear();
      parts.clear();
      room = max_sample_bytes;
    }
    const bool is_mask = place_within({}, member->name.substr(key.size())).masks;
    if (Bytes bytes = tar.read(looks_like_part, room); looks_like_part(bytes)) {
      room -= bytes.size();
      parts.push_back({members.emplace_back(std::move(bytes)), is_mask});
    }
  }
  if (!key.empty()) {
    sink(offset, parts);
  }
}

} // namespace

const Container webdataset_container = {
    "webdataset", [](ByteView head) { return has_at(head, 257, "ustar"); },
    [](std::string_view name) {
      return name.ends_with(".tar") || name.ends_with(".tgz") || name.ends_with(".tar.gz");
    },
    read_webdataset};

} // namespace advisor
