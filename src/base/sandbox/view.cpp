#include "view.hpp"

#include "advisor/base/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>

namespace advisor::sandboxing {
namespace {

constexpr std::size_t most_rebuilt_entries = 4000; // each takes a mount
constexpr std::string_view shared_memory = "/dev/shm";

// These hold no files of the user's.
bool is_kernel_type(std::string_view type) {
  constexpr auto types = std::to_array<std::string_view>(
      {"proc", "sysfs", "cgroup", "cgroup2", "devpts", "devtmpfs", "autofs", "nsfs", "mqueue",
       "hugetlbfs", "rpc_pipefs", "binfmt_misc", "debugfs", "tracefs", "bpf", "efivarfs"});
  return std::ranges::count(types, type) > 0;
}

bool is_made_anew(std::string_view path) {
  return is_within(path, "/proc") || (is_within(path, "/dev") && !is_within(path, shared_memory));
}

void make_mount_point(const std::string& path, const struct stat& like) {
  S_ISDIR(like.st_mode) ? ::mkdir(path.c_str(), S_IRWXU) : ::mknod(path.c_str(), S_IFREG, 0);
}

void mount_tmpfs(const std::string& path, const char* options, unsigned long flags = 0) {
  ::mkdir(path.c_str(), S_IRWXU);
  must(::mount("tmpfs", path.c_str(), "tmpfs", MS_NOSUID | flags, options), "mount", path);
}

std::optional<unsigned> unmapped_id(const char* kind) {
  const auto map = split(read_small_file(fmt::format("/proc/self/{}_map", kind)).value_or(""), ' ');
  const auto overflow = read_small_file(fmt::format("/proc/sys/kernel/overflow{}", kind));
  return map.size() == 3 && map[2] == "4294967295"
             ? std::nullopt
             : std::optional<unsigned>(whole_number(trim(overflow.value_or(""))).value_or(65534));
}

} // namespace

bool is_harmless_device(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({"null", "zero", "full", "random", "urandom", "tty", "dri",
                                       "kfd", "dxg", "accel", "infiniband", "gdrdrv", "nvmap"});
  return name.starts_with("nvidia") || name.starts_with("nvhost") || name.starts_with("nvgpu") ||
         std::ranges::count(names, name) > 0;
}

View::View(const Setup& setup, std::vector<Mount> mounts, std::vector<std::string> places)
    : setup_(setup), mounts_(std::move(mounts)), places_(std::move(places)),
      root_(setup.scratch.disk() + "/root"), foreign_user_(unmapped_id("uid")),
      foreign_group_(unmapped_id("gid")) {
  // No folder above a mount may be left for `open_up`, whose overlay would hide that mount.
  places_.insert(places_.end(), setup.scratch.folders().begin(), setup.scratch.folders().end());
  for (const char* socket : kept_sockets) {
    places_.push_back(parent_of(socket));
  }
  mount_tmpfs(setup.scratch.memory(), "mode=700");
  must(::mkdir(root_.c_str(), S_IRWXU), "mkdir", root_);
  place("/");
  make_proc();
  make_devices();
  show_scratch();
  for (const char* socket : kept_sockets) {
    if (const auto status = status_of(socket); status && S_ISSOCK(status->st_mode)) {
      make_mount_point(inside(socket), *status);
      bind_mount(socket, inside(socket));
    }
  }
}

bool View::is_host_mount(const std::string& path) const {
  return std::ranges::count(mounts_, path, &Mount::point) > 0;
}

bool View::is_foreign(const struct stat& status) const {
  return status.st_uid == foreign_user_ || status.st_gid == foreign_group_;
}

std::vector<std::string> View::mounts_just_below(const std::string& path) const {
  std::set<std::string> points;
  for (const Mount& mount : mounts_) {
    if (mount.reachable && mount.point != path && is_within(mount.point, path)) {
      points.insert(mount.point);
    }
  }
  std::vector<std::string> nearest;
  for (const std::string& point : points) {
    const auto is_above = [&](const std::string& step) {
      return step != point && points.contains(step);
    };
    if (std::ranges::none_of(steps_down(path, point), is_above)) {
      nearest.push_back(point);
    }
  }
  return nearest;
}

// Something to mount on must be at that path in the view.
void View::place(const std::string& path) {
  const auto status = is_made_anew(path) ? std::nullopt : status_of(path);
  if (!status || S_ISSOCK(status->st_mode) || S_ISFIFO(status->st_mode)) {
    return;
  }
  const Mount* holder = nullptr;
  for (const Mount& mount : mounts_) {
    if (mount.reachable && is_within(path, mount.point) &&
        (holder == nullptr || mount.point.size() > holder->point.size())) {
      holder = &mount;
    }
  }
  const bool writable =
      holder == nullptr || ((holder->flags & MS_RDONLY) == 0 && !is_kernel_type(holder->type));
  // Other users' closed folders are many in /tmp, and are not worth an overlay each.
  const bool is_folder = S_ISDIR(status->st_mode) && ::access(path.c_str(), X_OK) == 0;
  if (!(writable && is_folder && overlay(path))) {
    if (writable && is_folder && rebuild(path)) {
      return;
    }
    // If this fails too, the path stays empty.
    if (bind_mount(path, inside(path)) == 0 && writable && S_ISREG(status->st_mode)) {
      bound_.insert(path);
    } else if (writable && is_folder) {
      read_only_.push_back(path);
    }
  }
  if (path != "/sys") {
    for (const std::string& point : mounts_just_below(path)) {
      if (!is_within(point, shared_memory) || is_within(path, shared_memory)) {
        place(point);
      }
    }
  }
}

std::string View::new_layer(const std::string& path) {
  const Scratch& scratch = setup_.scratch;
  return fmt::format("{}/{}", is_within(path, shared_memory) ? scratch.memory() : scratch.disk(),
                     ++layers_);
}

// A folder of ours to stand for one of the host's, which allows us what that one does.
void View::mirror(const std::string& from, const std::string& to) const {
  const auto status = status_of(from);
  if (!status || !S_ISDIR(status->st_mode) || ::mkdir(to.c_str(), S_IRWXU) != 0) {
    return;
  }
  mode_t mode = status->st_mode & ALLPERMS;
  if (is_foreign(*status) || ::chown(to.c_str(), status->st_uid, status->st_gid) != 0) {
    mode = (mode & ~(S_IRWXU | S_ISGID)) | S_IRUSR | S_IXUSR | (may_write(from) ? S_IWUSR : 0);
  }
  ::chmod(to.c_str(), mode);
  const std::array times = {status->st_atim, status->st_mtim};
  ::utimensat(AT_FDCWD, to.c_str(), times.data(), 0);
}

bool View::overlay(const std::string& path) {
  const std::string upper = new_layer(path);
  const std::string work = upper + "-work";
  mirror(path, upper);
  ::mkdir(work.c_str(), S_IRWXU);
  if (foreign_user_ || foreign_group_) {
    const std::size_t top = path == "/" ? 0 : path.size();
    for (const std::string& wanted : places_) {
      for (const std::string& step : steps_down(path, is_within(wanted, path) ? wanted : path)) {
        mirror(step, upper + step.substr(top));
      }
    }
  }
  // By descriptor, since a comma or a colon in a path would be read as the end of it.
  const auto held = [](const std::string& folder) {
    return Descriptor(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  };
  const std::array layers = {held(path), held(upper), held(work)};
  // `volatile` spares us a sync of the whole disk. Redirects need privilege, and userxattr is for
  // those without; older kernels lack some of these.
  for (const char* more :
       {",volatile,redirect_dir=on,metacopy=on", ",volatile,userxattr", ",redirect_dir=on", ""}) {
    const std::string options =
        fmt::format("lowerdir={0}{1},upperdir={0}{2},workdir={0}{3},index=off{4}", "/proc/self/fd/",
                    layers[0].get(), layers[1].get(), layers[2].get(), more);
    if ((!foreign_user_ || !std::string_view(more).ends_with("=on")) &&
        ::mount("overlay", inside(path).c_str(), "overlay", MS_NOSUID | MS_NODEV,
                options.c_str()) == 0) {
      uppers_[path] = upper;
      return true;
    }
    remove_tree(work + "/work");
  }
  return false;
}

// In a user namespace, a folder with a mount below it cannot be overlaid. So one of ours stands for
// it, and each of its entries is placed there by itself.
bool View::rebuild(const std::string& path) {
  const auto is_below = [&](const Mount& mount) {
    return mount.point != path && is_within(mount.point, path);
  };
  if (path != shared_memory && std::ranges::none_of(mounts_, is_below)) {
    return false;
  }
  const std::vector<std::string> names = names_in(path);
  const std::string stand_in = new_layer(path);
  mirror(path, stand_in);
  if (::access(path.c_str(), R_OK) != 0 || names.size() > most_rebuilt_entries ||
      bind_mount(stand_in, inside(path)) != 0) {
    return false;
  }
  uppers_[path] = "";
  for (const std::string& name : names) {
    const std::string entry = joined(path, name);
    const auto is_dead = [&](const Mount& mount) { return mount.dead && mount.point == entry; };
    const auto status = std::ranges::any_of(mounts_, is_dead) ? std::nullopt : status_of(entry);
    if (status && (S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode))) {
      copy_entry(entry, inside(entry));
    } else if (status && (S_ISDIR(status->st_mode) || S_ISREG(status->st_mode))) {
      make_mount_point(inside(entry), *status);
      place(entry);
    }
  }
  return true;
}

void View::make_proc() const {
  const std::string proc = inside("/proc");
  must(bind_mount("/proc", proc), "mount", "/proc");
  for (const char* name : {"sys", "sysrq-trigger", "irq", "bus", "fs", "driver"}) {
    if (const std::string part = joined(proc, name); bind_mount(part, part) == 0) {
      must(::mount(nullptr, part.c_str(), nullptr,
                   MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
           "mount", part);
    }
  }
}

void View::make_devices() {
  const std::string devices = inside("/dev");
  mount_tmpfs(devices, "mode=755,size=1m");
  for (const std::string& name : names_in("/dev")) {
    const std::string device = real_path(joined("/dev", name));
    if (const auto status = status_of(device); status && is_harmless_device(name)) {
      make_mount_point(joined(devices, name), *status);
      must(bind_mount(device, joined(devices, name)), "mount", device);
    }
  }
  for (const auto& [name, target] : {std::pair{"fd", "/proc/self/fd"},
                                     {"stdin", "fd/0"},
                                     {"stdout", "fd/1"},
                                     {"stderr", "fd/2"},
                                     {"ptmx", "pts/ptmx"}}) {
    must(::symlink(target, joined(devices, name).c_str()), "symlink", name);
  }
  const std::string terminals = devices + "/pts";
  ::mkdir(terminals.c_str(), S_IRWXU);
  ::mount("devpts", terminals.c_str(), "devpts", MS_NOSUID, "newinstance,ptmxmode=666");
  mount_tmpfs(devices + "/shm", "mode=1777");
  place(std::string(shared_memory));
}

// The layers are hidden, since an overlay takes its own changes for a loop.
void View::show_scratch() const {
  for (const std::string& folder : setup_.scratch.folders()) {
    mount_tmpfs(inside(folder), "mode=700,size=1m");
  }
  const std::string shared = setup_.scratch.shared();
  ::mkdir(inside(shared).c_str(), S_IRWXU);
  must(bind_mount(shared, inside(shared)), "mount", shared);
}

void View::open_up(const std::string& folder) {
  std::string top = folder;
  while (!uppers_.contains(top) && top != "/") {
    top = parent_of(top);
  }
  if (!(foreign_user_ || foreign_group_) || !uppers_.contains(top) || uppers_[top].empty()) {
    return;
  }
  for (const std::string& step : steps_down(top, folder)) {
    const auto status = status_of(inside(step));
    if (status && is_foreign(*status) && !is_host_mount(step) &&
        !status_of(uppers_[top] + step.substr(top == "/" ? 0 : top.size()))) {
      // Nothing below it can have changed yet, so a new overlay of the host's folder loses nothing.
      places_ = {folder};
      if (overlay(step)) {
        late_.insert(step);
      }
      return;
    }
  }
}

bool View::unmount(const std::string& path) {
  return bound_.erase(path) + uppers_.erase(path) > 0 &&
         ::umount2(inside(path).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0;
}

} // namespace advisor::sandboxing
