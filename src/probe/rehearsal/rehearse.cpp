// Every Python of the command starts with helpers/rehearse/sitecustomize.py, and tells how far it
// has come by files in the sandbox's shared folder.

#include "advisor/probe/rehearse.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/sandbox.hpp"
#include "advisor/base/text.hpp"
#include "loader_link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <csignal>

namespace advisor {
namespace {

constexpr double seconds_to_import = 10; // for a command that may not be PyTorch's, to begin to
constexpr double seconds_between_checks = 1;
constexpr double timing_share = 0.9; // of the time that is left; the script reports in the rest
constexpr std::size_t max_report_bytes = 256U << 20U;

class Outbox {
public:
  explicit Outbox(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] bool has(std::string_view name) const {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder_ / name, ignored);
  }

  [[nodiscard]] JsonView read(std::string_view name) const {
    return JsonView::parse(read_text(folder_ / name, max_report_bytes),
                           in_words({"rehearsal-report"}));
  }

private:
  std::filesystem::path folder_;
};

std::vector<std::string> rehearsal_arguments(const RehearsalRequest& request,
                                             const std::filesystem::path& shared) {
  const auto hook = installed_path("share/advisor/helpers/rehearse");
  if (!hook) {
    throw Failure(Finding{"no-helpers"});
  }
  std::filesystem::create_directory_symlink(std::filesystem::absolute(*hook), shared / "hook");
  const std::string first = "PYTHONPATH=" + (shared / "hook").string();
  const std::string own = environment("PYTHONPATH");
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return {"env",
          own.empty() ? first : first + ":" + own,
          "ADVISOR_REHEARSAL=" + shared.string(),
          fmt::format("ADVISOR_REHEARSAL_ENDS={}", now.count() + request.time_limit_s),
          "PYTHONDONTWRITEBYTECODE=1",
          "PYTORCH_JIT=0", // scripted functions would hide their devices
          "/bin/sh",
          "-c",
          replaced(request.command, "PYTHONPATH=", first + ":")};
}

// Whether PyTorch is loaded somewhere that the hook did not reach, and so trains for real.
bool has_escaped_hook(const ChildProcess& command) {
  return std::ranges::any_of(command.tree(), [](const ProcessStatus& process) {
    const auto maps = read_small_file(fmt::format("/proc/{}/maps", process.pid));
    return maps && maps->find("libtorch_python") != std::string::npos;
  });
}

std::string where_it_stands(ChildProcess& command, const Outbox& outbox) {
  for (const ProcessStatus& process : command.tree()) {
    ::kill(process.pid, SIGURG);
  }
  for (const TimeUp answered = after_seconds(0.3); !answered();) {
    command.read_lines(0.02);
  }
  return outbox.has("place") ? outbox.read("place").text() : "";
}

Finding failure_in(const Outbox& outbox) {
  const JsonView failure = outbox.read("failure");
  const std::string code = failure["code"].text();
  constexpr auto codes = std::to_array<std::string_view>(
      {"rehearsal-crashed", "rehearsal-too-old", "rehearsal-needs-values", "rehearsal-skips-layers",
       "rehearsal-uncounted-kernel", "rehearsal-generates"});
  if (std::ranges::count(codes, code) == 0) {
    failure.fail({"rehearsal-garbled"});
  }
  return {code, {{"place", failure["place"].text()}, {"name", failure["name"].text()}}};
}

[[noreturn]] void report_no_rehearsal(ChildProcess& command, const Outbox& outbox,
                                      const Sandbox& sandbox, bool has_escaped) {
  const std::optional<int> code = command.exit_code();
  if (code == shell_not_found && !outbox.has("torch")) {
    throw InputError({"no-such-command", {{"output", trim(command.error_tail())}}, "train-cmd"});
  }
  const Finding ending =
      code ? Finding{"command-ended", {{"code", code.value_or(0)}}} : Finding{"command-stopped"};
  const Finding why = outbox.has("failure") ? failure_in(outbox)
                      : has_escaped         ? Finding{"rehearsal-hook-missed"}
                      : !outbox.has("torch")
                          ? Finding{"rehearsal-without-torch", {{"ending", ending}}}
                          : Finding{"rehearsal-without-steps",
                                    {{"ending", ending},
                                     {"has_ended", code.has_value()},
                                     {"has_trained", outbox.has("training")},
                                     {"place", code ? "" : where_it_stands(command, outbox)}}};
  const bool says_it_all = why.code != "rehearsal-crashed" && outbox.has("failure");
  for (const TimeUp printed = after_seconds(1);
       !command.exit_code() && outbox.has("failure") && !printed();) {
    command.read_lines(0.05);
  }
  throw Failure({"rehearsal-failed",
                 {{"why", why},
                  {"limits", says_it_all ? std::vector<Finding>() : sandbox.findings()},
                  {"output", says_it_all ? "" : last_words(command)}},
                 "train-cmd"});
}

} // namespace

std::optional<RehearsalOutcome> rehearse(const RehearsalRequest& request) {
  const double end = wall_seconds() + request.time_limit_s;
  Sandbox sandbox({.reach = Reach::hub, .hosts = request.hosts});
  const Outbox outbox(sandbox.shared_folder());
  LoaderLink link(sandbox.shared_folder() / "loader");
  ChildProcess command(rehearsal_arguments(request, sandbox.shared_folder()), sandbox);

  std::optional<LoaderProbe> loader;
  std::vector<Finding> findings;
  const TimeUp is_late = after_seconds(seconds_to_import);
  TimeUp is_due = after_seconds(seconds_between_checks);
  bool has_escaped = false;
  while (!outbox.has("done") && !command.exit_code() && wall_seconds() < end && !has_escaped) {
    command.read_lines(end - wall_seconds());
    request.progress(in_words({"rehearsing", {{"has_trained", outbox.has("training")}}}));
    if (link.is_called()) {
      try {
        if (request.times_loader) {
          loader =
              link.time_loader(command, timing_share * (end - wall_seconds()), request.progress);
        }
      } catch (const Failure& failure) {
        ChildProcess::check_interrupted();
        findings.push_back(failure.finding());
      }
      link.hang_up();
    }
    if (!outbox.has("torch") && is_due()) {
      has_escaped = has_escaped_hook(command) && !outbox.has("torch");
      is_due = after_seconds(seconds_between_checks);
      if (request.may_be_other && is_late()) {
        break;
      }
    }
  }
  if (request.may_be_other && !outbox.has("torch")) {
    return std::nullopt;
  }
  if (!outbox.has("job")) {
    report_no_rehearsal(command, outbox, sandbox, has_escaped);
  }
  if (outbox.has("failure")) {
    const JsonView failure = outbox.read("failure");
    findings.push_back({"rehearsal-cut-short",
                        {{"place", failure["place"].text()}, {"name", failure["name"].text()}},
                        "train-cmd"});
  }
  return RehearsalOutcome{outbox.read("job"), std::move(loader), std::move(findings)};
}

} // namespace advisor
