#include "peers.hpp"

#include "advisor/base/process.hpp"
#include "advisor/base/text.hpp"
#include "system.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace advisor::sandboxing {
namespace {

constexpr std::size_t most_messages = 1024; // the kernel sends no more in one call

bool is_descendant(pid_t pid) {
  while (pid > 1) {
    pid = read_status(fmt::format("/proc/{}/stat", pid)).value_or(ProcessStatus{}).parent;
    if (pid == ::getpid()) {
      return true;
    }
  }
  return false;
}

void check_signal(const Call& call) {
  auto target = static_cast<pid_t>(call.word(0));
  if (call.number() == SYS_pidfd_send_signal) {
    const auto about = read_small_file(call.proc(fmt::format("fdinfo/{}", call.integer(0))));
    target = std::max(static_cast<pid_t>(number_after(about.value_or(""), "Pid:")), 1);
  }
  // A group lies within a session, and the command's sessions hold nobody else.
  const auto is_member = [&](const ProcessStatus& process) {
    return process.pid != ::getpid() && ::getpgid(process.pid) == -target;
  };
  if (target > 0 ? !is_descendant(target)
                 : target < 0 && std::ranges::none_of(process_tree(::getpid()), is_member)) {
    refuse(target > 0 && ::kill(target, 0) != 0 && errno == ESRCH ? ESRCH : EPERM);
  }
}

// The inodes of the sockets in those tables of /proc/net whose row is picked.
std::set<std::string> sockets_in(std::initializer_list<const char*> tables, std::size_t column,
                                 const std::function<bool(std::vector<std::string>&)>& picks) {
  std::set<std::string> inodes;
  for (const char* table : tables) {
    const auto rows = read_small_file(joined("/proc/self/net", table));
    for (const std::string& line : split(rows.value_or(""), '\n')) {
      if (auto row = split(line, ' '); row.size() > column && row[column] != "0" && picks(row)) {
        inodes.insert(fmt::format("socket:[{}]", row[column]));
      }
    }
  }
  return inodes;
}

std::set<std::string> not_the_commands(std::set<std::string> sockets) {
  for (const ProcessStatus& process : process_tree(::getpid())) {
    const std::string folder = fmt::format("/proc/{}/fd", process.pid);
    for (const std::string& name : names_in(folder)) {
      sockets.erase(link_target(joined(folder, name)));
    }
  }
  return sockets;
}

std::string numeric_host(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(address, sizeof(sockaddr_in6), host.data(), host.size(), nullptr, 0,
                NI_NUMERICHOST);
  const std::string_view text = host.data();
  return std::string(text.starts_with("::ffff:") ? text.substr(7) : text);
}

bool is_this_machine(const std::string& host) {
  bool found = host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::";
  if (ifaddrs* all = nullptr; !found && ::getifaddrs(&all) == 0) {
    for (const ifaddrs* one = all; one != nullptr; one = one->ifa_next) {
      found = found || (one->ifa_addr != nullptr && one->ifa_addr->sa_family != AF_PACKET &&
                        numeric_host(one->ifa_addr) == host);
    }
    ::freeifaddrs(all);
  }
  return found;
}

bool is_tcp(const Call& call) {
  std::array<char, 32> protocol{};
  ::getxattr(call.descriptor_path(call.integer(0)).c_str(), "system.sockprotoname", protocol.data(),
             protocol.size() - 1);
  return std::string_view(protocol.data()).find("TCP") != std::string_view::npos;
}

// A signal ends a wait for our answer, and the call would fail as it never does on a disk. The end
// of a child is the signal that comes unasked, so its handler is made to restart calls.
void restart_after_child_signal(Call& call) {
  const std::uint64_t flags_at = call.word(1) + sizeof(void*);
  const auto flags = call.value_at<unsigned long>(flags_at) | SA_RESTART;
  call.put(flags_at, &flags, sizeof flags);
}

} // namespace

std::vector<Trap> peer_traps(const Setup& setup) {
  std::vector<Trap> traps = {
      {SYS_bind},
      {SYS_connect},
      {SYS_sendto, Trap::When::nonzero, 4},
      {SYS_sendmsg, Trap::When::unequal, 2, static_cast<std::uint32_t>(untrapped_send)},
      {SYS_sendmmsg},
      {SYS_rt_sigaction, Trap::When::equal, 0, SIGCHLD}};
  if (setup.means.namespaces == Namespaces::none) {
    for (const long number : {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                              SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal}) {
      traps.push_back({number});
    }
  }
  return traps;
}

Answer PeerGuard::answer(Call& call) {
  const auto check_message = [&](std::uint64_t address) {
    const auto message = call.value_at<msghdr>(address);
    return check_address(call, reinterpret_cast<std::uint64_t>(message.msg_name),
                         message.msg_namelen);
  };
  switch (call.number()) {
  case SYS_bind:
  case SYS_connect:
    return check_address(call, call.word(1), call.word(2));
  case SYS_sendto:
    return check_address(call, call.word(4), call.word(5));
  case SYS_sendmsg:
    return check_message(call.word(1));
  case SYS_sendmmsg:
    for (std::size_t i = 0; i < std::min<std::size_t>(call.word(2), most_messages); ++i) {
      check_message(call.word(1) + i * sizeof(mmsghdr));
    }
    return proceed;
  case SYS_rt_sigaction:
    if (call.word(1) != 0) {
      restart_after_child_signal(call);
    }
    return proceed;
  default:
    check_signal(call);
    return proceed;
  }
}

Answer PeerGuard::check_address(Call& call, std::uint64_t address, std::uint64_t size) {
  const auto length = std::min<std::size_t>(static_cast<socklen_t>(size), sizeof(sockaddr_storage));
  if (address == 0 || length <= sizeof(sa_family_t)) {
    return proceed;
  }
  const std::string bytes = call.bytes_at(address, length);
  const auto family = call.value_at<sa_family_t>(address);
  const bool binds = call.number() == SYS_bind;
  const std::string name = bytes.substr(sizeof family);
  if (family == AF_UNIX && name.front() != '\0') {
    return files_.answer(call,
                         {.verb = binds ? Verb::bind : Verb::connect,
                          .name = {.path = name.substr(0, name.find('\0')), .follow = !binds}});
  }
  if (binds || family == AF_UNSPEC || family == AF_NETLINK) {
    return proceed;
  }
  if (family == AF_UNIX) {
    const std::string listed = replaced(name, {"\0", 1}, "@");
    const auto has_it = [&](std::vector<std::string>& row) {
      return row[5] == "01" && join({row.begin() + 7, row.end()}, " ") == listed;
    };
    if (!not_the_commands(sockets_in({"unix"}, 6, has_it)).empty()) {
      setup_.notes.add(Note::socket, listed);
      refuse(ECONNREFUSED);
    }
  } else if (setup_.options.reach == Reach::hub) {
    family == AF_INET || family == AF_INET6 ? check_internet(call, bytes) : refuse(ENETUNREACH);
  }
  return proceed;
}

void PeerGuard::check_internet(const Call& call, const std::string& address) const {
  sockaddr_in6 peer{}; // the shorter kind has its port at the same place
  std::memcpy(&peer, address.data(), std::min(address.size(), sizeof peer));
  const std::string host = numeric_host(reinterpret_cast<const sockaddr*>(&peer));
  const int port = ntohs(peer.sin6_port);
  const bool tcp = is_tcp(call);
  const auto turn_away = [&](int error) {
    if (tcp) { // the rest look up names, or their own address
      setup_.notes.add(Note::address, host.find(':') == std::string::npos
                                          ? fmt::format("{}:{}", host, port)
                                          : fmt::format("[{}]:{}", host, port));
    }
    refuse(error);
  };
  if (!is_this_machine(host)) {
    turn_away(ENETUNREACH);
  }
  if (setup_.means.namespaces != Namespaces::none ||
      (tcp && port == gateway_port_ && host == "127.0.0.1")) {
    return;
  }
  const auto listens = [&](std::vector<std::string>& row) {
    return row[1].ends_with(fmt::format(":{:04X}", port)) && (!tcp || row[3] == "0A");
  };
  const auto listeners =
      tcp ? sockets_in({"tcp", "tcp6"}, 9, listens) : sockets_in({"udp", "udp6"}, 9, listens);
  if (listeners.empty()) {
    refuse(ECONNREFUSED); // a firewall's rule might still pass it on
  }
  if (!not_the_commands(listeners).empty()) {
    turn_away(ECONNREFUSED);
  }
}

} // namespace advisor::sandboxing
