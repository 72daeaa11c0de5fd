#include "system.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <system_error>

namespace advisor::sandboxing {
namespace {

constexpr std::size_t copy_chunk_bytes = 1U << 30U;

std::vector<std::string> names_at(int parent, const char* name) {
  std::vector<std::string> names;
  const int folder = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* listing = folder < 0 ? nullptr : ::fdopendir(folder);
  if (listing == nullptr) {
    return names;
  }
  while (const dirent* entry = ::readdir(listing)) {
    if (const std::string_view found = entry->d_name; found != "." && found != "..") {
      names.emplace_back(found);
    }
  }
  ::closedir(listing);
  return names;
}

bool remove_at(int parent, const char* name) {
  if (::unlinkat(parent, name, 0) == 0 || errno == ENOENT) {
    return true;
  }
  const Descriptor folder(::openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder.is_open()) {
    return false;
  }
  ::fchmodat(parent, name, S_IRWXU, 0);
  for (const std::string& inner : names_at(folder.get(), ".")) {
    remove_at(folder.get(), inner.c_str());
  }
  return ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

void copy_bytes(const std::string& from, const Descriptor& copy) {
  const Descriptor source(static_cast<int>(checked(::open(from.c_str(), O_RDONLY | O_CLOEXEC))));
  // Nobody watches the disk while we copy.
  struct stat status{};
  if (struct statvfs disk{};
      ::fstat(source.get(), &status) == 0 && ::fstatvfs(copy.get(), &disk) == 0 &&
      static_cast<std::uint64_t>(status.st_size) > disk.f_bavail * disk.f_frsize / 2) {
    refuse(ENOSPC);
  }
  // The first shares blocks where it can, but stays within one file system.
  while (::copy_file_range(source.get(), nullptr, copy.get(), nullptr, copy_chunk_bytes, 0) > 0) {
  }
  while (checked(::sendfile(copy.get(), source.get(), nullptr, copy_chunk_bytes)) > 0) {
  }
}

struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

} // namespace

void must(long result, std::string_view call, std::string_view path) {
  if (result < 0) {
    const std::string cause = last_system_error();
    throw Failure({"sandbox-step-failed", {{"call", call}, {"path", path}, {"cause", cause}}});
  }
}

void refuse(int error) { throw std::system_error(error, std::generic_category()); }

long checked(long result) {
  if (result < 0) {
    refuse(errno);
  }
  return result;
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder == "/" || (!folder.empty() && path.starts_with(folder) &&
                           (path.size() == folder.size() || path[folder.size()] == '/'));
}

std::string joined(std::string_view folder, std::string_view name) {
  return std::string(folder == "/" ? "" : folder).append("/").append(name);
}

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).string();
}

std::vector<std::string> steps_down(std::string_view top, std::string_view path) {
  std::vector<std::string> steps;
  for (std::size_t end = top.size(); end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    steps.emplace_back(path.substr(0, end));
  }
  return steps;
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<std::string> names_in(const std::string& folder) {
  return names_at(AT_FDCWD, folder.c_str());
}

bool may_write(const std::string& path) {
  return ::access(path.c_str(), W_OK) == 0 || errno == EROFS;
}

bool write_text(const std::string& path, std::string_view text) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  return file.is_open() && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

void copy_entry(const std::string& from, const std::string& to, Contents contents) {
  struct stat status{};
  checked(::lstat(from.c_str(), &status));
  if (S_ISLNK(status.st_mode)) {
    checked(::symlink(link_target(from).c_str(), to.c_str()));
  } else if (S_ISREG(status.st_mode)) {
    const Descriptor copy(static_cast<int>(
        checked(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR))));
    try {
      if (contents == Contents::kept) {
        copy_bytes(from, copy);
      }
    } catch (const std::system_error&) {
      ::unlink(to.c_str());
      throw;
    }
    ::fchmod(copy.get(), status.st_mode & ACCESSPERMS);
  } else {
    checked(::mkfifo(to.c_str(), status.st_mode & ACCESSPERMS));
  }
  const std::array times = {status.st_atim, status.st_mtim};
  ::utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool remove_tree(const std::string& path) { return remove_at(AT_FDCWD, path.c_str()); }

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  must(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void send_descriptor(const Descriptor& channel, const Descriptor& sent, int flags) {
  DescriptorMessage message;
  const cmsghdr rights{
      .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = sent.get();
  std::memcpy(message.control.data(), &rights, sizeof rights);
  std::memcpy(message.control.data() + CMSG_LEN(0), &number, sizeof number);
  must(::sendmsg(channel.get(), &message.header, flags | MSG_NOSIGNAL), "sendmsg");
}

Descriptor receive_descriptor(const Descriptor& channel) {
  DescriptorMessage message;
  int number = -1;
  if (TEMP_FAILURE_RETRY(::recvmsg(channel.get(), &message.header, MSG_CMSG_CLOEXEC)) > 0 &&
      message.header.msg_controllen >= CMSG_LEN(sizeof number)) {
    std::memcpy(&number, message.control.data() + CMSG_LEN(0), sizeof number);
  }
  return Descriptor(number);
}

void close_all_but(const std::vector<int>& kept) {
  for (const std::string& name : names_in("/proc/self/fd")) {
    if (const auto number = static_cast<int>(whole_number(name).value_or(-1));
        std::ranges::count(kept, number) == 0) {
      ::close(number);
    }
  }
}

std::optional<std::string> failure_of(const std::function<void()>& trial, int limit_s) {
  auto [ours, theirs] = socket_pair();
  const pid_t child = ::fork();
  must(child, "fork");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::string verdict = "+";
    try {
      trial();
    } catch (const std::exception& failure) {
      verdict = std::string("-") + failure.what();
    }
    ::_exit(::write(theirs.get(), verdict.data(), verdict.size()) > 0 ? 0 : 1);
  }
  theirs = Descriptor();
  pollfd state{ours.get(), POLLIN, 0};
  std::array<char, 4096> verdict{};
  const bool in_time = TEMP_FAILURE_RETRY(::poll(&state, 1, 1000 * limit_s)) > 0;
  const bool answered = in_time && ::read(ours.get(), verdict.data(), verdict.size() - 1) > 0;
  ::kill(child, SIGKILL);
  // One that hangs in a dead mount may not die even so.
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, in_time ? 0 : WNOHANG));
  if (!answered) {
    return in_words({"sandbox-trial-lost"});
  }
  return verdict[0] == '+' ? std::nullopt : std::optional<std::string>(&verdict[1]);
}

} // namespace advisor::sandboxing
