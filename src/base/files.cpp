#include "advisor/base/files.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/signals.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

namespace advisor {
namespace fs = std::filesystem;
namespace {

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    content.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

[[noreturn]] void refuse_write(const fs::path& path, const std::string& reason) {
  throw Failure({"cannot-write", {{"path", path.string()}, {"reason", reason}}});
}

// The descriptor of ours that a path such as /dev/stdout or /dev/fd/3 leads to.
std::optional<int> descriptor_named(fs::path path) {
  constexpr int most_links = 8;
  std::error_code error;
  for (int links = 0; links < most_links && !error; ++links) {
    if (is_same_file(path.parent_path(), "/proc/self/fd")) {
      return whole_number(path.filename().string());
    }
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

// Returns why it failed, or nothing.
std::string replace_whole(const fs::path& target, std::string_view content,
                          std::optional<mode_t> mode) {
  const fs::path partial = target.parent_path() / fmt::format(".advisor-{}.partial", ::getpid());
  ::unlink(partial.c_str());
  Descriptor file(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.is_open() && (!mode || ::fchmod(file.get(), *mode) == 0) &&
      write_all(file.get(), content) && ::fsync(file.get()) == 0 && ::close(file.release()) == 0 &&
      ::rename(partial.c_str(), target.c_str()) == 0) {
    return "";
  }
  std::string reason = last_system_error();
  ::unlink(partial.c_str());
  return reason;
}

} // namespace

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const Descriptor old(std::exchange(fd_, other.release()));
  return *this;
}

Descriptor::~Descriptor() {
  if (is_open()) {
    ::close(fd_);
  }
}

int Descriptor::release() { return std::exchange(fd_, -1); }

Pipe make_pipe(int flags) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | flags) != 0) {
    throw Failure({"system-call-failed", {{"call", "pipe"}, {"cause", last_system_error()}}});
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string last_system_error() { return std::generic_category().message(errno); }

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto refuse_size = [&] {
    throw InputError({"file-too-large", {{"path", path.string()}, {"max_bytes", max_bytes}}});
  };
  std::string content;
  if (struct stat status{};
      file.is_open() && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    if (std::cmp_greater(status.st_size, max_bytes)) {
      refuse_size();
    }
    content.reserve(static_cast<std::size_t>(status.st_size));
  }
  std::array<char, 65536> chunk{};
  while (true) {
    const ssize_t got = file.is_open() ? ::read(file.get(), chunk.data(), chunk.size()) : -1;
    if (got == 0) {
      return content;
    }
    if (got < 0 && errno != EINTR) {
      throw InputError({"cannot-read", {{"path", path.string()}, {"cause", last_system_error()}}});
    }
    content.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    if (content.size() > max_bytes) {
      refuse_size();
    }
  }
}

std::string read_text(const fs::path& path, std::size_t max_bytes) {
  std::string bytes = read_file(path, max_bytes);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) {
    return bytes.erase(0, bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t bytes_left = bytes.size();
  std::size_t room_left = text.size();
  const std::unique_ptr<void, int (*)(iconv_t)> converter(::iconv_open("UTF-8", "UTF-16"),
                                                          ::iconv_close);
  ::iconv(converter.get(), &from, &bytes_left, &to, &room_left);
  if (bytes_left > 0) {
    throw InputError({"damaged-utf16", {{"path", path.string()}}});
  }
  return text.erase(text.size() - room_left);
}

std::optional<std::string> read_small_file(const fs::path& path) {
  try {
    return read_file(path, 16U << 20U);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  if (descriptor_named(path)) {
    return;
  }
  if (!fs::is_directory(path.has_parent_path() ? path.parent_path() : ".", ignored) ||
      fs::is_directory(path, ignored) || path.empty()) {
    throw Failure({"no-such-folder", {{"path", path.string()}}});
  }
  // Renaming over a file asks only for its folder's leave, and root needs none.
  if (struct stat existing{};
      ::stat(path.c_str(), &existing) == 0 &&
      ((existing.st_mode & 0222U) == 0 || ::access(path.c_str(), W_OK) != 0)) {
    throw Failure({"read-only", {{"path", path.string()}}});
  }
}

void write_file(const fs::path& path, std::string_view content) {
  check_writable(path);
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  // A file that the shell opened is written where it stands, and a device cannot be renamed over.
  if (const auto open = descriptor_named(path); open || (exists && !S_ISREG(existing.st_mode))) {
    const Descriptor stream(open ? ::dup(*open) : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream.is_open() || !write_all(stream.get(), content)) {
      refuse_write(path, last_system_error());
    }
    return;
  }
  std::error_code ignored;
  const fs::path target = exists ? fs::canonical(path, ignored) : path; // keep a link a link
  defer_signals();
  const std::string failure = replace_whole(
      target, content, exists ? std::optional(existing.st_mode & 0777U) : std::nullopt);
  deliver_signals();
  if (!failure.empty()) {
    refuse_write(path, failure);
  }
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

Descriptor lock_file(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open() || ::flock(file.get(), LOCK_EX) != 0) {
    refuse_write(path, last_system_error());
  }
  return file;
}

std::vector<fs::path> json_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".json") {
      files.push_back(entry.path());
    }
  }
  if (error) {
    throw Failure(fmt::format("cannot list {}: {}.", folder.string(), error.message()));
  }
  std::ranges::sort(files);
  return files;
}

} // namespace advisor
