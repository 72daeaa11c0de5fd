#include "file_calls.hpp"

#include "system.hpp"

#include <linux/fs.h>
#include <sys/syscall.h>

#include <algorithm>

namespace advisor::sandboxing {
namespace {

constexpr int absent = -1;
constexpr int no_follow = AT_SYMLINK_NOFOLLOW;
constexpr long fchmodat2_number = 452;
constexpr int most_links = 40;

// Which argument holds what.
struct Form {
  long number;
  Verb verb;
  int folder;
  int path;
  int flags = absent;
  int implied_flags = 0;
};

constexpr auto forms = std::to_array<Form>({
#ifdef SYS_open // newer architectures have only the calls that take a folder
    {SYS_open, Verb::open, absent, 0, 1},
    {SYS_creat, Verb::open, absent, 0, absent, O_WRONLY | O_CREAT | O_TRUNC},
    {SYS_stat, Verb::stat, absent, 0},
    {SYS_lstat, Verb::stat, absent, 0, absent, no_follow},
    {SYS_access, Verb::access, absent, 0},
    {SYS_readlink, Verb::read_link, absent, 0, absent, no_follow},
    {SYS_chmod, Verb::set_mode, absent, 0},
    {SYS_chown, Verb::set_owner, absent, 0},
    {SYS_lchown, Verb::set_owner, absent, 0, absent, no_follow},
    {SYS_utime, Verb::set_times, absent, 0},
    {SYS_utimes, Verb::set_times, absent, 0},
    {SYS_futimesat, Verb::set_times, 0, 1},
    {SYS_mkdir, Verb::make_folder, absent, 0},
    {SYS_mknod, Verb::make_node, absent, 0},
    {SYS_symlink, Verb::make_symlink, absent, 1},
    {SYS_link, Verb::link, absent, 0},
    {SYS_unlink, Verb::remove, absent, 0},
    {SYS_rmdir, Verb::remove, absent, 0, absent, AT_REMOVEDIR},
    {SYS_rename, Verb::rename, absent, 0},
#endif
    {SYS_openat, Verb::open, 0, 1, 2},
    {SYS_newfstatat, Verb::stat, 0, 1, 3},
    {SYS_statx, Verb::statx, 0, 1, 2},
    {SYS_faccessat, Verb::access, 0, 1},
    {SYS_faccessat2, Verb::access, 0, 1, 3},
    {SYS_readlinkat, Verb::read_link, 0, 1, absent, no_follow},
    {SYS_getdents64, Verb::list, 0, absent},
    {SYS_getcwd, Verb::working_folder, absent, absent},
    {SYS_execve, Verb::consult, absent, 0},
    {SYS_execveat, Verb::consult, 0, 1, 4},
    {SYS_statfs, Verb::consult, absent, 0},
    {SYS_getxattr, Verb::consult, absent, 0},
    {SYS_lgetxattr, Verb::consult, absent, 0, absent, no_follow},
    {SYS_listxattr, Verb::consult, absent, 0},
    {SYS_llistxattr, Verb::consult, absent, 0, absent, no_follow},
    {SYS_inotify_add_watch, Verb::consult, absent, 1},
    {SYS_chdir, Verb::enter, absent, 0},
    {SYS_truncate, Verb::truncate, absent, 0},
    {SYS_fchmod, Verb::set_mode, 0, absent},
    {SYS_fchmodat, Verb::set_mode, 0, 1},
    {fchmodat2_number, Verb::set_mode, 0, 1, 3},
    {SYS_fchown, Verb::set_owner, 0, absent},
    {SYS_fchownat, Verb::set_owner, 0, 1, 4},
    {SYS_utimensat, Verb::set_times, 0, 1, 3},
    {SYS_setxattr, Verb::set_attribute, absent, 0},
    {SYS_lsetxattr, Verb::set_attribute, absent, 0, absent, no_follow},
    {SYS_fsetxattr, Verb::set_attribute, 0, absent},
    {SYS_removexattr, Verb::set_attribute, absent, 0},
    {SYS_lremovexattr, Verb::set_attribute, absent, 0, absent, no_follow},
    {SYS_fremovexattr, Verb::set_attribute, 0, absent},
    {SYS_mkdirat, Verb::make_folder, 0, 1},
    {SYS_mknodat, Verb::make_node, 0, 1},
    {SYS_symlinkat, Verb::make_symlink, 1, 2},
    {SYS_linkat, Verb::link, 0, 1, 4},
    {SYS_unlinkat, Verb::remove, 0, 1, 2},
    {SYS_renameat, Verb::rename, 0, 1},
    {SYS_renameat2, Verb::rename, 0, 1, 4},
});

bool follows_link(Verb verb, int flags) {
  if (verb == Verb::open) {
    return (flags & O_NOFOLLOW) == 0 && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
  }
  if (verb == Verb::link) {
    return (flags & AT_SYMLINK_FOLLOW) != 0;
  }
  return verb < Verb::make_folder && (flags & no_follow) == 0;
}

Name read_name(Call& call, int folder, int path) {
  Name name{.folder = folder == absent ? AT_FDCWD : call.integer(folder)};
  if (path != absent && (call.word(path) != 0 || name.folder == AT_FDCWD)) {
    name.path = call.text_at(call.word(path));
  }
  return name;
}

// Whether the target of a link in /proc is a path that still leads to the file.
bool is_live_path(std::string_view target) {
  return target.starts_with('/') && !target.ends_with(" (deleted)");
}

} // namespace

std::vector<Trap> file_traps(Watch watch) {
  std::vector<Trap> traps;
  for (const Form& form : forms) {
    if (watch == Watch::writes && form.verb == Verb::open && form.flags != absent) {
      traps.push_back(
          {form.number, Trap::When::any_bit, static_cast<unsigned>(form.flags), writing_flags});
    } else if (watch == Watch::reads_too || form.verb >= Verb::enter) {
      traps.push_back({form.number});
    }
  }
  if (watch == Watch::reads_too) {
    // Ways to a file that we would not see. Programs do without them on older kernels.
    traps.push_back({.number = SYS_openat2, .error = ENOSYS});
    traps.push_back({.number = SYS_io_uring_setup, .error = ENOSYS});
    for (const unsigned long request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR}) {
      traps.push_back(
          {SYS_ioctl, Trap::When::equal, 1, static_cast<std::uint32_t>(request), ENOTTY});
    }
  }
  return traps;
}

std::optional<FileCall> read_file_call(Call& call) {
  const auto* form = std::ranges::find(forms, call.number(), &Form::number);
  if (form == forms.end()) {
    return std::nullopt;
  }
  FileCall asked{.verb = form->verb,
                 .name = read_name(call, form->folder, form->path),
                 .flags = form->flags == absent ? form->implied_flags : call.integer(form->flags),
                 .path_argument = form->path,
                 .rest = std::max(form->folder, form->path) + 1};
  const bool may_be_empty = form->verb != Verb::open && (asked.flags & AT_EMPTY_PATH) != 0;
  if (asked.name.path.empty() && form->path != absent && call.word(form->path) != 0 &&
      !may_be_empty && form->verb != Verb::read_link) {
    refuse(ENOENT);
  }
  asked.name.follow = follows_link(asked.verb, asked.flags);
  asked.rest += asked.verb == Verb::open && form->flags != absent ? 1 : 0;
  if (asked.verb == Verb::rename || asked.verb == Verb::link) {
    asked.second = form->folder == absent ? read_name(call, absent, 1) : read_name(call, 2, 3);
    asked.second.follow = false;
    if (asked.second.path.empty()) {
      refuse(ENOENT);
    }
  }
  return asked;
}

FileLayer::Entry FileLayer::entry_at(const std::string& real) {
  struct stat status{};
  if (::lstat(real.c_str(), &status) != 0 && errno != ENOENT) {
    refuse(errno);
  }
  return {status.st_mode & S_IFMT, S_ISLNK(status.st_mode) ? link_target(real) : ""};
}

std::string FileLayer::resolve(const Call& call, const Name& name) {
  std::string at = "/";
  std::string left = name.path;
  if (!left.starts_with('/')) {
    const std::string start = link_target(call.descriptor_path(name.folder));
    if (start.empty()) {
      refuse(EBADF);
    }
    if (!is_live_path(start)) {
      if (!left.empty() && left != ".") {
        refuse(ENOENT);
      }
      return call.descriptor_path(name.folder);
    }
    at = as_seen(start);
  }
  for (int links = 0; !left.empty();) {
    const std::size_t slash = std::min(left.find('/'), left.size());
    const std::string part = left.substr(0, slash);
    left.erase(0, slash);
    const bool must_be_folder = !left.empty();
    left.erase(0, left.find_first_not_of('/'));
    if (part.empty() || part == "." || part == "..") {
      at = part == ".." ? parent_of(at) : at;
      continue;
    }
    const bool is_self = at == "/proc" && (part == "self" || part == "thread-self");
    const std::string next = joined(at, is_self ? std::to_string(call.thread()) : part);
    const Entry entry = look_up(next);
    if (entry.type == S_IFLNK && (must_be_folder || name.follow)) {
      const bool in_proc = is_within(at, "/proc");
      if (in_proc && !is_live_path(entry.target)) {
        return left.empty() ? next : joined(next, left);
      }
      if (++links > most_links) {
        refuse(ELOOP);
      }
      left.insert(0,
                  (in_proc ? as_seen(entry.target) : entry.target) + (must_be_folder ? "/" : ""));
      at = left.starts_with('/') ? "/" : at;
      continue;
    }
    if (must_be_folder && entry.type != S_IFDIR && (entry.type != 0 || !left.empty())) {
      refuse(entry.type == 0 ? ENOENT : ENOTDIR);
    }
    at = next;
  }
  return at;
}

} // namespace advisor::sandboxing
