#include "calls.hpp"

#include "advisor/base/error.hpp"
#include "system.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <system_error>
#include <utility>

namespace advisor::sandboxing {
namespace {

// Older headers lack these.
constexpr unsigned long wait_killable_flag = 1UL << 5U;
constexpr unsigned long set_listener_flags = _IOW('!', 4, std::uint64_t);
constexpr unsigned long wake_on_same_cpu = 1;
constexpr int restart_call = 513;                 // the kernel's ERESTARTNOINTR
constexpr std::uint32_t last_known_call = 462;    // mseal
constexpr std::uint64_t stack_margin_bytes = 512; // past the red zone
constexpr std::size_t text_chunk_bytes = 256;     // divides a page, so no read runs past a mapping

#if defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
auto& stack_register(user_regs_struct& state) { return state.rsp; }
auto& argument_register(user_regs_struct& state, int index) {
  return *std::array{&state.rdi, &state.rsi, &state.rdx}.at(static_cast<std::size_t>(index));
}
#elif defined(__aarch64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
auto& stack_register(user_regs_struct& state) { return state.sp; }
auto& argument_register(user_regs_struct& state, int index) { return state.regs[index]; }
#else
#error The sandbox knows the registers of x86-64 and AArch64 only.
#endif

sock_filter load_word(std::size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}
sock_filter skip_by(unsigned test, std::uint32_t value, std::size_t if_so, std::size_t if_not) {
  return {static_cast<std::uint16_t>(BPF_JMP | BPF_K | test), static_cast<std::uint8_t>(if_so),
          static_cast<std::uint8_t>(if_not), value};
}
sock_filter verdict_of(int error) {
  return {BPF_RET | BPF_K, 0, 0,
          error == 0 ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | static_cast<unsigned>(error)};
}

// Falls through to the next instruction if the trap applies, and skips it if not.
std::vector<sock_filter> test_of(const Trap& trap) {
  const std::size_t low = offsetof(seccomp_data, args) + sizeof(std::uint64_t) * trap.argument;
  switch (trap.when) {
  case Trap::When::any_bit:
    return {load_word(low), skip_by(BPF_JSET, trap.value, 0, 1)};
  case Trap::When::equal:
    return {load_word(low), skip_by(BPF_JEQ, trap.value, 0, 1)};
  case Trap::When::unequal:
    return {load_word(low), skip_by(BPF_JEQ, trap.value, 1, 0)};
  case Trap::When::nonzero:
    return {load_word(low), skip_by(BPF_JEQ, 0, 0, 2), load_word(low + 4),
            skip_by(BPF_JEQ, 0, 1, 0)};
  default:
    return {};
  }
}

} // namespace

const int untrapped_send = MSG_NOSIGNAL | MSG_CONFIRM | MSG_DONTROUTE;

Descriptor set_traps(const std::vector<Trap>& traps) {
  const sock_filter load_number = load_word(offsetof(seccomp_data, nr));
  std::vector<sock_filter> code = {load_word(offsetof(seccomp_data, arch)),
                                   skip_by(BPF_JEQ, own_architecture, 0, 2), load_number,
                                   skip_by(BPF_JGT, last_known_call, 0, 1), verdict_of(ENOSYS)};
  for (const Trap& trap : traps) {
    const std::vector<sock_filter> test = test_of(trap);
    code.push_back(skip_by(BPF_JEQ, static_cast<std::uint32_t>(trap.number), 0, test.size() + 2));
    code.insert(code.end(), test.begin(), test.end());
    code.insert(code.end(), {verdict_of(trap.error), load_number});
  }
  code.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  must(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  // Without the second flag, older kernels slow the whole process to guard against Spectre.
  constexpr unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  long listener =
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | wait_killable_flag, &program);
  if (listener < 0) {
    listener = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
  }
  must(listener, "seccomp");
  ::ioctl(static_cast<int>(listener), set_listener_flags, wake_on_same_cpu);
  return Descriptor(static_cast<int>(listener));
}

void find_supervision(Means& means) {
  const auto trial = [] {
    const Descriptor listener = set_traps({});
    seccomp_notif_addfd to_nobody{.srcfd = static_cast<std::uint32_t>(listener.get())};
    ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &to_nobody);
    must(errno == ENOENT ? 0 : -1, "SECCOMP_IOCTL_NOTIF_ADDFD");
    // Yama may keep even a parent out of a child's memory.
    auto [ours, theirs] = socket_pair();
    const pid_t child = ::fork();
    if (child == 0) {
      ours = Descriptor();
      receive_descriptor(theirs);
      ::_exit(0);
    }
    const Descriptor memory(::open(fmt::format("/proc/{}/mem", child).c_str(), O_RDWR | O_CLOEXEC));
    const int error = errno;
    ours = Descriptor();
    ::waitpid(child, nullptr, 0);
    errno = error;
    must(memory.get(), "open", "/proc/PID/mem");
  };
  const auto failure = failure_of(trial, 20);
  means.supervision = !failure;
  means.supervision_denied = failure.value_or("");
}

void Call::serve(const Descriptor& listener, const std::function<Answer(Call&)>& answer) {
  seccomp_notif notice{};
  if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) {
    return;
  }
  Call call;
  call.listener_ = listener.get();
  call.id_ = notice.id;
  call.thread_ = static_cast<pid_t>(notice.pid);
  call.number_ = notice.data.nr;
  std::memcpy(call.arguments_.data(), notice.data.args, sizeof notice.data.args);
  try {
    call.reply(answer(call), 0);
  } catch (const std::system_error& error) {
    call.reply(0, error.code().value());
  }
}

void Call::reply(Answer answer, int error) {
  seccomp_notif_resp response{
      .id = id_,
      .val = answer.value_or(0),
      .error = -error,
      .flags = answer ? 0U : static_cast<std::uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE)};
  if (!std::exchange(replied_, true)) {
    ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

std::string Call::proc(std::string_view name) const {
  return fmt::format("/proc/{}/{}", thread_, name);
}

std::string Call::descriptor_path(int descriptor) const {
  return proc(descriptor == AT_FDCWD ? "cwd" : fmt::format("fd/{}", descriptor));
}

const Descriptor& Call::memory() {
  if (!memory_.is_open()) {
    memory_ = Descriptor(::open(proc("mem").c_str(), O_RDWR | O_CLOEXEC));
    checked(memory_.get());
  }
  return memory_;
}

std::string Call::bytes_at(std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  // The first is quicker, but some containers deny it.
  const iovec here{bytes.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size}; // NOLINT(performance-no-int-to-ptr)
  if (::syscall(SYS_process_vm_readv, thread_, &here, 1, &there, 1, 0) != std::ssize(bytes) &&
      ::pread(memory().get(), bytes.data(), size, static_cast<off_t>(address)) !=
          std::ssize(bytes)) {
    refuse(EFAULT);
  }
  return bytes;
}

std::string Call::text_at(std::uint64_t address) {
  std::string text;
  while (text.find('\0') == std::string::npos) {
    if (text.size() >= PATH_MAX) {
      refuse(ENAMETOOLONG);
    }
    const std::uint64_t next = address + text.size();
    text += bytes_at(next, text_chunk_bytes - next % text_chunk_bytes);
  }
  text.resize(text.find('\0'));
  return text;
}

void Call::put(std::uint64_t address, const void* data, std::size_t size) {
  const Descriptor& file = memory();
  // A caller that a signal took away may have put that memory to another use.
  checked(replied_ ? 0 : ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &id_));
  if (::pwrite(file.get(), data, size, static_cast<off_t>(address)) != static_cast<ssize_t>(size)) {
    refuse(EFAULT);
  }
}

long Call::give(const Descriptor& file, bool close_on_exec, std::optional<int> replaced) const {
  seccomp_notif_addfd gift{.id = id_,
                           .flags = replaced ? std::uint32_t{SECCOMP_ADDFD_FLAG_SETFD} : 0,
                           .srcfd = static_cast<std::uint32_t>(file.get()),
                           .newfd = static_cast<std::uint32_t>(replaced.value_or(0)),
                           .newfd_flags = close_on_exec ? std::uint32_t{O_CLOEXEC} : 0};
  return checked(::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
}

Answer Call::repeat_with(int argument, std::string_view data, bool sized) {
  checked(::ptrace(PTRACE_SEIZE, thread_, nullptr, nullptr));
  ::ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
  reply(0, restart_call);
  // If it was killed meanwhile, it is left for whoever waits for its end.
  siginfo_t stop{};
  TEMP_FAILURE_RETRY(
      ::waitid(P_PID, static_cast<id_t>(thread_), &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL));
  user_regs_struct state{};
  iovec registers{&state, sizeof state};
  if (::ptrace(PTRACE_GETREGSET, thread_, NT_PRSTATUS, &registers) == 0) {
    const std::uint64_t address =
        (stack_register(state) - stack_margin_bytes - data.size()) & ~15UL;
    const std::string ended = std::string(data) + '\0';
    const Descriptor file(::open(proc("mem").c_str(), O_RDWR | O_CLOEXEC));
    if (::pwrite(file.get(), ended.data(), ended.size(), static_cast<off_t>(address)) < 0) {
      argument_register(state, argument) = 0; // so that it fails, and does not come back for ever
    } else {
      argument_register(state, argument) = address;
    }
    if (sized) {
      argument_register(state, argument + 1) = data.size();
    }
    ::ptrace(PTRACE_SETREGSET, thread_, NT_PRSTATUS, &registers);
  }
  const bool by_signal = stop.si_code == CLD_TRAPPED && stop.si_status < NSIG;
  ::ptrace(PTRACE_DETACH, thread_, nullptr, static_cast<long>(by_signal ? stop.si_status : 0));
  return proceed;
}

} // namespace advisor::sandboxing
