// The processes of a sandbox. advisor's child is the warden, which makes the namespaces. Its
// children are the gateway, which stays outside them, and the supervisor, which is their first
// process, builds the files' layer and starts the command.

#include "advisor/base/clock.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/process.hpp"
#include "advisor/base/text.hpp"
#include "copy_layer.hpp"
#include "environment.hpp"
#include "gateway.hpp"
#include "landlock.hpp"
#include "namespaces.hpp"
#include "overlay_layer.hpp"
#include "peers.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace advisor::sandboxing {
namespace {

constexpr int disk_watch_ms = 100;
constexpr int killed_code = 128 + SIGKILL;

[[noreturn]] void give_up(const Descriptor& report, int error) {
  ::_exit(::write(report.get(), &error, sizeof error) > 0 ? 127 : 126);
}

// No exception may leave a copy of advisor, where it would unwind advisor's own stack.
[[noreturn]] void run_or_report(const Setup& setup, const Descriptor& report,
                                const std::function<int()>& work) {
  try {
    ::_exit(work());
  } catch (const std::exception& failure) {
    setup.notes.add(Note::failure, failure.what());
    give_up(report, setup_failed);
  }
}

int code_of_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// The working folder first, then whatever the command or its environment names. Looking at them
// also has an automounter mount them, which it could not do later.
std::vector<std::string> likely_places(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {".", "/tmp", "/var/tmp"};
  std::string text = join(arguments, " ");
  for (const char* name : {"HOME", "TMPDIR", "XDG_CACHE_HOME", "HF_HOME", "TORCH_HOME"}) {
    words.push_back(environment(name));
  }
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("='\",:;").find(c) != std::string::npos; }, ' ');
  std::ranges::move(split(text, ' '), std::back_inserter(words));
  std::vector<std::string> places;
  for (const std::string& word : words) {
    std::error_code failed;
    const auto place = std::filesystem::weakly_canonical(word, failed);
    if (!failed && place.is_absolute()) {
      places.push_back(place);
    }
  }
  return places;
}

class Supervisor {
public:
  Supervisor(const Setup& setup, std::vector<std::string> places, Descriptor& report)
      : setup_(setup), places_(std::move(places)), report_(report),
        host_proc_(::open("/proc", O_PATH | O_CLOEXEC)) {}

  // Returns the command's exit code. It is killed once the other end of `lifeline` closes.
  int run(const std::vector<std::string>& arguments, Descriptor to_gateway,
          const Descriptor& lifeline) {
    ::prctl(PR_SET_NAME, "sandbox-init");
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    umask_ = ::umask(0);
    if (has_namespaces()) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      furnish_namespaces(setup_.options.reach);
    }
    if (to_gateway.is_open()) {
      gateway_port_ = open_gateway(to_gateway);
      to_gateway = Descriptor();
    }
    if (!setup_.options.unprotected) {
      make_layer();
    }
    start(arguments);
    const int code = supervise(lifeline);
    kill_descendants();
    return code;
  }

private:
  [[nodiscard]] bool has_namespaces() const { return setup_.means.namespaces != Namespaces::none; }

  [[nodiscard]] std::string pid_outside() const {
    std::array<char, 32> pid{};
    must(::readlinkat(host_proc_.get(), "self", pid.data(), pid.size() - 1), "readlink", "/proc");
    return pid.data();
  }

  void make_view() {
    View& view = view_.emplace(setup_, freeze_mounts(setup_), places_);
    // No script gets far without these, so the slower layer is then the better one.
    const std::array needed = {working_folder_, real_path(environment("HOME")),
                               real_path(environment("TMPDIR", "/tmp"))};
    const auto was_lost = [&](const std::string& place) {
      const auto holds_it = [&](const std::string& folder) { return is_within(place, folder); };
      return std::ranges::any_of(view.read_only(), holds_it) &&
             ::access(view.inside(place).c_str(), W_OK) != 0 && errno == EROFS;
    };
    if (setup_.means.supervision && std::ranges::any_of(needed, was_lost)) {
      ::umount2(view.root().c_str(), MNT_DETACH);
      view_.reset();
      return;
    }
    for (const std::string& folder : view.read_only()) {
      setup_.notes.add(Note::read_only, folder);
    }
    files_ = std::make_unique<OverlayLayer>(setup_, view);
  }

  void make_layer() {
    working_folder_ = real_path(".");
    must(working_folder_.empty() ? -1 : 0, "realpath", environment("PWD", "."));
    if (has_namespaces()) {
      make_view();
    }
    const std::string hosts = gateway_port_ != 0 ? real_path("/etc/hosts") : "";
    if (view_ && !hosts.empty()) {
      const std::string ours = setup_.scratch.disk() + "/hosts";
      write_text(ours, hosts_with_own_name());
      bind_mount(ours, view_->inside(hosts));
    }
    if (!view_) {
      setup_.notes.add(Note::copy_layer);
      auto layer = std::make_unique<CopyLayer>(setup_);
      if (!hosts.empty()) {
        write_text(layer->changes().copy(hosts), hosts_with_own_name());
      }
      files_ = std::move(layer);
      if (landlock_version() >= 2) { // the first forbids moves between folders, even our own
        forbid_writes_outside(setup_.scratch);
      }
    }
  }

  void start(const std::vector<std::string>& arguments) {
    sigset_t children{};
    ::sigaddset(&children, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &children, &signal_mask_);
    child_ended_ = Descriptor(::signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
    const std::string own_pid = pid_outside();
    auto channel = socket_pair();
    command_ = ::fork();
    must(command_, "fork");
    if (command_ == 0) {
      run_or_report(setup_, report_, [&]() -> int {
        setup_.notes.add(Note::pids, own_pid + " " + pid_outside());
        become_command(arguments, channel[1]);
      });
    }
    channel[1] = Descriptor();
    report_ = Descriptor();
    listener_ = receive_descriptor(channel[0]);
  }

  [[noreturn]] void become_command(const std::vector<std::string>& arguments,
                                   const Descriptor& channel) {
    ::setsid();
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::sigprocmask(SIG_SETMASK, &signal_mask_, nullptr);
    ::umask(umask_);
    turn_off_trackers();
    if (gateway_port_ != 0) {
      point_at_gateway(setup_.options, gateway_port_);
    }
    if (files_) {
      confine(channel);
    }
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    std::ranges::transform(arguments, std::back_inserter(argv),
                           [](const std::string& word) { return const_cast<char*>(word.c_str()); });
    argv.push_back(nullptr);
    ::execvp(argv[0], argv.data());
    give_up(report_, errno);
  }

  void confine(const Descriptor& channel) {
    // A descriptor from the user's shell would lead past the layer, and so may a core dump.
    for (const std::string& name : names_in("/proc/self/fd")) {
      if (const auto number = whole_number(name).value_or(0); number > STDERR_FILENO) {
        ::fcntl(static_cast<int>(number), F_SETFD, FD_CLOEXEC);
      }
    }
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    if (view_) {
      must(::chroot(view_->root().c_str()), "chroot");
      must(::chdir(working_folder_.c_str()), "chdir", working_folder_);
      if (::access(environment("TMPDIR", "/tmp").c_str(), W_OK) != 0 && errno == EROFS) {
        ::setenv("TMPDIR", "/dev/shm", 1);
      }
    } else if (landlock_version() == 1) {
      forbid_writes_outside(setup_.scratch);
    }
    give_up_privileges();
    forbid_reaching_other_processes();
    if (setup_.means.supervision) {
      std::vector<Trap> traps = file_traps(view_ ? Watch::writes : Watch::reads_too);
      std::ranges::copy(peer_traps(setup_), std::back_inserter(traps));
      send_descriptor(channel, set_traps(traps), untrapped_send);
    }
  }

  Answer answer(Call& call) {
    // A process that hides its memory, as ssh does, needs no help from us to stay in an overlay.
    if (view_ && ::access(call.proc("cwd").c_str(), F_OK) != 0 && errno == EACCES) {
      return proceed;
    }
    const auto asked = read_file_call(call);
    return asked ? files_->answer(call, *asked)
                 : PeerGuard(setup_, *files_, gateway_port_).answer(call);
  }

  int supervise(const Descriptor& lifeline) {
    std::array<pollfd, 3> events = {{{listener_.get(), POLLIN, 0},
                                     {child_ended_.get(), POLLIN, 0},
                                     {lifeline.get(), POLLIN, 0}}};
    for (double next_look = 0; events[2].revents == 0;) {
      if (::poll(events.data(), events.size(), disk_watch_ms) < 0) {
        continue;
      }
      if ((events[0].revents & POLLIN) != 0) {
        Call::serve(listener_, [this](Call& call) { return answer(call); });
      } else if (events[0].revents != 0) {
        events[0].fd = -1;
      }
      if (signalfd_siginfo signal{};
          events[1].revents != 0 && ::read(child_ended_.get(), &signal, sizeof signal) > 0) {
        int status = 0;
        for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
          if (ended == command_) {
            return code_of_status(status);
          }
        }
      }
      if (files_ && wall_seconds() > next_look) {
        next_look = wall_seconds() + disk_watch_ms / 1e3;
        if (setup_.scratch.is_nearly_full()) {
          setup_.notes.add(Note::disk_full);
          break;
        }
      }
    }
    return killed_code;
  }

  // One that forks as it dies leaves a child for the next round.
  static void kill_descendants() {
    do {
      for (const ProcessStatus& process : process_tree(::getpid())) {
        if (process.pid != ::getpid()) {
          ::kill(process.pid, SIGKILL);
        }
      }
      while (::waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
      }
    } while (errno != ECHILD && ::usleep(1000) <= 0);
  }

  const Setup& setup_;
  std::vector<std::string> places_;
  Descriptor& report_;
  Descriptor host_proc_;
  std::string working_folder_;
  mode_t umask_ = 0;
  sigset_t signal_mask_{};
  int gateway_port_ = 0;
  std::optional<View> view_;
  std::unique_ptr<FileLayer> files_;
  pid_t command_ = -1;
  Descriptor listener_;
  Descriptor child_ended_;
};

Descriptor start_gateway(const Setup& setup, Descriptor& report) {
  auto channel = socket_pair();
  const pid_t gateway = ::fork();
  must(gateway, "fork");
  if (gateway == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_NAME, "sandbox-gateway");
    report = Descriptor();
    channel[0] = Descriptor();
    run_or_report(setup, report, [&] {
      serve_gateway(setup, channel[1]);
      return 0;
    });
  }
  return std::move(channel[0]);
}

int be_warden(const Setup& setup, const std::vector<std::string>& arguments, Descriptor& report) {
  ::prctl(PR_SET_NAME, "sandbox-warden");
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t advisor = ::getppid();
  const std::vector<std::string> places = likely_places(arguments);
  Descriptor to_gateway =
      setup.options.reach == Reach::hub ? start_gateway(setup, report) : Descriptor();
  if (setup.means.namespaces != Namespaces::none) {
    enter_namespaces(setup.means.namespaces, setup.options.reach);
  }
  // New credentials may clear it.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != advisor) {
    return killed_code;
  }
  auto lifeline = socket_pair();
  const pid_t supervisor = ::fork();
  must(supervisor, "fork");
  if (supervisor == 0) {
    lifeline[0] = Descriptor();
    run_or_report(setup, report, [&] {
      return Supervisor(setup, places, report).run(arguments, std::move(to_gateway), lifeline[1]);
    });
  }
  report = Descriptor();
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(supervisor, &status, 0));
  return code_of_status(status);
}

} // namespace

void become_sandbox(const Setup& setup, const std::vector<std::string>& arguments,
                    Descriptor& report) {
  run_or_report(setup, report, [&] { return be_warden(setup, arguments, report); });
}

} // namespace advisor::sandboxing
