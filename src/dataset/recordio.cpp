// MXNet RecordIO. A part is: the magic number, 3 bits of continuation with 29 of length, and data
// padded to four bytes. The writer splits a record wherever its data holds the magic number.

#include "bytes.hpp"
#include "container.hpp"

namespace advisor {
namespace {

constexpr std::string_view magic = "\x0A\x23\xD7\xCE";
constexpr std::uint64_t whole_record = 0;
constexpr std::uint64_t last_part = 3;

// After a flag, a label and two ids; a flag above zero counts further labels.
std::vector<RecordPart> image_in(ByteView record) {
  const std::uint64_t start = 24 + 4 * little_endian(record, 0, 4);
  return start < record.size() && looks_like_image(record.subspan(start))
             ? std::vector<RecordPart>{{record.subspan(start)}}
             : std::vector<RecordPart>{};
}

void read_recordio(ShardStream& stream, const RecordSink& sink) {
  Bytes header;
  Bytes record;
  std::uint64_t offset = 0;
  while (true) {
    const std::uint64_t part_offset = stream.offset();
    header.clear();
    if (stream.append(8, header) == 0 && part_offset == offset) {
      return;
    }
    if (header.size() < 8 || !has_at(header, 0, magic)) {
      stream.fail(header.size() < 8 ? Finding{"record-cut-short"} : Finding{"record-without-magic"},
                  part_offset);
    }
    const std::uint64_t part = little_endian(header, 4, 4) >> 29U;
    const std::uint64_t length = little_endian(header, 4, 4) & 0x1FFFFFFFU;
    const std::uint64_t padding = (4 - length % 4) % 4;
    stream.append_exactly(length + padding, record, part_offset);
    record.resize(record.size() - padding);
    if (part != whole_record && part != last_part) {
      record.insert(record.end(), header.begin(), header.begin() + 4);
      continue;
    }
    if (!sink(offset, image_in(record))) {
      return;
    }
    record.clear();
    offset = stream.offset();
  }
}

} // namespace

const Container recordio_container = {
    "recordio", [](ByteView head) { return has_at(head, 0, magic); },
    [](std::string_view name) { return name.ends_with(".rec"); }, read_recordio, true};

} // namespace advisor
