#include "key_filter.hpp"

#include "advisor/base/error.hpp"
#include "paths.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

namespace advisor {
namespace {

constexpr std::size_t max_names = 1'000'000;
constexpr std::size_t max_globs = 1000;
constexpr std::size_t max_prefixes = 16;

bool hidden_after(const std::string& key, std::size_t spelled) {
  return (spelled == 0 && key.starts_with('.')) ||
         key.find("/.", std::max<std::size_t>(spelled, 1) - 1) != std::string::npos;
}

std::string shared_start(const std::string& a, const std::string& b) {
  auto length = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  while (length > 0 && (static_cast<unsigned char>(a[length]) & 0xC0U) == 0x80U) {
    --length; // not in the middle of a letter
  }
  return a.substr(0, length);
}

} // namespace

void KeyFilter::add(Rules& rules, const std::string& rule, const std::string& start) {
  rules.try_emplace(rule);
  if (names_.size() > max_names || globs_.size() > max_globs) {
    throw InputError(
        {"too-many-names", {{"max_names", max_names}, {"max_globs", max_globs}}, "data"});
  }
  // A few rules are listed one by one, and many by their folder.
  const bool few = names_.size() + starts_.size() + globs_.size() <= max_prefixes;
  std::string& prefix =
      prefix_in_.try_emplace(few ? start : start.substr(0, start.rfind('/') + 1), start)
          .first->second;
  prefix = shared_start(prefix, start);
}

std::vector<std::string> KeyFilter::prefixes() const {
  std::set<std::string> sorted;
  for (const auto& [folder, prefix] : prefix_in_) {
    sorted.insert(prefix);
  }
  std::vector<std::string> kept;
  for (const std::string& prefix : sorted) {
    if (kept.empty() || !prefix.starts_with(kept.back())) {
      kept.push_back(prefix);
    }
  }
  return kept.size() > 4 * max_prefixes ? std::vector{shared_start(kept.front(), kept.back())}
                                        : kept;
}

void KeyFilter::add_name(const std::string& key) {
  add(names_, key.substr(0, key.find_last_not_of('/') + 1), key);
}

void KeyFilter::add_start(const std::string& start) { add(starts_, start, start); }

void KeyFilter::add_pattern(const std::string& pattern) {
  expand_braces(pattern, [&](const std::string& member) {
    if (const auto wild = member.find_first_of("*?["); wild != std::string::npos) {
      add(globs_, member.substr(0, member.find_last_not_of('/') + 1), member.substr(0, wild));
    } else {
      add_name(member);
    }
  });
}

bool KeyFilter::takes(const std::string& key) {
  bool taken = false;
  const auto match = [&](Rules::value_type& rule, std::size_t spelled) {
    rule.second = true;
    taken = taken || !hidden_after(key, spelled);
  };
  for (auto& start : starts_) {
    if (key.starts_with(start.first)) {
      match(start, start.first.size());
    }
  }
  // The key itself, and each folder that it lies in.
  for (std::size_t end = key.size(); end != std::string::npos && end > 0;
       end = key.rfind('/', end - 1)) {
    const std::string path = key.substr(0, end);
    if (const auto name = names_.find(path); name != names_.end()) {
      match(*name, end);
    }
    for (auto& glob : globs_) {
      if (::fnmatch(glob.first.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0) {
        match(glob, end);
      }
    }
  }
  return taken && !key.ends_with('/'); // consoles mark a folder with an empty object
}

std::optional<std::string> KeyFilter::first_unmatched() const {
  for (const Rules* rules : {&starts_, &names_, &globs_}) {
    for (const auto& [rule, matched] : *rules) {
      if (!matched) {
        return rule;
      }
    }
  }
  return std::nullopt;
}

} // namespace advisor
