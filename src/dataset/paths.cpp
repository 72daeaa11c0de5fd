#include "paths.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace advisor {
namespace {

bool exists(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0;
}

void add_matches(const std::string& path, const std::string& pattern,
                 std::set<std::string>& paths) {
  if (exists(path)) {
    paths.insert(path);
    return;
  }
  if (path.find_first_of("*?[") == std::string::npos) {
    throw InputError(
        path == pattern
            ? Finding{"no-such-data", {{"path", path}, {"cause", last_system_error()}}, "data"}
            : Finding{"range-has-gap", {{"pattern", pattern}, {"path", path}}, "data"});
  }
  glob_t matches{};
  const int result = ::glob(path.c_str(), 0, nullptr, &matches);
  if (result == 0) {
    paths.insert(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  ::globfree(&matches);
  if (result != 0) {
    throw InputError({"glob-matches-nothing", {{"path", path}}, "data"});
  }
}

// Each member is checked as it is made, so an absurd range ends at its first missing file.
void expand(const std::string& path, const std::string& pattern, bool on_disk,
            const std::function<void(const std::string&)>& take) {
  const auto close = path.find('}');
  const auto open = path.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos || (on_disk && exists(path))) {
    take(path);
    return;
  }
  const std::string inside = path.substr(open + 1, close - open - 1);
  const auto with = [&](const std::string& member) {
    expand(path.substr(0, open) + member + path.substr(close + 1), pattern, on_disk, take);
  };
  const auto dots = inside.find("..");
  if (inside.find(',') != std::string::npos) {
    std::ranges::for_each(split(inside, ','), with);
    return;
  }
  const auto first = whole_number(inside.substr(0, dots));
  const auto last =
      dots == std::string::npos ? std::nullopt : whole_number(inside.substr(dots + 2));
  if (!first || !last) {
    throw InputError({"not-a-range", {{"pattern", pattern}, {"inside", inside}}, "data"});
  }
  const std::size_t width = inside[0] == '0' ? dots : 1;
  for (long member = std::min(*first, *last); member <= std::max(*first, *last); ++member) {
    with(fmt::format("{:0{}}", member, width));
  }
}

// One spelled in two ways, or lying in a folder that is named too, would be counted twice.
std::vector<std::string> without_repeats(const std::set<std::string>& paths) {
  std::map<std::filesystem::path, std::string> by_place; // a folder sorts just before its contents
  for (const std::string& path : paths) {
    std::error_code ignored;
    const auto place = std::filesystem::absolute(path, ignored).lexically_normal();
    by_place.try_emplace(place.has_filename() ? place : place.parent_path(), path);
  }
  std::vector<std::string> kept;
  std::string inside;
  for (const auto& [place, path] : by_place) {
    if (inside.empty() || !place.string().starts_with(inside)) {
      kept.push_back(path);
      inside = (place / "").string();
    }
  }
  return kept;
}

} // namespace

void expand_braces(const std::string& pattern,
                   const std::function<void(const std::string&)>& take) {
  expand(pattern, pattern, false, take);
}

std::vector<std::string> expand_paths(const std::vector<std::string>& patterns) {
  std::set<std::string> paths;
  for (const std::string& pattern : patterns) {
    if (const auto end = pattern.find("://"); end != std::string::npos && !exists(pattern)) {
      throw InputError({"unknown-scheme", {{"scheme", pattern.substr(0, end + 3)}}, "data"});
    }
    expand(pattern, pattern, true,
           [&](const std::string& path) { add_matches(path, pattern, paths); });
  }
  if (paths.empty()) {
    throw InputError({"no-data-named", {}, "data"});
  }
  return without_repeats(paths);
}

} // namespace advisor
