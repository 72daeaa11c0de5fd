#pragma once

#include "advisor/base/files.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace advisor::sandboxing {

enum class Note : std::uint8_t {
  failure,     // why the command was not started, in words
  pids,        // the command's parent, then the command
  copy_layer,  // overlays were not used
  read_only,   // a folder that could not be overlaid
  dead_mount,  // one that did not answer
  disk_full,   // the command was stopped
  host,        // asked for through the proxy, and refused
  address,     // called without the proxy
  socket,      // of another program
  upload,      // to the hub
  weights,     // a file that was not downloaded
  hub_problem, // why the hub was not reached
};

// What the sandbox's processes tell advisor. Any of them may add to it, from any thread.
class Notes {
public:
  Notes();
  void add(Note kind, std::string_view subject = {}) const;
  [[nodiscard]] std::vector<std::string> all(Note kind) const; // in order, each once

private:
  Descriptor file_;
};

} // namespace advisor::sandboxing
