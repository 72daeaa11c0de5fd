#include "changes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace advisor::sandboxing {
namespace {

void add_entries(const std::string& folder, std::map<std::string, unsigned char>& entries) {
  if (DIR* stream = ::opendir(folder.c_str())) {
    while (const dirent* entry = ::readdir(stream)) {
      entries[entry->d_name] = entry->d_type;
    }
    ::closedir(stream);
  }
}

mode_t existing_mode(const std::string& real) {
  struct stat status{};
  checked(::lstat(real.c_str(), &status));
  return status.st_mode;
}

} // namespace

Changes::Changes(const Scratch& scratch)
    : scratch_(scratch), disk_(scratch.disk() + "/files"), memory_(scratch.memory() + "/files") {
  for (const std::string& folder : {disk_, memory_, memory_ + "/dev"}) {
    must(::mkdir(folder.c_str(), S_IRWXU), "mkdir", folder);
  }
  states_["/"] = State::merged;
}

bool Changes::is_scratch(std::string_view path) const {
  return std::ranges::any_of(scratch_.folders(),
                             [&](const std::string& folder) { return is_within(path, folder); });
}

Changes::State Changes::state_of(const std::string& path) const {
  if (is_scratch(path)) {
    return State::own;
  }
  for (std::string_view above = path;; above = above.substr(0, std::max(above.rfind('/'), 1UL))) {
    if (const auto known = states_.find(above); known != states_.end()) {
      return known->second == State::merged && above != path ? State::host : known->second;
    }
  }
}

std::string Changes::kept_at(const std::string& path) const {
  return is_scratch(path) ? path : (is_within(path, "/dev/shm") ? memory_ : disk_) + path;
}

std::string Changes::located(const std::string& path) const {
  const State state = state_of(path);
  if (state == State::gone) {
    refuse(ENOENT);
  }
  return state == State::own ? kept_at(path) : path;
}

std::string Changes::standing_for(const std::string& real) const {
  for (const std::string& top : {disk_, memory_}) {
    if (is_within(real, top)) {
      return real == top ? "/" : real.substr(top.size());
    }
  }
  return real;
}

std::map<std::string, unsigned char> Changes::listing(const std::string& folder) const {
  std::map<std::string, unsigned char> entries;
  add_entries(located(folder), entries);
  if (state_of(folder) == State::merged) {
    const std::string prefix = joined(folder, "");
    for (auto known = states_.lower_bound(prefix);
         known != states_.end() && known->first.starts_with(prefix); ++known) {
      if (known->second == State::gone) {
        entries.erase(known->first.substr(prefix.size()));
      }
    }
    add_entries(kept_at(folder), entries);
  }
  return entries;
}

void Changes::record(const std::string& path, State state) {
  states_.erase(states_.lower_bound(path + '/'), states_.lower_bound(path + char{'/' + 1}));
  if (state_of(parent_of(path)) == State::own || (state == State::gone && !status_of(path))) {
    states_.erase(path);
  } else {
    states_[path] = state;
  }
}

void Changes::merge(const std::string& folder) {
  for (const std::string& step : steps_down("/", folder)) {
    if (state_of(step) == State::host) {
      checked(::mkdir(kept_at(step).c_str(), S_IRWXU));
      ::chmod(kept_at(step).c_str(), (existing_mode(step) & ALLPERMS) | S_IRWXU);
      states_[step] = State::merged;
    }
  }
}

void Changes::prepare_folder_of(const std::string& path) {
  const std::string folder = parent_of(path);
  if (state_of(folder) != State::own) {
    if (!may_write(located(folder))) {
      refuse(errno);
    }
    merge(folder);
  }
}

std::string Changes::copy(const std::string& path, Contents contents) {
  if (state_of(path) != State::own) {
    if (S_ISDIR(existing_mode(located(path)))) {
      merge(path);
    } else {
      merge(parent_of(path));
      copy_entry(path, kept_at(path), contents);
      record(path, State::own);
    }
  }
  return kept_at(path);
}

void Changes::copy_whole(const std::string& path) {
  copy(path);
  if (state_of(path) == State::merged) {
    for (const auto& [name, type] : listing(path)) {
      if (name != "." && name != "..") {
        copy_whole(joined(path, name));
      }
    }
    record(path, State::own);
  }
}

void Changes::create(const std::string& path, const std::function<long(const char*)>& make) {
  if (state_of(path) != State::gone && status_of(located(path))) {
    refuse(EEXIST);
  }
  prepare_folder_of(path);
  checked(make(kept_at(path).c_str()));
  record(path, State::own);
}

void Changes::check_removable(const std::string& path, bool as_folder) const {
  if (S_ISDIR(existing_mode(located(path))) != as_folder) {
    refuse(as_folder ? ENOTDIR : EISDIR);
  }
  if (as_folder) {
    auto entries = listing(path);
    entries.erase(".");
    entries.erase("..");
    if (!entries.empty()) {
      refuse(ENOTEMPTY);
    }
  }
}

void Changes::remove(const std::string& path, bool as_folder) {
  check_removable(path, as_folder);
  prepare_folder_of(path);
  if (state_of(path) != State::host) {
    checked(::unlinkat(AT_FDCWD, kept_at(path).c_str(), as_folder ? AT_REMOVEDIR : 0));
  }
  record(path, State::gone);
}

void Changes::rename(const std::string& from, const std::string& to, unsigned flags) {
  const bool is_folder = S_ISDIR(existing_mode(located(from)));
  const bool replaces = state_of(to) != State::gone && status_of(located(to));
  if (replaces && (flags & RENAME_NOREPLACE) != 0) {
    refuse(EEXIST);
  }
  if (from == to) {
    return;
  }
  if (is_within(to, from) || (flags & ~unsigned{RENAME_NOREPLACE}) != 0) {
    refuse(EINVAL);
  }
  if (replaces) {
    check_removable(to, is_folder);
  }
  prepare_folder_of(from);
  prepare_folder_of(to);
  copy_whole(from);
  checked(::rename(kept_at(from).c_str(), kept_at(to).c_str()));
  record(from, State::gone);
  record(to, State::own);
}

} // namespace advisor::sandboxing
