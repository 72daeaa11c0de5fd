#include "advisor/base/text.hpp"

#include "advisor/base/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace advisor {
namespace {

// Edit distance in which swapping two neighbours is one slip.
std::size_t slips_between(const std::string& a, const std::string& b) {
  std::vector<std::vector<std::size_t>> d(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      d[i][j] = std::min(
          {d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d[a.size()][b.size()];
}

template <class Number> std::optional<Number> all_as(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

} // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto part = trim(text.substr(0, end)); !part.empty()) {
      parts.emplace_back(part);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string shell_quoted(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  std::string quoted = "'";
  for (const char c : text) {
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return quoted + "'";
}

std::string text_after(std::string_view text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with(key)) {
      return line.substr(std::min(line.find_first_not_of(": \t", key.size()), line.size()));
    }
  }
  return "";
}

double number_after(std::string_view text, std::string_view key) {
  return std::strtod(text_after(text, key).c_str(), nullptr);
}

std::optional<double> decimal_number(std::string_view text) {
  const auto number = all_as<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : all_as<std::int64_t>(text);
}

std::string fold(std::string_view text) {
  std::string result = lower(text);
  std::erase_if(result, [](unsigned char c) { return std::isalnum(c) == 0; });
  return result;
}

bool is_pattern(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

bool matches_pattern(const std::string& pattern, const std::string& text) {
  return ::fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = i + 1 < text.size() ? static_cast<unsigned char>(text[i + 1]) : 0;
    const bool c1_control = byte == 0xC2 && next >= 0x80 && next <= 0x9F;
    // U+202A to U+202E and U+2066 to U+2069 reorder the text around them.
    const auto third = i + 2 < text.size() ? static_cast<unsigned char>(text[i + 2]) : 0;
    const bool reorders = byte == 0xE2 && ((next == 0x80 && third >= 0xAA && third <= 0xAE) ||
                                           (next == 0x81 && third >= 0xA6 && third <= 0xA9));
    result +=
        reorders || (byte < 0x20 && byte != '\n') || byte == 0x7F || c1_control ? '?' : text[i];
    i += reorders ? 2 : c1_control ? 1 : 0;
  }
  return result;
}

std::uint64_t digest_of(std::string_view bytes) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char c : bytes) {
    digest = (digest ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  }
  return digest;
}

std::vector<std::string> near_matches(std::string_view typed, std::vector<std::string> known) {
  const std::string wanted = fold(typed.substr(0, 100));
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (std::string& name : known) {
    const std::string folded = fold(name);
    const bool contains = wanted.size() >= 3 && folded.find(wanted) != std::string::npos;
    const std::size_t slips = contains ? 1 : slips_between(wanted, folded);
    const std::size_t most_slips = 1 + wanted.size() / 4;
    // Another library's name for it, such as vit_b_16, shares little more than its start.
    const bool starts_alike = wanted.size() >= 4 && folded.starts_with(wanted.substr(0, 4));
    if (slips <= most_slips || starts_alike) {
      ranked.emplace_back(std::min(slips, most_slips + 1), std::move(name));
    }
  }
  std::ranges::sort(ranked);
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> matches;
  for (const auto& [slips, name] : ranked) {
    if (matches.size() < 4 && slips == ranked.front().first) {
      matches.push_back(name);
    }
  }
  return matches;
}

void throw_unknown(std::string_view what, std::string_view typed,
                   const std::vector<std::string>& known, const std::optional<Finding>& remedy) {
  throw InputError({"unknown-name",
                    {{"what", what},
                     {"typed", typed},
                     {"near", near_matches(typed, known)},
                     {"remedy", remedy},
                     {"known", known}},
                    lower(what)});
}

void rethrow_in(std::string_view place, const std::exception& error) {
  throw InputError({"at-place", {{"place", place}, {"cause", error.what()}}});
}

std::string replaced(std::string text, std::string_view mark, std::string_view with) {
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + with.size())) {
    text.replace(at, mark.size(), with);
  }
  return text;
}

} // namespace advisor
