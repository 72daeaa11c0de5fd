#include "advisor/base/process.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/signals.hpp"
#include "advisor/base/text.hpp"
#include "sandbox/setup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace advisor {
namespace {

constexpr std::size_t max_line_bytes = 4096;
constexpr std::size_t error_tail_bytes = 16U << 10U;
constexpr int sandbox_setup_s = 30;

void detach_onto(const Pipe& output, const Pipe& errors) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(output.write.get(), STDOUT_FILENO);
  ::dup2(errors.write.get(), STDERR_FILENO);
}

// Under PyTorch's file_system sharing, batches are files in RAM, and the process that would remove
// them is killed with the rest.
void remove_shared_batches(const std::vector<ProcessStatus>& killed) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/shm", ignored)) {
    const auto made_it = [&](const ProcessStatus& process) {
      return entry.path().filename().string().starts_with(fmt::format("torch_{}_", process.pid));
    };
    if (std::ranges::any_of(killed, made_it)) {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
}

// Closes the pipe at its end. False if nothing was there.
bool drain(Descriptor& pipe, const pollfd& state, std::string& text) {
  if (state.revents == 0) {
    return false;
  }
  std::array<char, 65536> chunk{};
  const ssize_t got = ::read(pipe.get(), chunk.data(), chunk.size());
  if (got == 0) {
    pipe = Descriptor();
  }
  text.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return got > 0;
}

[[noreturn]] void throw_cannot_run(const std::string& program, int error) {
  throw InputError(
      {"cannot-run", {{"program", program}, {"cause", std::generic_category().message(error)}}});
}

} // namespace

std::optional<ProcessStatus> read_status(const std::filesystem::path& stat_file) {
  const std::string text = read_small_file(stat_file).value_or("");
  // The name, in brackets, may hold anything. Fields are counted from the third.
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 20) {
    return std::nullopt;
  }
  const auto field = [&](std::size_t number) {
    return std::strtod(fields[number - 3].c_str(), nullptr);
  };
  const auto ticks_per_s = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return ProcessStatus{
      .pid = static_cast<pid_t>(whole_number(text.substr(0, text.find(' '))).value_or(0)),
      .parent = static_cast<pid_t>(field(4)),
      .session = static_cast<pid_t>(field(6)),
      .started_ticks = field(22),
      .own_cpu_s = (field(14) + field(15)) / ticks_per_s,
      .reaped_cpu_s = (field(16) + field(17)) / ticks_per_s};
}

ChildProcess::ChildProcess(const std::vector<std::string>& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    argv.push_back(const_cast<char*>(argument.c_str()));
  }
  argv.push_back(nullptr);
  if (const int error = start([&](Descriptor&) { ::execvp(argv[0], argv.data()); }); error != 0) {
    throw_cannot_run(arguments.front(), error);
  }
}

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, Sandbox& sandbox)
    : sandbox_(&sandbox) {
  sandboxing::Setup& setup = *sandbox.setup_;
  setup.scratch.start_afresh();
  const int error =
      start([&](Descriptor& report) { sandboxing::become_sandbox(setup, arguments, report); });
  if (error == sandboxing::setup_failed) {
    throw Failure({"sandbox-not-started", {{"cause", setup.notes.all(sandboxing::Note::failure)}}});
  }
  if (error != 0) {
    throw_cannot_run(arguments.front(), error);
  }
  for (const std::string& note : setup.notes.all(sandboxing::Note::pids)) {
    const std::vector<std::string> pids = split(note, ' ');
    supervisor_ = std::stoi(pids.front());
    program_ = std::stoi(pids.back());
  }
}

ChildProcess::ChildProcess(const std::function<void()>& work) {
  std::fflush(nullptr); // or the copy would write what is buffered again
  const int error = start([&](Descriptor& report) {
    report = Descriptor();
    try {
      work();
    } catch (const std::exception& failure) {
      std::fputs(failure.what(), stderr);
      ::_exit(1);
    }
    std::fflush(nullptr);
    ::_exit(0);
  });
  if (error != 0) {
    throw Failure({"system-call-failed", {{"call", ""}, {"cause", last_system_error()}}});
  }
}

int ChildProcess::start(const std::function<void(Descriptor& report)>& become) {
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  Pipe report = make_pipe();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1); // orphans come to us rather than escaping to init
  defer_signals();
  pid_ = ::fork();
  if (pid_ == 0) {
    detach_onto(output, errors);
    become(report.write);
    const int error = errno;
    ::_exit(::write(report.write.get(), &error, sizeof error) > 0 ? 127 : 126);
  }
  int error = errno;
  report.write = Descriptor();
  if (pollfd started{report.read.get(), POLLIN, 0};
      sandbox_ != nullptr && ::poll(&started, 1, 1000 * sandbox_setup_s) == 0) {
    stop();
    throw Failure({"sandbox-too-slow", {{"limit_s", sandbox_setup_s}}});
  }
  if (pid_ < 0 || (!signal_is_pending() && ::read(report.read.get(), &error, sizeof error) > 0)) {
    stop();
    return error;
  }
  output_ = std::move(output.read);
  errors_ = std::move(errors.read);
  return 0;
}

ChildProcess::~ChildProcess() { stop(); }

void ChildProcess::stop() {
  // One that forks as it dies leaves a child for the next round.
  for (int round = 0; pid_ > 0 && round < 100; ++round) {
    const std::vector<ProcessStatus> processes = whole_tree();
    const auto others = std::ranges::count_if(
        processes, [&](const ProcessStatus& process) { return process.pid != pid_; });
    for (const ProcessStatus& process : processes) {
      ::kill(process.pid, SIGKILL);
    }
    if (others == 0 && round > 0) {
      break;
    }
    // The program itself is reaped last: until then its pid cannot pass to a stranger.
    siginfo_t ignored{};
    ::waitid(P_PID, static_cast<id_t>(pid_), &ignored, WEXITED | WNOWAIT);
    for (const ProcessStatus& process : processes) {
      if (process.pid != pid_) {
        ::waitpid(process.pid, nullptr, 0);
      }
    }
    remove_shared_batches(processes);
  }
  if (pid_ > 0) {
    ::waitpid(pid_, nullptr, 0);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  if (sandbox_ != nullptr && signal_is_pending()) {
    sandbox_->setup_->scratch.remove(); // no destructor will run
  }
  deliver_signals();
}

void ChildProcess::check_interrupted() {
  if (signal_is_pending()) {
    throw Failure("interrupted.");
  }
}

std::vector<std::string> ChildProcess::read_lines(double timeout_s) {
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT | WNOHANG);
  std::array<pollfd, 2> pipes = {{{output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
  constexpr double longest_wait_s = 0.05; // neither an exit nor a signal need wake the poll
  ::poll(pipes.data(), pipes.size(),
         ended.si_pid != 0 ? 0
                           : static_cast<int>(1e3 * std::clamp(timeout_s, 0.0, longest_wait_s)));
  check_interrupted();
  const bool wrote = drain(output_, pipes[0], partial_line_);
  const bool complained = drain(errors_, pipes[1], error_tail_);
  error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), error_tail_bytes));
  if (ended.si_pid != 0 && !wrote && !complained) {
    exit_code_ = ended.si_status + (ended.si_code == CLD_EXITED ? 0 : 128);
  }
  const std::size_t whole = partial_line_.rfind('\n') + 1;
  std::vector<std::string> lines = split(std::string_view(partial_line_).substr(0, whole), '\n');
  partial_line_ = partial_line_.substr(whole, max_line_bytes);
  return lines;
}

std::string last_words(const ChildProcess& child) {
  const std::string_view tail = trim(child.error_tail());
  return tail.empty() ? "" : fmt::format("\n{}", tail);
}

std::vector<ProcessStatus> ChildProcess::tree() const {
  if (sandbox_ == nullptr) {
    return whole_tree();
  }
  std::vector<ProcessStatus> processes = process_tree(
      program_, [&](const ProcessStatus& process) { return process.parent == supervisor_; });
  // Once the program has ended, our own child stands for it, with its time.
  return !processes.empty() && processes.front().parent == supervisor_ ? processes
                                                                       : process_tree(pid_);
}

std::vector<ProcessStatus> ChildProcess::whole_tree() const {
  return process_tree(pid_, [](const ProcessStatus& process) {
    return process.parent == ::getpid() && process.session != ::getsid(0);
  });
}

std::vector<ProcessStatus> process_tree(pid_t root_pid,
                                        const std::function<bool(const ProcessStatus&)>& adopted) {
  const auto root = read_status(fmt::format("/proc/{}/stat", root_pid));
  if (!root) {
    return {};
  }
  std::vector<ProcessStatus> younger;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = whole_number(entry.path().filename().string()).value_or(0);
    const auto status =
        pid > 0 && pid != root_pid ? read_status(entry.path() / "stat") : std::nullopt;
    if (status && status->started_ticks >= root->started_ticks) {
      younger.push_back(*status);
    }
  }
  std::vector<ProcessStatus> tree = {*root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const ProcessStatus& process : younger) {
      if (process.parent == tree[next].pid || (next == 0 && adopted && adopted(process))) {
        tree.push_back(process);
      }
    }
  }
  return tree;
}

} // namespace advisor
