#pragma once

// Results go to standard output or a file; everything else goes to standard error.

#include "advisor/base/clock.hpp"
#include "command.hpp"

#include <string_view>

namespace advisor::cli {

struct OutputFlags {
  Text format;
  Text path;
};

Flag output_flag(Text& path);
FlagGroup describe(OutputFlags& flags);
FlagGroup describe(OutputFlags& flags, bool& details, std::string details_help);

bool wants_json(const OutputFlags& flags);

void print_result(const Text& path, std::string_view result);
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_status(std::string_view text);

// For a person who sent the result to a file. It goes to standard output or standard error,
// whichever is a terminal, so a script sees none of it.
bool has_terminal_beside(const Text& path);
void print_on_terminal(std::string_view text);

// While one lives, warnings wait, so that an answer can show them in place of standard error.
class HeldWarnings {
public:
  HeldWarnings();
  HeldWarnings(const HeldWarnings&) = delete;
  HeldWarnings& operator=(const HeldWarnings&) = delete;
  HeldWarnings(HeldWarnings&&) = delete;
  HeldWarnings& operator=(HeldWarnings&&) = delete;
  ~HeldWarnings(); // prints those that are left

  void add(std::string_view message) { messages_.emplace_back(message); }
  void forget(const Texts& shown);

private:
  Texts messages_;
};

// One line that rewrites itself on a terminal, and nothing elsewhere.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ProgressLine(ProgressLine&&) = delete;
  ProgressLine& operator=(ProgressLine&&) = delete;
  ~ProgressLine();

  Progress callback();

private:
  void show(std::string_view text);

  double shown_at_ = 0;
  std::size_t shown_width_ = 0;
};

} // namespace advisor::cli
