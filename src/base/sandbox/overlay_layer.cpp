#include "overlay_layer.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace advisor::sandboxing {

std::string OverlayLayer::as_seen(const std::string& real) {
  if (real == view_.root()) {
    return "/";
  }
  return is_within(real, view_.root()) ? real.substr(view_.root().size()) : real;
}

void OverlayLayer::own(const std::string& path, Contents contents) {
  const std::string file = view_.inside(path);
  const auto status = status_of(file);
  if (!status || (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode)) ||
      (!view_.is_bound_file(path) && !view_.is_foreign(*status))) {
    return;
  }
  view_.open_up(parent_of(path));
  const std::string copy = view_.inside(joined(parent_of(path), ".advisor-sandbox-copy"));
  const bool was_writable = may_write(file);
  copy_entry(file, copy, contents);
  if (S_ISREG(status->st_mode) && was_writable) {
    ::chmod(copy.c_str(), (status->st_mode & ACCESSPERMS) | S_IWUSR);
  }
  view_.unmount(path);
  if (::rename(copy.c_str(), file.c_str()) != 0) {
    const int error = errno;
    ::unlink(copy.c_str());
    refuse(error);
  }
}

void OverlayLayer::prepare_folder_of(const std::string& path) {
  if (may_write(view_.inside(parent_of(path)))) {
    view_.open_up(parent_of(path));
  }
}

void OverlayLayer::prepare_to_change(const std::string& path, Contents contents) {
  const mode_t type = look_up(path).type;
  if (type == 0) {
    prepare_folder_of(path);
  } else if (const auto status = status_of(view_.inside(path));
             may_write(view_.inside(path)) || (status && status->st_uid == ::geteuid())) {
    view_.open_up(type == S_IFDIR ? path : parent_of(path));
    own(path, contents);
  }
}

void OverlayLayer::remove(const std::string& path, int flags) {
  const std::string real = view_.inside(path);
  prepare_folder_of(path);
  if (::unlinkat(AT_FDCWD, real.c_str(), flags) == 0) {
    return;
  }
  if (errno != EBUSY) {
    refuse(errno);
  }
  if (!names_in(real).empty()) {
    refuse(ENOTEMPTY);
  }
  if (view_.was_opened_up(path)) {
    emptied_.insert(path);
  } else if (view_.is_host_mount(path) && !view_.is_bound_file(path)) {
    refuse(EBUSY);
  } else {
    view_.unmount(path);
    checked(::unlinkat(AT_FDCWD, real.c_str(), flags));
  }
}

void OverlayLayer::rename(const std::string& from, const std::string& to, unsigned flags) {
  const std::string source = view_.inside(from);
  const std::string target = view_.inside(to);
  prepare_folder_of(from);
  prepare_folder_of(to);
  own(from);
  if (::renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), flags) == 0) {
    return;
  }
  const int error = errno;
  const auto status = status_of(source);
  const bool is_folder = status && S_ISDIR(status->st_mode);
  if ((error != EXDEV && error != EBUSY && error != EOVERFLOW) || (flags & RENAME_EXCHANGE) != 0) {
    refuse(error);
  }
  if (!status || (is_folder && (view_.is_host_mount(from) || is_within(to, from)))) {
    refuse(!status ? ENOENT : is_within(to, from) ? EINVAL : error);
  }
  if (status_of(target) && !emptied_.contains(to)) {
    (flags & RENAME_NOREPLACE) != 0 ? refuse(EEXIST) : remove(to, is_folder ? AT_REMOVEDIR : 0);
  }
  if (is_folder) {
    checked(emptied_.erase(to) > 0 ? 0 : ::mkdir(target.c_str(), S_IRWXU));
    for (const std::string& name : names_in(source)) {
      rename(joined(from, name), joined(to, name), 0);
    }
    ::chmod(target.c_str(), status->st_mode & ACCESSPERMS);
  } else if (::rename(source.c_str(), target.c_str()) == 0) {
    return; // only the mount at the target was in the way
  } else {
    copy_entry(source, target);
  }
  remove(from, is_folder ? AT_REMOVEDIR : 0);
}

// An overlay shows a socket of the host's with nobody behind it. A read-only mount shows it whole.
void OverlayLayer::check_socket(const std::string& path) const {
  struct statvfs system{};
  const auto theirs = status_of(path);
  if (!theirs || !S_ISSOCK(theirs->st_mode) || is_within(path, setup_.scratch.shared().native()) ||
      std::ranges::count(kept_sockets, path) > 0) {
    return;
  }
  // One that the command made in its place has another time.
  if (::statvfs(view_.inside(path).c_str(), &system) != 0 || (system.f_flag & ST_RDONLY) != 0 ||
      status_of(view_.inside(path)).value_or(*theirs).st_mtim.tv_nsec == theirs->st_mtim.tv_nsec) {
    setup_.notes.add(Note::socket, path);
    refuse(ECONNREFUSED);
  }
}

Answer OverlayLayer::answer(Call& call, const FileCall& asked) {
  const std::string path = resolve(call, asked.name);
  if (is_within(path, "/proc")) {
    return proceed;
  }
  // We make these two ourselves, since the caller's descriptor may lie beneath a later mount.
  switch (asked.verb) {
  case Verb::remove:
    remove(path, asked.flags);
    return 0;
  case Verb::rename:
    rename(path, resolve(call, asked.second), static_cast<unsigned>(asked.flags));
    return 0;
  case Verb::connect:
    check_socket(path);
    return proceed;
  case Verb::link:
    own(path);
    view_.open_up(parent_of(path));
    prepare_folder_of(resolve(call, asked.second));
    return proceed;
  case Verb::make_folder:
    if (emptied_.erase(path) > 0) {
      return 0;
    }
    [[fallthrough]];
  case Verb::make_node:
  case Verb::make_symlink:
  case Verb::bind:
    prepare_folder_of(path);
    return proceed;
  default:
    const bool opens = asked.verb == Verb::open;
    if (!opens || (asked.flags & O_EXCL) == 0 || look_up(path).type != S_IFREG) {
      prepare_to_change(path,
                        opens && (asked.flags & O_TRUNC) != 0 ? Contents::dropped : Contents::kept);
    }
    return proceed;
  }
}

} // namespace advisor::sandboxing
