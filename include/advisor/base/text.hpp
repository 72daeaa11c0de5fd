#pragma once

#include "advisor/base/finding.hpp"

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

// Trims each part and drops the empty ones.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// What follows `key` on the first line that starts with it, as /proc lays out its files.
std::string text_after(std::string_view text, std::string_view key);
double number_after(std::string_view text, std::string_view key); // zero if there is none

// The whole of the text as a finite number, as programs write them; else empty.
std::optional<double> decimal_number(std::string_view text);
std::optional<std::int64_t> whole_number(std::string_view text);

// Lower case, letters and digits only, so that "A100 80GB" and "a100-80gb" compare equal.
std::string fold(std::string_view text);

// As a shell matches * ? and [ ], in any letter case.
bool is_pattern(std::string_view text);
bool matches_pattern(const std::string& pattern, const std::string& text);

// Replaces control codes, so that a file name cannot steer the terminal. Keeps line feeds.
std::string printable(std::string_view text);

// As one word of a POSIX shell.
std::string shell_quoted(std::string_view text);

// FNV-1a. It tells contents apart, and guards against nobody.
std::uint64_t digest_of(std::string_view bytes);

// Up to four of `known` that look like `typed`, nearest first.
std::vector<std::string> near_matches(std::string_view typed, std::vector<std::string> known);

// Throws the error again, as a sentence that starts with the file or line that it is about.
[[noreturn]] void rethrow_in(std::string_view place, const std::exception& error);

// Throws an InputError that suggests near matches. A long list is replaced by `remedy`.
[[noreturn]] void throw_unknown(std::string_view what, std::string_view typed,
                                const std::vector<std::string>& known,
                                const std::optional<Finding>& remedy = {});

// Every `mark`, which must not be empty, becomes `with`.
std::string replaced(std::string text, std::string_view mark, std::string_view with);

} // namespace advisor
