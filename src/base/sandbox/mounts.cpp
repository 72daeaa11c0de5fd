#include "mounts.hpp"

#include "advisor/base/text.hpp"
#include "system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace advisor::sandboxing {
namespace {

constexpr int mount_patience_s = 3;

// The kernel writes a space, a tab, a line feed and a backslash in octal.
std::string unescaped_point(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const std::string_view digits = field.substr(at + 1, 3);
    if (field[at] == '\\' && digits.size() == 3 &&
        digits.find_first_not_of("01234567") == std::string_view::npos) {
      text += static_cast<char>(64 * (digits[0] - '0') + 8 * (digits[1] - '0') + digits[2] - '0');
      at += 3;
    } else {
      text += field[at];
    }
  }
  return text;
}

unsigned long mount_flags(std::string_view options) {
  static const std::map<std::string, unsigned long> known = {
      {"ro", MS_RDONLY},      {"nosuid", MS_NOSUID},         {"nodev", MS_NODEV},
      {"noexec", MS_NOEXEC},  {"nodiratime", MS_NODIRATIME}, {"relatime", MS_RELATIME},
      {"noatime", MS_NOATIME}};
  unsigned long flags = 0;
  for (const std::string& option : split(options, ',')) {
    flags |= known.contains(option) ? known.at(option) : 0;
  }
  return flags | ((flags & (MS_RELATIME | MS_NOATIME)) == 0 ? MS_STRICTATIME : 0);
}

bool has_server(std::string_view type) {
  return std::ranges::any_of(
      std::array{"nfs", "fuse", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs", "9p"},
      [&](const char* kind) { return type.starts_with(kind); });
}

// Linux 5.12 brought this call, and older headers lack it.
long set_read_only(const std::string& point, bool read_only, unsigned flags = 0) {
  constexpr long mount_setattr_number = 442;
  const std::array<std::uint64_t, 4> set_and_cleared = {read_only ? 1U : 0U, read_only ? 0U : 1U};
  return ::syscall(mount_setattr_number, AT_FDCWD, point.c_str(), flags, set_and_cleared.data(),
                   sizeof set_and_cleared);
}

void freeze_by_remounting(const Mount& mount) {
  if (mount.dead) {
    must(::umount2(mount.point.c_str(), MNT_DETACH), "umount", mount.point);
  } else if (mount.reachable && mount.point != "/proc" && (mount.flags & MS_RDONLY) == 0) {
    // In a user namespace the other flags may not change, so they are given again.
    must(::mount(nullptr, mount.point.c_str(), nullptr,
                 MS_REMOUNT | MS_BIND | MS_RDONLY | mount.flags, nullptr),
         "mount", mount.point);
  }
}

void examine_mount(Mount& mount) {
  mount.dead = has_server(mount.type) &&
               failure_of([&] { status_of(mount.point); }, mount_patience_s).has_value();
  const Descriptor top(mount.dead ? -1
                                  : ::open(mount.point.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  const auto about = read_small_file(fmt::format("/proc/self/fdinfo/{}", top.get()));
  const std::string id = text_after(about.value_or(""), "mnt_id:");
  mount.reachable = top.is_open() && (id.empty() || id == mount.id);
}

} // namespace

std::vector<Mount> parse_mounts(std::string_view table) {
  std::vector<Mount> mounts;
  for (const std::string& line : split(table, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() >= 6 && fields.end() - dash >= 2 && fields[4].starts_with('/')) {
      mounts.push_back({fields[0], unescaped_point(fields[4]), dash[1], mount_flags(fields[5])});
    }
  }
  return mounts;
}

std::vector<Mount> freeze_mounts(const Setup& setup) {
  constexpr const char* table = "/proc/self/mountinfo";
  std::vector<Mount> mounts = parse_mounts(read_file(table, 64U << 20U));
  for (const std::string& folder : setup.scratch.folders()) {
    must(bind_mount(folder, folder), "mount", folder);
  }
  for (Mount& mount : mounts) {
    const auto hangs_it = [&](const Mount& other) {
      return other.dead && is_within(mount.point, other.point);
    };
    if (std::ranges::any_of(mounts, hangs_it)) {
      mount.reachable = false;
      continue;
    }
    examine_mount(mount);
    if (mount.dead) {
      setup.notes.add(Note::dead_mount, mount.point);
    }
  }
  constexpr unsigned with_all_below = 0x8000; // AT_RECURSIVE
  if (set_read_only("/", true, with_all_below) != 0) {
    std::ranges::for_each(mounts, freeze_by_remounting);
    return mounts;
  }
  must(set_read_only("/proc", false), "mount_setattr", "/proc");
  for (const std::string& folder : setup.scratch.folders()) {
    must(set_read_only(folder, false), "mount_setattr", folder);
  }
  return mounts;
}

int bind_mount(const std::string& from, const std::string& to) {
  return ::mount(from.c_str(), to.c_str(), nullptr, MS_BIND | MS_REC, nullptr);
}

} // namespace advisor::sandboxing
