#include "console.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace advisor::cli {
namespace {

HeldWarnings*& holder() {
  static HeldWarnings* current =
      nullptr; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return current;
}

} // namespace

Flag output_flag(Text& path) {
  return {"-o,--output", "FILE", "Write the result there, whole or not at all", &path};
}

FlagGroup describe(OutputFlags& flags) {
  return {
      "Output",
      {{"--format", "table|json", "Default: table, or json for a file named *.json", &flags.format},
       output_flag(flags.path)}};
}

FlagGroup describe(OutputFlags& flags, bool& details, std::string details_help) {
  FlagGroup group = describe(flags);
  group.flags.insert(group.flags.begin(), {"--details", "", std::move(details_help), &details});
  return group;
}

bool wants_json(const OutputFlags& flags) {
  if (!flags.format) {
    const std::string path = lower(flags.path.value_or(""));
    if (path.ends_with(".html")) {
      throw InputError("this command writes no HTML. Save a plan with `advisor recommend -o "
                       "plan.json`, and give that to `advisor report`.");
    }
    return path.ends_with(".json");
  }
  const std::string format = lower(*flags.format);
  if (format != "json" && format != "table") {
    throw_unknown("--format", *flags.format, {"table", "json"});
  }
  return format == "json";
}

void print_result(const Text& path, std::string_view result) {
  if (path && path != "-") {
    write_file(*path, result);
  } else if (std::fwrite(result.data(), 1, result.size(), stdout) != result.size() ||
             std::fflush(stdout) != 0) {
    throw Failure(fmt::format("cannot write to standard output: {}.", last_system_error()));
  }
}

void print_status(std::string_view text) { std::fputs(printable(text).c_str(), stderr); }

void print_error(std::string_view message) {
  print_status(fmt::format("advisor: error: {}\n", message));
}

void print_warning(std::string_view message) {
  if (holder() != nullptr) {
    holder()->add(message);
  } else {
    print_status(fmt::format("advisor: warning: {}\n", message));
  }
}

bool has_terminal_beside(const Text& path) {
  // A device and its links are told by name: only files and folders can be compared.
  const auto is_terminal = [&](const char* device) { return path == device; };
  return path && path != "-" &&
         std::ranges::none_of(std::array{"/dev/stdout", "/dev/stderr", "/dev/tty"}, is_terminal) &&
         (::isatty(STDOUT_FILENO) != 0 || ::isatty(STDERR_FILENO) != 0);
}

void print_on_terminal(std::string_view text) {
  if (::isatty(STDOUT_FILENO) != 0) {
    print_result(std::nullopt, text);
  } else {
    print_status(text);
  }
}

HeldWarnings::HeldWarnings() { holder() = this; }

HeldWarnings::~HeldWarnings() {
  holder() = nullptr;
  std::ranges::for_each(messages_, print_warning);
}

void HeldWarnings::forget(const Texts& shown) {
  std::erase_if(messages_,
                [&](const std::string& message) { return std::ranges::count(shown, message) > 0; });
}

ProgressLine::~ProgressLine() { show(""); }

// With spaces rather than escape codes, which suits NO_COLOR and a dumb terminal too.
void ProgressLine::show(std::string_view text) {
  if (shown_width_ > 0) {
    std::fputs(fmt::format("\r{:{}}\r", "", shown_width_).c_str(), stderr);
  }
  print_status(text);
  shown_width_ = text.size();
}

Progress ProgressLine::callback() {
  return [this, terminal = ::isatty(STDERR_FILENO) != 0](std::string_view text) {
    if (terminal && wall_seconds() > shown_at_ + 0.1) {
      shown_at_ = wall_seconds();
      show(text);
    }
  };
}

} // namespace advisor::cli
