#pragma once

#include "advisor/base/files.hpp"

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

class Sandbox;

inline constexpr int shell_not_found = 127; // a shell's exit code

struct ProcessStatus {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  double started_ticks = 0;
  double own_cpu_s = 0;    // of all its threads
  double reaped_cpu_s = 0; // of the children that it has waited for
};

// From a /proc stat file, of a process or a thread.
std::optional<ProcessStatus> read_status(const std::filesystem::path& stat_file);

// The process first, then its descendants; empty if there is none such. `adopted` picks others
// that count as its children.
std::vector<ProcessStatus>
process_tree(pid_t root_pid, const std::function<bool(const ProcessStatus&)>& adopted = nullptr);

// A program and everything that it starts, none of which outlives this object: not on an
// exception, and not on Ctrl-C, which takes effect once they are gone. One at a time.
class ChildProcess {
public:
  // Throws an InputError if the program cannot be started.
  explicit ChildProcess(const std::vector<std::string>& arguments);
  // The same within the sandbox; a Failure if that cannot be set up. What the program started ends
  // with it.
  ChildProcess(const std::vector<std::string>& arguments, Sandbox& sandbox);
  // Runs `work` in a copy of this process, so that a crash or a hang in it takes nothing else.
  explicit ChildProcess(const std::function<void()>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ChildProcess(ChildProcess&&) = delete;
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  // The whole lines of standard output that arrive within the time; it returns at the first.
  std::vector<std::string> read_lines(double timeout_s);

  // Throws a Failure if a Ctrl-C is waiting. Any other way of waiting for the program must call it.
  static void check_interrupted();

  // Set once the program has ended and all that it wrote was read; 128 plus the signal, if one did
  // it.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

  [[nodiscard]] pid_t pid() const { return sandbox_ != nullptr ? program_ : pid_; }
  [[nodiscard]] const std::string& error_tail() const { return error_tail_; }

  // The program first, then its descendants, those that left its session or lost their parent too.
  [[nodiscard]] std::vector<ProcessStatus> tree() const;

private:
  // `become` runs in the child, and returns only if it could not start. So does this, with why.
  int start(const std::function<void(Descriptor& report)>& become);
  void stop();
  [[nodiscard]] std::vector<ProcessStatus> whole_tree() const; // with a sandbox's own processes

  pid_t pid_ = -1;
  Sandbox* sandbox_ = nullptr;
  pid_t supervisor_ = -1; // in a sandbox, the parent of the program and of its orphans
  pid_t program_ = -1;
  Descriptor output_;
  Descriptor errors_;
  std::string partial_line_;
  std::string error_tail_;
  std::optional<int> exit_code_;
};

// The end of its standard error, on lines of its own, to close a message with.
std::string last_words(const ChildProcess& child);

} // namespace advisor
