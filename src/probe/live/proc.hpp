#pragma once

// Single readings of /proc. A process may end at any moment, so each can come back empty.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace advisor::live {

std::string text_in(const std::filesystem::path& file); // empty if it cannot be read
std::string proc_text(int pid, std::string_view name);

enum class State : std::uint8_t { runnable, asleep, on_storage, stopped, ended };

struct TaskReading {
  std::string name;
  State state = State::asleep;
  bool is_fork = false; // it still runs its parent's program
  double started_s = 0; // since boot
  double running_s = 0;
  std::optional<double> queued_s; // where the kernel counts it
  double disk_delay_s = 0;        // zero unless delay accounting is on
};
std::optional<TaskReading> read_task(int pid, int thread);

// Of a process with all of its threads. Both include the children that it has waited for.
struct IoBytes {
  double read = 0;
  double fetched = 0;
  double written = 0;
};
std::optional<IoBytes> read_io(int pid); // empty for another user's
double major_faults_of(int pid);

std::vector<int> threads_of(int pid);
std::vector<int> children_of(int pid); // that its main thread started

struct OpenFiles {
  std::vector<std::string> being_read;
  std::vector<std::string> connections; // over TCP, each by its socket
  bool has_gpu = false;
};
// Touches none of the files, since that can hang on a network mount. Empty for another user's.
std::optional<OpenFiles> open_files_of(int pid);

// The type of each file system, by where it is mounted.
std::map<std::string, std::string> parse_mounts(std::string_view mountinfo);
bool is_remote_file_system(std::string_view type);

double seconds_since_boot();

} // namespace advisor::live
