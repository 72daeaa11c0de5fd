#pragma once

#include "advisor/base/finding.hpp"

#include <concepts>
#include <memory>
#include <stdexcept>

namespace advisor {

// The root of every error that advisor throws. Its message names the cause and the remedy.
class Error : public std::runtime_error {
public:
  explicit Error(const Finding& finding)
      : std::runtime_error(in_words(finding)),
        finding_(std::make_shared<Finding>(with_severity(finding, Severity::error))) {}

  // For `output` and `cli`, which may word their own. A template, so that braces mean the above.
  template <std::convertible_to<std::string> Text>
  explicit Error(const Text& text, std::string field = "")
      : Error(as_worded(text, std::move(field))) {}

  [[nodiscard]] const Finding& finding() const { return *finding_; }

private:
  std::shared_ptr<const Finding> finding_; // so that copying an error cannot throw
};

// A flag or a file is wrong; the user can correct it. Exit code 2.
class InputError : public Error {
public:
  using Error::Error;
};

// The input is sound, but its target cannot be met. Exit code 3.
class Unmet : public Error {
public:
  using Error::Error;
};

// Something outside the input failed: I/O or a probe. Exit code 1.
class Failure : public Error {
public:
  using Error::Error;
};

} // namespace advisor
