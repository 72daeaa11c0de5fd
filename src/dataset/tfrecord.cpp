// A record is: length (8 bytes), its checksum (4), a tf.train.Example, and its checksum (4).

#include "bytes.hpp"
#include "container.hpp"
#include "naming.hpp"

#include <array>
#include <optional>

namespace advisor {
namespace {

constexpr std::size_t header_bytes = 12;

constexpr auto crc32c_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
    }
    table.at(byte) = crc;
  }
  return table;
}();

// Whether the four bytes after the first `count` are those bytes' masked CRC-32C.
bool checksum_holds(ByteView bytes, std::size_t count) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes.first(count)) {
    crc = (crc >> 8U) ^ crc32c_table[(crc ^ byte) & 0xFFU];
  }
  crc = ~crc;
  return static_cast<std::uint32_t>(((crc >> 15U) | (crc << 17U)) + 0xA282EAD8U) ==
         little_endian(bytes, count, 4);
}

std::optional<std::uint64_t> take_varint(ByteView& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint8_t byte = bytes.front();
    bytes = bytes.subspan(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  return std::nullopt;
}

// The parts in a protobuf message, whatever their features are called. On the way from an Example
// to a bytes value every field is length-delimited, so no other kind need be understood.
void find_parts(ByteView message, int depth, bool is_mask, std::vector<RecordPart>& parts) {
  // Packed numbers can start as an MP3 without a tag does.
  if (looks_like_image(message) || (looks_like_part(message) && message[0] != 0xFF)) {
    parts.push_back({message, is_mask});
    return;
  }
  while (depth > 0 && !message.empty()) {
    const auto tag = take_varint(message);
    const auto length = take_varint(message);
    constexpr std::uint64_t length_delimited = 2;
    if (!tag || !length || (*tag & 7U) != length_delimited || *length > message.size()) {
      break;
    }
    const ByteView field = message.first(*length);
    if (constexpr int entry_depth = 3;
        depth == entry_depth && *tag >> 3U == 1) { // a feature's name
      is_mask = place_within({}, std::string(field.begin(), field.end())).masks;
    } else {
      find_parts(field, depth - 1, is_mask, parts);
    }
    message = message.subspan(*length);
  }
}

void read_tfrecord(ShardStream& stream, const RecordSink& sink) {
  constexpr int example_depth = 5; // Features, map entry, Feature, BytesList, value
  Bytes bytes;
  while (true) {
    const std::uint64_t offset = stream.offset();
    bytes.clear();
    if (stream.append(header_bytes, bytes) == 0) {
      return;
    }
    if (bytes.size() < header_bytes || !checksum_holds(bytes, 8)) {
      stream.fail(bytes.size() < header_bytes ? Finding{"record-cut-short"}
                                              : Finding{"corrupt-record-length"},
                  offset);
    }
    const std::uint64_t length = little_endian(bytes, 0, 8);
    bytes.clear();
    stream.append_exactly(length, bytes, offset);
    stream.append_exactly(4, bytes, offset);
    if (!checksum_holds(bytes, length)) {
      stream.fail({"wrong-checksum"}, offset);
    }
    std::vector<RecordPart> parts;
    find_parts(ByteView(bytes).first(length), example_depth, false, parts);
    if (!sink(offset, parts)) {
      return;
    }
  }
}

} // namespace

const Container tfrecord_container = {
    "tfrecord",
    [](ByteView head) { return head.size() >= header_bytes && checksum_holds(head, 8); },
    [](std::string_view name) {
      return name.find(".tfrec") != std::string_view::npos && !name.ends_with(".idx") &&
             !name.ends_with(".index");
    },
    read_tfrecord};

} // namespace advisor
