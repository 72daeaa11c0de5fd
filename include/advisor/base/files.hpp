#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// Owns a file descriptor, which may be -1.
class Descriptor {
public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] bool is_open() const { return fd_ >= 0; }
  int release();

private:
  int fd_;
};

struct Pipe {
  Descriptor read;
  Descriptor write;
};

// Closed on exec. `flags` are any others of pipe2. Throws a Failure.
Pipe make_pipe(int flags = 0);

// The text of `errno`.
std::string last_system_error();

// Throws an InputError if the file cannot be read or is larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// The same as UTF-8 without a byte order mark, from UTF-16 where that mark says so.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes);

// For /proc and /sys, where a missing file is an answer.
std::optional<std::string> read_small_file(const std::filesystem::path& path);

// Throws a Failure for a folder, a read-only file, or a file in a folder that does not exist.
void check_writable(const std::filesystem::path& path);

// Writes whole or not at all: an existing file survives any failure. Throws a Failure.
void write_file(const std::filesystem::path& path, std::string_view content);

// Through any link or other spelling. False if either is absent.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

// Held until it is destroyed, or the process ends. Waits for whoever holds it. Throws a Failure.
Descriptor lock_file(const std::filesystem::path& path);

// The *.json files of a folder, sorted.
std::vector<std::filesystem::path> json_files_in(const std::filesystem::path& folder);

} // namespace advisor
