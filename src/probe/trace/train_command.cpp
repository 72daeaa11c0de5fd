// Traces an unmodified training command, through the library that the CUDA driver loads into it.

#include "../gpu/cuda_files.hpp"
#include "advisor/base/error.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/base/process.hpp"
#include "advisor/base/sandbox.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/machine.hpp"
#include "advisor/probe/timeline.hpp"
#include "advisor/probe/trace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace advisor {
namespace {

constexpr double seconds_between_reads = 0.5;
constexpr int enough_steps = 12;
constexpr double enough_steady_s = 3;
constexpr double enough_kernels = 100'000;
constexpr double least_stall_share = 0.05; // of a step, in one gap
constexpr double busy_share = 0.9;         // of a step, above which the GPU is what limits it

struct TracedGpu {
  Timeline timeline;
  std::string name;
  double memory_bytes = 0;
};

bool is_pytorch_kernel(std::string_view name) {
  return name.find("at::native") != std::string_view::npos || name.starts_with("_ZN2at6native");
}

// What the injected library has written so far. cuda/injection.cpp describes the lines.
class Recording {
public:
  explicit Recording(const std::string& path)
      : file_(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)) {
    if (!file_.is_open()) {
      throw Failure({"system-call-failed", {{"call", "file"}, {"cause", last_system_error()}}});
    }
  }

  void read_more() {
    std::vector<char> chunk(1U << 20U);
    for (ssize_t got = 0; (got = ::read(file_.get(), chunk.data(), chunk.size())) > 0;) {
      unread_.append(chunk.data(), static_cast<std::size_t>(got));
      const std::size_t whole = unread_.rfind('\n') + 1;
      for (const std::string& line : split(std::string_view(unread_).substr(0, whole), '\n')) {
        take(line);
      }
      unread_.erase(0, whole);
    }
  }

  // The steady steps of the GPU that ran the most kernels.
  [[nodiscard]] std::optional<TraceSummary> summary() {
    const auto kernels_of = [](const auto& entry) { return entry.second.timeline.kernels.size(); };
    const auto lead = std::ranges::max_element(gpus_, {}, kernels_of);
    if (lead == gpus_.end()) {
      return std::nullopt;
    }
    Timeline timeline = lead->second.timeline;
    keep_steady_steps(timeline);
    // Only PyTorch's kernels are named for what they do. Training may follow a first validation.
    forward_only_ = !timeline.steps.empty() && has_kernel(timeline, is_pytorch_kernel) &&
                    !has_kernel(timeline, shows_learning);
    if (forward_only_) {
      return std::nullopt;
    }
    TraceSummary summary = summarize(timeline);
    summary.recorder = "cupti";
    summary.gpu = lead->second.name;
    summary.gpu_memory_gib = lead->second.memory_bytes / gib;
    summary.ranks = static_cast<int>(std::ranges::count_if(
        gpus_, [&](const auto& entry) { return 2 * kernels_of(entry) >= kernels_of(*lead); }));
    summary.dropped_records = dropped_;
    return summary;
  }

  [[nodiscard]] bool forward_only() const { return forward_only_; }
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] const std::string& error() const { return error_; }

private:
  void take(const std::string& line) {
    std::istringstream fields(line);
    int pid = 0;
    std::string kind;
    int number = 0;
    fields >> pid >> kind >> number;
    const auto rest = [&] {
      std::string text;
      std::getline(fields >> std::ws, text);
      return text;
    };
    if (kind == "kernel" || kind == "copy") {
      std::int64_t start_ns = 0;
      std::int64_t end_ns = 0;
      int name = 0;
      fields >> start_ns >> end_ns >> name;
      origin_ns_ = origin_ns_ == 0 ? start_ns : origin_ns_; // a double cannot hold them whole
      const double start_us = static_cast<double>(start_ns - origin_ns_) / 1e3;
      const double duration_us = static_cast<double>(end_ns - start_ns) / 1e3;
      Timeline& timeline = gpus_[{pid, number}].timeline;
      if (kind == "kernel") {
        timeline.add_kernel(names_[{pid, name}], start_us, duration_us);
      } else {
        timeline.copies.push_back({start_us, static_cast<float>(duration_us)});
      }
    } else if (kind == "name") {
      names_[{pid, number}] = rest();
    } else if (kind == "device") {
      TracedGpu& gpu = gpus_[{pid, number}];
      fields >> gpu.memory_bytes;
      gpu.name = rest();
    } else if (kind == "dropped") {
      dropped_ += number;
    } else if (kind == "error") {
      error_ = rest();
    }
    started_ = started_ || kind == "start";
  }

  Descriptor file_;
  std::string unread_;
  std::map<std::pair<int, int>, TracedGpu> gpus_; // by process and device
  std::map<std::pair<int, int>, std::string> names_;
  std::int64_t origin_ns_ = 0;
  std::int64_t dropped_ = 0;
  bool started_ = false;
  bool forward_only_ = false;
  std::string error_;
};

bool is_enough(const std::optional<TraceSummary>& summary) {
  return summary && ((summary->steps >= enough_steps &&
                      summary->steps * summary->step_ms / 1e3 >= enough_steady_s) ||
                     summary->steps * summary->kernels >= enough_kernels);
}

// Only the GPU was watched. One long gap a step is taken as a wait for input, and many short ones
// as the host falling behind.
void add_host_side(TraceSummary& summary) {
  const double stall_ms =
      summary.longest_gap_ms > least_stall_share * summary.step_ms ? summary.longest_gap_ms : 0;
  summary.host_ms =
      std::max(0.0, summary.step_ms - stall_ms - (summary.kernel_ms - summary.compute_ms));
  summary.least_host_ms = busy_share * summary.host_ms;
  if (stall_ms > 0) {
    summary.warnings.push_back({"gpu-waits", {{"stall_ms", stall_ms}}, "train-cmd"});
  }
  if (summary.dropped_records > 0) {
    summary.warnings.push_back(
        {"records-dropped", {{"dropped_records", summary.dropped_records}}, "train-cmd"});
  }
}

[[noreturn]] void report_no_steps(const Recording& recording, const ChildProcess& child,
                                  const Sandbox& sandbox) {
  if (child.exit_code() == shell_not_found) {
    throw InputError({"no-such-command", {{"output", trim(child.error_tail())}}, "train-cmd"});
  }
  const Finding ending = child.exit_code()
                             ? Finding{"command-ended", {{"code", child.exit_code().value_or(0)}}}
                             : Finding{"command-stopped"};
  const Finding why = !recording.error().empty()
                          ? Finding{"command-untraceable", {{"cause", recording.error()}}}
                      : recording.forward_only() ? Finding{"command-forward-only"}
                      : recording.started()      ? Finding{"command-without-steps"}
                                                 : Finding{"command-without-cuda"};
  std::string output = last_words(child);
  for (const Finding& limit : sandbox.findings()) {
    output += '\n' + in_words(limit);
  }
  throw Failure({"command-gave-no-steps", {{"ending", ending}, {"why", why}, {"output", output}}});
}

} // namespace

TraceSummary trace_command(const TrainCommand& train, const Progress& progress) {
  const auto library = injection_library();
  if (!library) {
    throw Failure(Finding{"no-injection-library"});
  }
  Sandbox sandbox({.reach = Reach::everywhere, .unprotected = train.unprotected});
  const std::string trace_file = sandbox.shared_folder() / "trace";
  Recording recording(trace_file);
  const std::string library_path = cuda_library_path(train.python);
  const TimeUp time_up = after_seconds(train.time_limit_s);
  ChildProcess child({"env", "CUDA_INJECTION64_PATH=" + library->string(),
                      "ADVISOR_TRACE_FILE=" + trace_file,
                      "ADVISOR_CUDA_LIBRARY_PATH=" + library_path, "/bin/sh", "-c", train.command},
                     sandbox);
  std::optional<TraceSummary> summary;
  for (bool last = false; !last && !is_enough(summary) && recording.error().empty();) {
    for (const TimeUp look = after_seconds(seconds_between_reads); !look() && !last;) {
      child.read_lines(seconds_between_reads);
      last = child.exit_code() || time_up();
    }
    recording.read_more();
    summary = recording.summary();
    progress(in_words({"tracing-command", {{"steps", summary ? summary->steps : 0}}}));
  }
  if (!summary || !has_gpu_steps(*summary)) {
    report_no_steps(recording, child, sandbox);
  }
  add_host_side(*summary);
  if (const int code = child.exit_code().value_or(0); code != 0) {
    summary->warnings.push_back(
        {"command-failed", {{"steps", summary->steps}, {"code", code}}, "train-cmd"});
  }
  std::ranges::copy_if(sandbox.findings(), std::back_inserter(summary->warnings),
                       [](const Finding& limit) { return limit.severity != Severity::note; });
  if (const std::vector<std::string> gpus = this_machine().gpus;
      summary->gpu.empty() && !gpus.empty()) {
    summary->gpu = gpus.front();
  }
  return *summary;
}

} // namespace advisor
