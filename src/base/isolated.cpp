#include "advisor/base/isolated.hpp"

#include "advisor/base/error.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace advisor {
namespace {

// False once the other end is gone.
template <class Byte, class Transfer>
bool transfer_all(Transfer transfer, const Descriptor& socket, Byte* data, std::size_t size) {
  while (size > 0) {
    ChildProcess::check_interrupted();
    const ssize_t moved = transfer(socket.get(), data, size, MSG_NOSIGNAL);
    if (moved > 0) {
      data += moved;
      size -= static_cast<std::size_t>(moved);
    } else if (moved == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool send_message(const Descriptor& socket, std::string_view message) {
  const std::size_t size = message.size();
  return transfer_all(::send, socket, reinterpret_cast<const char*>(&size), sizeof size) &&
         transfer_all(::send, socket, message.data(), message.size());
}

std::optional<std::string> receive_message(const Descriptor& socket) {
  std::size_t size = 0;
  if (!transfer_all(::recv, socket, reinterpret_cast<char*>(&size), sizeof size)) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  return transfer_all(::recv, socket, message.data(), size) ? std::optional(std::move(message))
                                                            : std::nullopt;
}

void limit_memory(std::size_t more_bytes) {
  const std::string sizes = read_small_file("/proc/self/statm").value_or("");
  const rlim_t pages = std::strtoull(sizes.c_str(), nullptr, 10);
  rlimit limit{};
  if (pages > 0 && ::getrlimit(RLIMIT_AS, &limit) == 0) {
    const auto page_bytes = static_cast<rlim_t>(::sysconf(_SC_PAGESIZE));
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, pages * page_bytes + more_bytes);
    ::setrlimit(RLIMIT_AS, &limit);
  }
}

// A crash here is an answer, so it leaves no core and runs no handler of the program's.
void die_quietly() {
  ::prctl(PR_SET_DUMPABLE, 0);
  sigset_t fatal{};
  ::sigemptyset(&fatal);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM}) {
    std::signal(signal, SIG_DFL);
    ::sigaddset(&fatal, signal);
  }
  ::sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
}

void serve(const Descriptor& socket, const Isolated::Function& function,
           const Isolated::Limits& limits) {
  die_quietly();
  limit_memory(limits.memory_bytes);
  while (const auto argument = receive_message(socket)) {
    ::alarm(static_cast<unsigned>(limits.call_s));
    const std::string result = function(*argument);
    ::alarm(0);
    if (result.size() > limits.result_bytes || !send_message(socket, result)) {
      return;
    }
  }
}

} // namespace

Isolated::Isolated(const Function& function, const Limits& limits) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure({"system-call-failed", {{"call", "socket"}, {"cause", last_system_error()}}});
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  child_.emplace([&] { serve(other_end, function, limits); });
}

std::optional<std::string> Isolated::call(std::string_view argument) {
  auto result = send_message(socket_, argument) ? receive_message(socket_) : std::nullopt;
  while (!result && child_ && !child_->exit_code()) {
    child_->read_lines(0.001);
  }
  if (child_ && child_->exit_code() == 128 + SIGKILL) { // no limit of ours sends it
    throw Failure(Finding{"helper-killed"});
  }
  return result;
}

} // namespace advisor
