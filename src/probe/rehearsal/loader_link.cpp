#include "loader_link.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr double usual_timing_s = 12;
constexpr int most_workers_a_vcpu = 4; // more only queue for the CPUs, and take long to time

// The script's own count comes early, since time may run out.
std::deque<int> counts_around(int own, const LocalMachine& machine) {
  const int most = std::max(2, thread_counts(machine).back());
  std::deque<int> counts = {1};
  for (const int count : {own <= most_workers_a_vcpu * most ? own : 1, most, most / 2}) {
    if (count > 1 && std::ranges::count(counts, count) == 0) {
      counts.push_back(count);
    }
  }
  return counts;
}

} // namespace

LoaderLink::LoaderLink(const std::filesystem::path& socket_file)
    : listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_file.string().copy(address.sun_path, sizeof address.sun_path - 1);
  if (::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener_.get(), 1) != 0) {
    throw Failure({"system-call-failed", {{"call", "socket"}, {"cause", last_system_error()}}});
  }
}

bool LoaderLink::is_called() {
  if (pid_ != 0) {
    return false;
  }
  script_ = Descriptor(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred caller{}; // the kernel gives its pid as we would see it, outside the sandbox
  socklen_t size = sizeof caller;
  ::getsockopt(script_.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size);
  pid_ = caller.pid;
  return pid_ != 0;
}

std::vector<std::string> LoaderLink::read_lines(ChildProcess& command, double timeout_s) {
  constexpr double longest_wait_s = 0.05;
  command.read_lines(0); // or it would block on what it prints
  pollfd state{script_.get(), POLLIN, 0};
  if (::poll(&state, 1, static_cast<int>(1e3 * std::clamp(timeout_s, 0.0, longest_wait_s))) > 0) {
    std::array<char, 65536> chunk{};
    const ssize_t got = ::recv(script_.get(), chunk.data(), chunk.size(), 0);
    if (got <= 0) {
      script_ = Descriptor();
    }
    unread_.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  }
  const std::size_t whole = unread_.rfind('\n') + 1;
  std::vector<std::string> lines = split(std::string_view(unread_).substr(0, whole), '\n');
  unread_.erase(0, whole);
  return lines;
}

void LoaderLink::order(int workers) {
  const std::string line = fmt::format("{}\n", workers);
  ::send(script_.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

void LoaderLink::hang_up() { order(0); }

RunResult LoaderLink::run(ChildProcess& command, int workers, RunLimits limits) {
  order(workers);
  bool has_begun = false;
  const auto own_lines = [&](double timeout_s) { // the last run's are still arriving
    std::vector<std::string> lines = read_lines(command, timeout_s);
    if (!has_begun) {
      const auto mark = std::ranges::find(lines, fmt::format("workers {}", workers));
      has_begun = mark != lines.end();
      lines.erase(lines.begin(), mark);
    }
    return lines;
  };
  RunResult result = time_batches({own_lines, [&] { return process_tree(pid_); },
                                   [&] { return !script_.is_open() || command.exit_code(); }},
                                  workers, limits);
  if (!result.run) {
    result.why_not = {
        "rehearsal-loader-untimed",
        {{"batches", result.batches}, {"workers", workers}, {"has_failed", !script_.is_open()}},
        "time-limit"};
  }
  return result;
}

LoaderProbe LoaderLink::time_loader(ChildProcess& command, double time_limit_s,
                                    const Progress& progress) {
  std::vector<std::string> greeting;
  for (const TimeUp time_up = after_seconds(time_limit_s);
       greeting.empty() && script_.is_open() && !time_up();) {
    greeting = split(join(read_lines(command, 1), " "), ' ');
  }
  greeting.resize(2);
  const auto number = [&](std::size_t place) {
    return static_cast<int>(whole_number(greeting[place]).value_or(1));
  };
  const LocalMachine machine = this_machine();
  return sweep_counts(
             counts_around(number(0), machine),
             [&](int workers, RunLimits limits) { return run(command, workers, limits); },
             number(1), machine, std::min(usual_timing_s, time_limit_s), time_limit_s, progress)
      .probe;
}

} // namespace advisor
