#pragma once

#include "advisor/base/files.hpp"

#include <sys/types.h>

#include <string>
#include <vector>

namespace advisor::sandboxing {

// The sandbox's folders. A process of its own removes them if we are killed, and the next sandbox
// does if that is killed too.
class Scratch {
public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() { remove(); }

  // These two take what the command writes; the second what it writes to /dev/shm.
  [[nodiscard]] std::string disk() const { return disk_ + "/layer"; }
  [[nodiscard]] std::string memory() const { return memory_ + "/layer"; }
  [[nodiscard]] const std::filesystem::path& shared() const { return shared_; }
  [[nodiscard]] std::string sockets() const { return brief_ + "/sockets"; }

  // All of the above lie in these.
  [[nodiscard]] const std::vector<std::string>& folders() const { return folders_; }
  [[nodiscard]] const std::string& disk_folder() const { return disk_; }
  [[nodiscard]] bool disk_is_ram() const { return disk_is_ram_; }

  // Whether so little room is left that the user's other programs might run out.
  [[nodiscard]] bool is_nearly_full() const;

  // Forgets what an earlier command wrote, but for the shared folder.
  void start_afresh();
  void remove();

private:
  std::string make_in(const std::vector<std::string>& bases);
  void start_janitor();

  std::vector<std::string> folders_;
  std::vector<Descriptor> locks_;
  std::string disk_;
  std::string memory_;
  std::string brief_;
  std::filesystem::path shared_;
  bool disk_is_ram_ = false;
  double least_free_bytes_ = 0;
  pid_t janitor_ = -1;
  Descriptor in_use_; // the janitor waits until no process holds it
};

} // namespace advisor::sandboxing
