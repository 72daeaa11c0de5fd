#include "namespaces.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "system.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace advisor::sandboxing {
namespace {

constexpr int namespace_trial_s = 20;

// Each id that we can see, as itself.
std::string identity_map(const char* file) {
  std::string map;
  for (const std::string& line : split(read_small_file(file).value_or(""), '\n')) {
    if (const auto fields = split(line, ' '); fields.size() == 3) {
      map += fmt::format("{0} {0} {1}\n", fields[0], fields[2]);
    }
  }
  return map;
}

// Root keeps its rights over other users' files only if they are mapped, which must be done from
// outside. Anyone else may map only themselves.
void enter_user_namespace() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  auto [ours, theirs] = socket_pair();
  const pid_t mapper = user == 0 ? ::fork() : -1;
  if (mapper == 0) {
    ours = Descriptor();
    if (char entered = 0; ::read(theirs.get(), &entered, 1) == 1) {
      write_text(fmt::format("/proc/{}/uid_map", ::getppid()), identity_map("/proc/self/uid_map"));
      write_text(fmt::format("/proc/{}/gid_map", ::getppid()), identity_map("/proc/self/gid_map"));
    }
    ::_exit(0);
  }
  must(::unshare(CLONE_NEWUSER), "unshare");
  if (mapper > 0 && ::write(ours.get(), "+", 1) == 1) {
    TEMP_FAILURE_RETRY(::waitpid(mapper, nullptr, 0));
  }
  const auto map_self = [](const char* file, unsigned id) {
    if (read_small_file(file).value_or("").empty()) {
      write_text("/proc/self/setgroups", "deny");
      must(write_text(file, fmt::format("{0} {0} 1", id)) ? 0 : -1, "write", file);
    }
  };
  map_self("/proc/self/uid_map", user);
  map_self("/proc/self/gid_map", group);
}

void raise_loopback() {
  const Descriptor control(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq device{};
  std::string_view("lo").copy(device.ifr_name, IFNAMSIZ);
  device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  must(::ioctl(control.get(), SIOCSIFFLAGS, &device), "ioctl", "lo");
}

} // namespace

void enter_namespaces(Namespaces kind, Reach reach) {
  if (kind == Namespaces::user) {
    enter_user_namespace();
  }
  must(::unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC |
                 (reach == Reach::hub ? CLONE_NEWNET : 0)),
       "unshare");
  must(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount", "/");
}

void furnish_namespaces(Reach reach) {
  must(::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount",
       "/proc");
  if (reach == Reach::hub) {
    raise_loopback();
  }
}

void find_namespaces(Reach reach, Means& means) {
  for (const Namespaces kind : {Namespaces::privileged, Namespaces::user}) {
    // AppArmor grants the namespace and denies its use, and a container may deny only /proc.
    const auto failure = failure_of(
        [&] {
          enter_namespaces(kind, reach);
          if (const auto inner =
                  failure_of([&] { furnish_namespaces(reach); }, namespace_trial_s)) {
            throw Failure(*inner);
          }
        },
        namespace_trial_s);
    means.namespaces_denied = failure.value_or("");
    if (!failure) {
      means.namespaces = kind;
      return;
    }
  }
}

void give_up_privileges() {
  std::uint32_t harmless = 0;
  for (const unsigned capability :
       {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_SETGID, CAP_SETUID,
        CAP_NET_BIND_SERVICE, CAP_IPC_LOCK, CAP_SYS_NICE, CAP_SYS_RESOURCE}) {
    harmless |= 1U << capability;
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> held{};
  must(::syscall(SYS_capget, &header, held.data()), "capget");
  const std::uint32_t kept = ::geteuid() == 0 ? held[0].permitted & harmless : 0;
  held = {{{kept, kept, 0}, {0, 0, 0}}};
  must(::syscall(SYS_capset, &header, held.data()), "capset");
  must(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
}

} // namespace advisor::sandboxing
