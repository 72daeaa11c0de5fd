#pragma once

// Through seccomp, chosen system calls of the command wait until a process of ours answers them.
// That serves scripts that mean no harm: a thread could change a call's memory after we read it.

#include "setup.hpp"

#include <cstring>
#include <functional>

namespace advisor::sandboxing {

struct Trap {
  enum class When : std::uint8_t { always, any_bit, equal, unequal, nonzero };
  long number = 0;
  When when = When::always;
  unsigned argument = 0;
  std::uint32_t value = 0;
  int error = 0; // if there is one, the call fails with it and we are not asked
};

// The flags by which a `sendmsg` passes untrapped. The listener itself is handed over so.
extern const int untrapped_send;

// For this process and its children. Calls that are newer than this code, and calls of other
// architectures, do not exist for them. Returns the listener. Throws a Failure.
Descriptor set_traps(const std::vector<Trap>& traps);

// Sets `supervision`, after a trial in a copy of this process.
void find_supervision(Means& means);

// A call's result. Without one, the kernel goes on with the call.
using Answer = std::optional<long>;
inline constexpr std::nullopt_t proceed = std::nullopt;

// Its methods throw as `checked`.
class Call {
public:
  // Answers the next call, with the number of any std::system_error.
  static void serve(const Descriptor& listener, const std::function<Answer(Call&)>& answer);

  [[nodiscard]] long number() const { return number_; }
  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] std::uint64_t word(int index) const {
    return arguments_.at(static_cast<std::size_t>(index));
  }
  [[nodiscard]] int integer(int index) const { return static_cast<int>(word(index)); }

  // The path of one of the thread's files in /proc.
  [[nodiscard]] std::string proc(std::string_view name) const;
  [[nodiscard]] std::string descriptor_path(int descriptor) const; // or the working folder's

  std::string bytes_at(std::uint64_t address, std::size_t size);
  std::string text_at(std::uint64_t address);
  template <class Plain> Plain value_at(std::uint64_t address) {
    Plain value{};
    std::memcpy(&value, bytes_at(address, sizeof value).data(), sizeof value);
    return value;
  }
  void put(std::uint64_t address, const void* data, std::size_t size);

  // Gives the caller a copy of the descriptor, in place of its `replaced` if that is given.
  long give(const Descriptor& file, bool close_on_exec, std::optional<int> replaced = {}) const;

  // Has the call made again, with an argument pointing at `data`, and the next one set to its size
  // if `sized`. The registers stay changed, so it suits calls that libc wraps and does not inline.
  Answer repeat_with(int argument, std::string_view data, bool sized = false);

private:
  const Descriptor& memory();
  void reply(Answer answer, int error);

  int listener_ = -1;
  std::uint64_t id_ = 0;
  pid_t thread_ = 0;
  long number_ = 0;
  std::array<std::uint64_t, 6> arguments_{};
  Descriptor memory_;
  bool replied_ = false;
};

} // namespace advisor::sandboxing
