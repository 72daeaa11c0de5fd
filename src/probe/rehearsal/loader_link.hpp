#pragma once

#include "../loader/loader_run.hpp"

namespace advisor {

// Where a rehearsed script calls once it is ready to have its loader timed. The other end is
// helpers/advisor_helper/rehearsal/timing.py.
class LoaderLink {
public:
  explicit LoaderLink(const std::filesystem::path& socket_file);

  // Whether the script has called, by now.
  bool is_called();

  // Throws a Failure if not even one count of workers can be timed.
  LoaderProbe time_loader(ChildProcess& command, double time_limit_s, const Progress& progress);

  void hang_up();

private:
  std::vector<std::string> read_lines(ChildProcess& command, double timeout_s);
  void order(int workers);
  RunResult run(ChildProcess& command, int workers, RunLimits limits);

  Descriptor listener_;
  Descriptor script_;
  pid_t pid_ = 0;
  std::string unread_;
};

} // namespace advisor
