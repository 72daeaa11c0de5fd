#pragma once

// The bytes of one file. dataset/reader_process.hpp describes the other end of the Link.

#include "advisor/base/files.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace advisor::media {

// One file cannot be used. `code` is that of a Finding.
struct Fault {
  const char* code;
  std::string cause;
};

struct Entry {
  std::int64_t bytes = 0;
  double start_s = 0;
  double length_s = 0; // of a segment; zero for the whole
  std::string path;    // empty where only advisor can read it
};

class Link {
public:
  Link(const char* job, const char* scratch, const char* answers);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  // Of the file that is next to be replied about.
  std::string fetch(std::int64_t offset, std::int64_t count);

  // Returns once advisor wants the next.
  void say(const std::string& line);

private:
  std::int64_t ask(const std::string& line);

  std::vector<Entry> entries_;
  Descriptor scratch_;
  Descriptor answers_;
};

class Source {
public:
  Source(const Entry& entry, Link& link);
  explicit Source(Descriptor file);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t position() const { return position_; }
  [[nodiscard]] double bytes_read() const { return bytes_read_; }

  // As lseek and read, but for errors, which read as the end of the file.
  std::int64_t seek(std::int64_t offset, int whence);
  std::int64_t read(std::span<char> room);

private:
  std::int64_t read_linked(std::span<char> room);

  Descriptor file_;
  Link* link_ = nullptr;
  std::map<std::int64_t, std::string> blocks_; // that came over the link
  std::int64_t size_ = 0;
  std::int64_t position_ = 0;
  double bytes_read_ = 0;
};

// A file with no name on any disk.
Descriptor scratch_file();

} // namespace advisor::media
