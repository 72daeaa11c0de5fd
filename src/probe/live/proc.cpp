#include "proc.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

namespace advisor::live {
namespace {

namespace fs = std::filesystem;

// A stat file, whose fields are numbered as in proc(5).
class StatLine {
public:
  explicit StatLine(const std::string& text) {
    const auto open = text.find('(');
    const auto close = text.rfind(')'); // the name may hold anything
    if (open < close && close != std::string::npos) {
      name_ = text.substr(open + 1, close - open - 1);
      fields_ = split(std::string_view(text).substr(close + 1), ' ');
    }
  }

  [[nodiscard]] bool empty() const { return fields_.empty(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] char state() const { return fields_.front().front(); }
  [[nodiscard]] double number(std::size_t field) const {
    return field - 3 < fields_.size() ? decimal_number(fields_[field - 3]).value_or(0) : 0;
  }
  [[nodiscard]] double seconds(std::size_t field) const {
    return number(field) / static_cast<double>(::sysconf(_SC_CLK_TCK));
  }

private:
  std::string name_;
  std::vector<std::string> fields_;
};

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

// `channel` is the kernel function in which it sleeps, or "0" for another user's thread.
State sleep_of(char state, std::string_view channel) {
  if (state == 'D') { // also for the GPU driver's locks, the memory map's, and vfork
    return starts_with_any(channel, {"os_", "nv_", "uvm_", "kernel_clone", "wait_for_vfork",
                                     "lock_mm", "vm_mmap", "__vm_munmap"})
               ? State::asleep
               : State::on_storage;
  }
  // FUSE and Lustre wait for their servers in a sleep that looks like any other.
  return starts_with_any(channel, {"request_wait_answer", "fuse_", "ptlrpc_", "cl_sync_io", "ldlm_",
                                   "rpc_wait", "folio_wait", "wait_on_page"})
             ? State::on_storage
             : State::asleep;
}

std::vector<int> numbers_among(const std::vector<std::string>& words) {
  std::vector<int> numbers;
  for (const std::string& word : words) {
    if (const auto number = whole_number(word)) {
      numbers.push_back(static_cast<int>(*number));
    }
  }
  return numbers;
}

std::optional<std::vector<std::string>> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return error && names.empty() ? std::nullopt : std::optional(names);
}

bool is_tcp(const fs::path& link) {
  std::array<char, 32> protocol{};
  return ::getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1) >
             0 &&
         std::string_view(protocol.data()).starts_with("TCP");
}

// A descriptor's link has the mode in which the file was opened.
bool is_read_only(const fs::path& link) {
  struct stat status{};
  return ::lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) == 0;
}

} // namespace

std::string text_in(const fs::path& file) { return read_small_file(file).value_or(""); }

std::string proc_text(int pid, std::string_view name) {
  return text_in(fmt::format("/proc/{}/{}", pid, name));
}

std::optional<TaskReading> read_task(int pid, int thread) {
  const auto file = [&](std::string_view name) {
    return proc_text(pid, fmt::format("task/{}/{}", thread, name));
  };
  const StatLine stat(file("stat"));
  if (stat.empty()) {
    return std::nullopt;
  }
  constexpr std::uint64_t forked_without_exec = 0x40;
  TaskReading task{.name = stat.name(),
                   .is_fork =
                       (static_cast<std::uint64_t>(stat.number(9)) & forked_without_exec) != 0,
                   .started_s = stat.seconds(22),
                   .running_s = stat.seconds(14) + stat.seconds(15),
                   .disk_delay_s = stat.seconds(42)};
  const char state = stat.state();
  task.state = state == 'R'                   ? State::runnable
               : state == 'T' || state == 't' ? State::stopped
               : state == 'Z' || state == 'X' ? State::ended
                                              : sleep_of(state, file("wchan"));
  // Its third figure counts turns on a CPU, and stays zero where the kernel does not keep these.
  if (const auto times = split(file("schedstat"), ' '); times.size() > 2 && times[2] != "0") {
    task.running_s = decimal_number(times[0]).value_or(0) / 1e9;
    task.queued_s = decimal_number(times[1]).value_or(0) / 1e9;
  }
  return task;
}

std::optional<IoBytes> read_io(int pid) {
  const std::string text = proc_text(pid, "io");
  if (text.empty()) {
    return std::nullopt;
  }
  return IoBytes{number_after(text, "rchar"), number_after(text, "read_bytes"),
                 number_after(text, "write_bytes")};
}

double major_faults_of(int pid) {
  const StatLine stat(proc_text(pid, "stat"));
  return stat.number(12) + stat.number(13);
}

std::vector<int> threads_of(int pid) {
  return numbers_among(
      names_in(fmt::format("/proc/{}/task", pid)).value_or(std::vector<std::string>()));
}

std::vector<int> children_of(int pid) {
  return numbers_among(split(proc_text(pid, fmt::format("task/{}/children", pid)), ' '));
}

std::optional<OpenFiles> open_files_of(int pid) {
  constexpr std::size_t most_looked_at = 256; // a loader may hold thousands
  const fs::path folder = fmt::format("/proc/{}/fd", pid);
  auto names = names_in(folder);
  if (!names) {
    return std::nullopt;
  }
  names->resize(std::min(names->size(), most_looked_at));
  OpenFiles files;
  for (const std::string& name : *names) {
    std::error_code error;
    const std::string target = fs::read_symlink(folder / name, error);
    if (error == std::errc::permission_denied) {
      return std::nullopt;
    }
    if (starts_with_any(target, {"/dev/nvidia", "/dev/dxg", "/dev/kfd"})) {
      files.has_gpu = true;
    } else if (target.starts_with("socket:") && is_tcp(folder / name)) {
      files.connections.push_back(target);
    } else if (target.starts_with('/') && !starts_with_any(target, {"/dev/", "/proc/", "/sys/"}) &&
               is_read_only(folder / name)) {
      files.being_read.push_back(target);
    }
  }
  return files;
}

std::map<std::string, std::string> parse_mounts(std::string_view mountinfo) {
  std::map<std::string, std::string> types;
  for (const std::string& line : split(mountinfo, '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    if (words.size() > 4 && words.end() - dash > 1) {
      types[replaced(words[4], "\\040", " ")] = *std::next(dash);
    }
  }
  return types;
}

bool is_remote_file_system(std::string_view type) {
  return starts_with_any(type, {"nfs", "lustre", "cifs", "smb", "ceph", "gpfs", "beegfs", "wekafs",
                                "glusterfs", "9p", "virtiofs", "fuse"}) &&
         type != "fuseblk" && !type.ends_with("overlayfs");
}

double seconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

} // namespace advisor::live
