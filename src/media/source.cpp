#include "source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

namespace advisor::media {
namespace {

constexpr std::int64_t block_bytes = 512 << 10;
constexpr std::size_t most_blocks = 256;

} // namespace

Link::Link(const char* job, const char* scratch, const char* answers)
    : scratch_(::open(scratch, O_RDONLY | O_CLOEXEC)),
      answers_(::open(answers, O_RDONLY | O_CLOEXEC)) {
  std::ifstream list(job);
  for (Entry entry; list >> entry.bytes >> entry.start_s >> entry.length_s && list.get() == ' ' &&
                    std::getline(list, entry.path, '\0');) {
    entries_.push_back(entry);
  }
}

std::int64_t Link::ask(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
  std::int64_t answer = 0;
  if (::read(answers_.get(), &answer, sizeof answer) != sizeof answer) {
    ::_exit(1); // advisor has gone
  }
  return answer;
}

void Link::say(const std::string& line) { ask(line); }

std::string Link::fetch(std::int64_t offset, std::int64_t count) {
  std::string bytes(static_cast<std::size_t>(ask(fmt::format("read {} {}", offset, count))), '\0');
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(::pread(scratch_.get(), bytes.data(), bytes.size(), 0), 0)));
  return bytes;
}

Source::Source(const Entry& entry, Link& link) : size_(entry.bytes) {
  if (entry.path.empty()) {
    link_ = &link;
    return;
  }
  file_ = Descriptor(::open(entry.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file_.is_open()) {
    throw Fault{"media-unreadable", last_system_error()};
  }
}

Source::Source(Descriptor file)
    : file_(std::move(file)), size_(::lseek(file_.get(), 0, SEEK_END)) {}

std::int64_t Source::seek(std::int64_t offset, int whence) {
  const std::int64_t from = whence == SEEK_END ? size_ : whence == SEEK_CUR ? position_ : 0;
  if (offset < -from || offset > INT64_MAX / 2 - from) {
    return -1;
  }
  return position_ = from + offset;
}

std::int64_t Source::read(std::span<char> room) {
  const std::int64_t got =
      link_ != nullptr
          ? read_linked(room)
          : std::max<std::int64_t>(::pread(file_.get(), room.data(), room.size(), position_), 0);
  position_ += got;
  bytes_read_ += static_cast<double>(got);
  return got;
}

std::int64_t Source::read_linked(std::span<char> room) {
  std::int64_t at = position_;
  while (!room.empty() && at < size_) {
    const std::int64_t start = at - at % block_bytes;
    if (!blocks_.contains(start)) {
      if (blocks_.size() == most_blocks) {
        blocks_.clear();
      }
      blocks_[start] = link_->fetch(start, block_bytes);
    }
    const std::string& block = blocks_[start];
    const auto inside = static_cast<std::size_t>(at - start);
    if (inside >= block.size()) {
      break;
    }
    const std::size_t copied = block.copy(room.data(), room.size(), inside);
    room = room.subspan(copied);
    at += static_cast<std::int64_t>(copied);
  }
  return at - position_;
}

Descriptor scratch_file() { return Descriptor(::memfd_create("converted", MFD_CLOEXEC)); }

} // namespace advisor::media
