#include "copy_layer.hpp"

#include "advisor/base/text.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace advisor::sandboxing {
namespace {

using State = Changes::State;

// Our places in a listing: hashes of names, so that they hold while entries come and go.
constexpr std::uint64_t first_position = 1ULL << 40U;

bool is_kernels(std::string_view path) {
  return is_within(path, "/proc") || is_within(path, "/sys") ||
         (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

bool may_open_for_writing(const Call& call, const std::string& path) {
  const std::vector<std::string> parts = split(path, '/');
  if (parts.size() < 2 || parts[0] == "sys") {
    return false;
  }
  return parts[0] == "proc"
             ? whole_number(parts[1]) == call.thread()
             : is_harmless_device(parts[1]) || parts[1] == "ptmx" || parts[1] == "pts";
}

std::uint64_t proc_field(const std::string& file, std::string_view key, int base) {
  return std::strtoull(text_after(read_small_file(file).value_or(""), key).c_str(), nullptr, base);
}

// Our own umask is zero.
mode_t masked_mode(const Call& call, int argument) {
  return static_cast<mode_t>(call.word(argument) & ~proc_field(call.proc("status"), "Umask:", 8));
}

long put_text(Call& call, int argument, std::string_view text) {
  const std::size_t size = std::min<std::size_t>(text.size(), call.word(argument + 1));
  call.put(call.word(argument), text.data(), size);
  return static_cast<long>(size);
}

// Unless the caller already repeats the call at our request.
Answer redirect(Call& call, const FileCall& asked, const std::string& real) {
  return asked.name.path == real ? proceed : call.repeat_with(asked.path_argument, real);
}

} // namespace

FileLayer::Entry CopyLayer::look_up(const std::string& path) {
  const State state = changes_.state_of(path);
  if (state == State::gone || state == State::own) {
    diverged_ = diverged_ || !changes_.is_scratch(path);
    return state == State::gone ? Entry{} : entry_at(changes_.kept_at(path));
  }
  if (const auto known = host_folders_.find(path); known != host_folders_.end()) {
    return known->second;
  }
  Entry entry = entry_at(path);
  if (entry.type == S_IFDIR && !is_kernels(path)) {
    host_folders_[path] = entry;
  }
  return entry;
}

std::string CopyLayer::as_seen(const std::string& real) {
  std::string path = changes_.standing_for(real);
  diverged_ = diverged_ || path != real;
  return path;
}

Answer CopyLayer::answer(Call& call, const FileCall& asked) {
  if (asked.name.path.empty() && asked.verb <= Verb::consult && asked.verb != Verb::list &&
      asked.verb != Verb::working_folder) {
    return proceed;
  }
  diverged_ = false;
  Name name = asked.name;
  name.path = name.path.starts_with('/') ? as_seen(name.path) : name.path;
  const std::string path = resolve(call, name);
  if (asked.verb <= Verb::enter) {
    return look(call, asked, path);
  }
  if (asked.verb == Verb::open) {
    return open(call, asked, path);
  }
  if (asked.verb >= Verb::bind) {
    return use_socket(call, asked, path);
  }
  // In /proc it is a pipe, or a file that has lost its name. That may have had a second one.
  if (is_kernels(path) && asked.verb != Verb::link) {
    const std::string target = is_within(path, "/proc") ? link_target(path) : "";
    if (asked.verb >= Verb::make_folder || target.empty()) {
      refuse(asked.verb == Verb::make_folder && status_of(path) ? EEXIST : EPERM);
    }
    return changes_.is_scratch(target) || target.starts_with("/memfd:") ? proceed : Answer(0);
  }
  return asked.verb < Verb::make_folder ? change(call, asked, path) : make(call, asked, path);
}

Answer CopyLayer::look(Call& call, const FileCall& asked, const std::string& path) {
  const bool merged = changes_.state_of(path) == State::merged;
  if (asked.verb == Verb::list) {
    return merged ? list(call, path) : proceed;
  }
  if (asked.verb == Verb::read_link && is_within(path, "/proc")) {
    const std::string target = link_target(path);
    const std::string seen = changes_.standing_for(target);
    return seen == target ? proceed : Answer(put_text(call, asked.rest, seen));
  }
  if (!diverged_) {
    return proceed;
  }
  const std::string real = changes_.located(path);
  const int how = asked.name.follow ? 0 : AT_SYMLINK_NOFOLLOW;
  switch (asked.verb) {
  case Verb::stat: {
    struct stat status{};
    checked(::fstatat(AT_FDCWD, real.c_str(), &status, how));
    call.put(call.word(asked.rest), &status, sizeof status);
    return 0;
  }
  case Verb::statx: {
    struct statx status{};
    checked(::statx(AT_FDCWD, real.c_str(), how, static_cast<unsigned>(call.word(3)), &status));
    call.put(call.word(4), &status, sizeof status);
    return 0;
  }
  case Verb::access:
    return checked(::faccessat(AT_FDCWD, real.c_str(), call.integer(asked.rest), how));
  case Verb::read_link: {
    const Entry entry = entry_at(real);
    if (entry.type != S_IFLNK) {
      refuse(entry.type == 0 ? ENOENT : EINVAL);
    }
    return put_text(call, asked.rest, entry.target);
  }
  case Verb::working_folder:
    if (path.size() >= call.word(1)) {
      refuse(ERANGE);
    }
    return put_text(call, 0, {path.c_str(), path.size() + 1});
  default:
    return redirect(call, asked, real);
  }
}

Answer CopyLayer::list(Call& call, const std::string& folder) {
  const std::string about = call.proc(fmt::format("fdinfo/{}", call.integer(0)));
  std::uint64_t position = proc_field(about, "pos:", 10);
  if (position != 0 && position / first_position != 1) {
    return proceed; // the kernel began this listing, before the folder changed
  }
  if (position == 0 || listed_folder_ != folder) {
    listed_folder_ = folder;
    listed_.clear();
    for (const auto& [name, type] : changes_.listing(folder)) {
      listed_.push_back({first_position + digest_of(name) % first_position, name, type});
    }
    std::ranges::sort(listed_, {}, &Listed::position);
  }
  std::string records;
  for (auto next = std::ranges::upper_bound(listed_, position, {}, &Listed::position);
       next != listed_.end(); ++next) {
    const std::size_t size = (offsetof(dirent64, d_name) + next->name.size() + 8) / 8 * 8;
    if (records.size() + size > static_cast<unsigned>(call.word(2))) {
      break;
    }
    position = next->position;
    dirent64 record{position, static_cast<off_t>(position), static_cast<unsigned short>(size),
                    next->type};
    next->name.copy(record.d_name, sizeof record.d_name - 1);
    records.append(reinterpret_cast<const char*>(&record), size);
  }
  // We cannot move the caller's descriptor, so it gets another that is at the right place. If the
  // host's file system refuses such a place, it is of our copy of the folder, which tar notices.
  Descriptor moved(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (::lseek(moved.get(), static_cast<off_t>(position), SEEK_SET) < 0) {
    moved = Descriptor(::open(changes_.kept_at(folder).c_str(), O_RDONLY | O_CLOEXEC));
    checked(::lseek(moved.get(), static_cast<off_t>(position), SEEK_SET));
  }
  call.give(moved, (proc_field(about, "flags:", 8) & O_CLOEXEC) != 0, call.integer(0));
  call.put(call.word(1), records.data(), records.size());
  return std::ssize(records);
}

Answer CopyLayer::open(Call& call, const FileCall& asked, const std::string& path) {
  int flags = asked.flags;
  const bool writes = (flags & writing_flags) != 0 && (flags & O_PATH) == 0;
  if (is_kernels(path) && writes && !may_open_for_writing(call, path)) {
    refuse(EACCES);
  }
  if (!diverged_ && (!writes || is_kernels(path) || changes_.is_scratch(path))) {
    return proceed;
  }
  const mode_t type = look_up(path).type;
  const bool is_hosts = changes_.state_of(path) != State::own && !is_kernels(path);
  if (type != 0 && (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) {
    refuse(EEXIST);
  }
  if (writes && is_hosts && type != 0 && !may_write(path)) {
    refuse(errno);
  }
  if (writes && is_hosts && type != 0 && type != S_IFREG && type != S_IFDIR) {
    refuse(type == S_IFLNK ? ELOOP : EACCES); // a device, or a FIFO that another program reads
  }
  if (type == S_IFIFO) {
    return redirect(call, asked, changes_.located(path)); // it waits for its other end
  }
  // The kernel does not hand over a descriptor that is only a path.
  flags = (flags & O_PATH) != 0 ? flags & (O_DIRECTORY | O_NOFOLLOW) : flags;
  Descriptor file;
  const auto open_at = [&](const char* real) {
    const bool makes = type == 0 || (flags & O_TMPFILE) == O_TMPFILE;
    file = Descriptor(::open(real, flags | O_CLOEXEC, makes ? masked_mode(call, asked.rest) : 0));
    return file.get();
  };
  if (type == 0 && (flags & O_CREAT) != 0) {
    changes_.create(path, open_at);
  } else if (writes && is_hosts) {
    const std::string real =
        changes_.copy(path, (flags & O_TRUNC) != 0 ? Contents::dropped : Contents::kept);
    if (const auto status = status_of(real)) {
      ::chmod(real.c_str(), status->st_mode | S_IWUSR); // it may have been a group's
    }
    checked(open_at(real.c_str()));
  } else {
    checked(open_at(changes_.located(path).c_str()));
  }
  return call.give(file, (asked.flags & O_CLOEXEC) != 0);
}

Answer CopyLayer::change(Call& call, const FileCall& asked, const std::string& path) {
  const mode_t type = look_up(path).type;
  if (type == 0 || (type == S_IFLNK && asked.verb == Verb::set_mode)) {
    refuse(type == 0 ? ENOENT : EOPNOTSUPP);
  }
  if (asked.verb == Verb::set_attribute) {
    return 0;
  }
  const bool empties = asked.verb == Verb::truncate && call.word(asked.rest) == 0;
  const std::string real = changes_.copy(path, empties ? Contents::dropped : Contents::kept);
  switch (asked.verb) {
  case Verb::truncate:
    return checked(::truncate(real.c_str(), static_cast<off_t>(call.word(asked.rest))));
  case Verb::set_mode:
    return checked(::chmod(real.c_str(), static_cast<mode_t>(call.word(asked.rest))));
  case Verb::set_owner:
    return checked(::lchown(real.c_str(), static_cast<uid_t>(call.word(asked.rest)),
                            static_cast<gid_t>(call.word(asked.rest + 1))));
  default:
    // The calls that this one replaced set the time to now.
    std::array<timespec, 2> times = {{{0, UTIME_NOW}, {0, UTIME_NOW}}};
    if (call.number() == SYS_utimensat && call.word(asked.rest) != 0) {
      times = call.value_at<decltype(times)>(call.word(asked.rest));
    }
    return checked(::utimensat(AT_FDCWD, real.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
  }
}

Answer CopyLayer::make(Call& call, const FileCall& asked, const std::string& path) {
  const std::string second = asked.second.path.empty() ? "" : resolve(call, asked.second);
  if (is_kernels(second)) {
    refuse(EXDEV);
  }
  switch (asked.verb) {
  case Verb::remove:
    changes_.remove(path, (asked.flags & AT_REMOVEDIR) != 0);
    break;
  case Verb::rename:
    changes_.rename(path, second, static_cast<unsigned>(asked.flags));
    break;
  case Verb::link:
    changes_.create(second, [&](const char* real) {
      // A nameless file can be linked only if it is ours, or the host's would gain a name.
      if (is_kernels(path) && !changes_.is_scratch(link_target(path))) {
        refuse(EXDEV);
      }
      return is_kernels(path) ? ::linkat(AT_FDCWD, path.c_str(), AT_FDCWD, real, AT_SYMLINK_FOLLOW)
                              : ::link(changes_.copy(path).c_str(), real);
    });
    break;
  default:
    changes_.create(path, [&](const char* real) {
      return asked.verb == Verb::make_symlink  ? ::symlink(call.text_at(call.word(0)).c_str(), real)
             : asked.verb == Verb::make_folder ? ::mkdir(real, masked_mode(call, asked.rest))
                                               : ::mknod(real, masked_mode(call, asked.rest), 0);
    });
  }
  return 0;
}

// A socket's path must be short, so it is made elsewhere, and a link stands in its place.
Answer CopyLayer::use_socket(Call& call, const FileCall& asked, const std::string& path) {
  std::string real = path;
  if (asked.verb == Verb::bind && !changes_.is_scratch(path)) {
    if (look_up(path).type != 0) {
      refuse(EADDRINUSE);
    }
    real = joined(setup_.scratch.sockets(), std::to_string(++sockets_));
    changes_.create(path, [&](const char* link) { return ::symlink(real.c_str(), link); });
  } else if (!changes_.is_scratch(path) && std::ranges::count(kept_sockets, path) == 0) {
    const mode_t type = look_up(path).type;
    if (type == S_IFSOCK) {
      setup_.notes.add(Note::socket, path);
    }
    refuse(type == 0 ? ENOENT : ECONNREFUSED);
  } else if (!diverged_) {
    return proceed;
  }
  if (call.number() != SYS_bind && call.number() != SYS_connect) {
    refuse(ECONNREFUSED); // a datagram's address lies where we cannot replace it
  }
  const sa_family_t family = AF_UNIX;
  return call.repeat_with(
      1, std::string(reinterpret_cast<const char*>(&family), sizeof family) + real + '\0', true);
}

} // namespace advisor::sandboxing
