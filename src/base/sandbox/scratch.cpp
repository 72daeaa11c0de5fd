#include "scratch.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/units.hpp"
#include "system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace advisor::sandboxing {
namespace {

constexpr std::string_view scratch_prefix = "advisor-sandbox-";
constexpr std::size_t longest_brief_base = 40; // a socket's whole path has 107 bytes
constexpr double spare_disk_bytes = 2 * gib;

// An overlay can keep its changes only on the first and the last.
enum class Medium : std::uint8_t { local_disk, other_disk, ram };

Medium medium_of(const std::string& folder) {
  constexpr long zfs_magic = 0x2fc12fc1;
  struct statfs system{};
  ::statfs(folder.c_str(), &system);
  switch (system.f_type) {
  case EXT4_SUPER_MAGIC:
  case XFS_SUPER_MAGIC:
  case BTRFS_SUPER_MAGIC:
  case F2FS_SUPER_MAGIC:
  case zfs_magic:
    return Medium::local_disk;
  case TMPFS_MAGIC:
  case RAMFS_MAGIC:
    return Medium::ram;
  default:
    return Medium::other_disk;
  }
}

double free_bytes_in(const std::string& folder) {
  struct statfs system{};
  ::statfs(folder.c_str(), &system);
  return static_cast<double>(system.f_bavail) * static_cast<double>(system.f_bsize);
}

std::vector<std::string> writable_among(const std::vector<std::string>& folders) {
  std::vector<std::string> writable;
  for (const std::string& folder : folders) {
    if (const std::string real = real_path(folder); ::access(real.c_str(), W_OK | X_OK) == 0) {
      writable.push_back(real);
    }
  }
  return writable;
}

Descriptor open_folder(const std::string& folder) {
  return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// A live sandbox locks its folder before it puts anything there.
void sweep_abandoned(const std::string& base) {
  for (const std::string& name : names_in(base)) {
    const std::string folder = joined(base, name);
    if (!name.starts_with(scratch_prefix) || !status_of(folder + "/layer")) {
      continue;
    }
    const Descriptor lock = open_folder(folder);
    if (struct stat status{}; ::fstat(lock.get(), &status) == 0 && status.st_uid == ::geteuid() &&
                              ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      remove_tree(folder);
    }
  }
}

void remove_all_of(const std::vector<std::string>& folders) {
  // Processes that are being killed may still add a file.
  for (const std::string& folder : folders) {
    for (int round = 0; round < 50 && !remove_tree(folder); ++round) {
      ::usleep(20'000);
    }
  }
}

} // namespace

Scratch::Scratch() {
  std::vector<std::string> bases =
      writable_among({environment("TMPDIR"), "/var/tmp", "/tmp",
                      environment("XDG_CACHE_HOME", environment("HOME") + "/.cache"), "/dev/shm"});
  std::vector<std::string> brief = bases;
  std::erase_if(brief, [](const std::string& base) { return base.size() > longest_brief_base; });
  std::ranges::stable_sort(bases, {}, medium_of);
  try {
    disk_ = make_in(bases);
    brief_ = make_in(brief);
    memory_ = make_in(writable_among({"/dev/shm", parent_of(disk_)}));
    shared_ = brief_ + "/shared";
    must(::mkdir(shared_.c_str(), S_IRWXU), "mkdir", shared_.native());
    start_janitor();
  } catch (const Error&) {
    remove();
    throw;
  }
  disk_is_ram_ = medium_of(disk_) == Medium::ram;
  const double half_bytes = free_bytes_in(disk_) / 2;
  least_free_bytes_ = disk_is_ram_ ? half_bytes : std::min(half_bytes, spare_disk_bytes);
}

std::string Scratch::make_in(const std::vector<std::string>& bases) {
  for (const std::string& base : bases) {
    sweep_abandoned(base);
    std::string folder = joined(base, scratch_prefix) + "XXXXXX";
    if (::mkdtemp(folder.data()) != nullptr) {
      folders_.push_back(folder);
      ::flock(locks_.emplace_back(open_folder(folder)).get(), LOCK_EX);
      must(::mkdir((folder + "/layer").c_str(), S_IRWXU), "mkdir", folder);
      return folder;
    }
  }
  throw Failure(Finding{"sandbox-no-scratch"});
}

void Scratch::start_janitor() {
  auto [ours, theirs] = socket_pair();
  janitor_ = ::fork();
  must(janitor_, "fork");
  if (janitor_ == 0) {
    // Out of reach of what is aimed at our group or our name. It stays in our session, or a
    // ChildProcess would take it for an orphan.
    ::setpgid(0, 0);
    ::prctl(PR_SET_NAME, "sandbox-janitor");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      std::signal(signal, SIG_IGN);
    }
    close_all_but({theirs.get()});
    char nothing = 0;
    TEMP_FAILURE_RETRY(::read(theirs.get(), &nothing, 1));
    remove_all_of(folders_);
    ::_exit(0);
  }
  in_use_ = std::move(ours);
}

bool Scratch::is_nearly_full() const { return free_bytes_in(disk_) < least_free_bytes_; }

void Scratch::start_afresh() {
  for (const std::string& folder : {disk(), memory(), sockets()}) {
    remove_tree(folder);
    must(::mkdir(folder.c_str(), S_IRWXU), "mkdir", folder);
  }
}

void Scratch::remove() {
  remove_all_of(folders_);
  folders_.clear();
  if (janitor_ > 0) {
    ::kill(janitor_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(janitor_, nullptr, 0));
    janitor_ = -1;
  }
}

} // namespace advisor::sandboxing
