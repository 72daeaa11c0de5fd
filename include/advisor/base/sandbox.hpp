#pragma once

// Where a user's command can run and harm nothing. docs/how-it-works/safety.md says how, and with
// what limits.

#include "advisor/base/finding.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace advisor {

namespace sandboxing {
struct Setup;
}

enum class Reach : std::uint8_t {
  hub,       // it may read from the Hugging Face hub, all but weights, and may send nothing
  everywhere // the network is open
};

struct SandboxOptions {
  Reach reach = Reach::hub;
  std::vector<std::string> hosts; // HOST[:PORT] or *.DOMAIN[:PORT], reached in full under `hub`
  bool unprotected = false;       // its writes are real. Only with `everywhere`
};

// Give it to a ChildProcess, which it must outlive. Each child starts from the real files again.
class Sandbox {
public:
  // Throws an InputError for a host that is none, and a Failure if nothing can protect the files.
  explicit Sandbox(SandboxOptions options);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  Sandbox(Sandbox&&) = delete;
  Sandbox& operator=(Sandbox&&) = delete;
  ~Sandbox();

  // Private, writable, and the same inside and outside. Its path is short enough for a socket.
  [[nodiscard]] const std::filesystem::path& shared_folder() const;

  // What was refused or limited so far. Each has whole sentences. A weaker mode is only a note.
  [[nodiscard]] std::vector<Finding> findings() const;

private:
  friend class ChildProcess;
  std::unique_ptr<sandboxing::Setup> setup_;
};

struct Protection {
  bool present = false;
  Finding description; // of its kind; or of why there is none, and the remedy
};

// What a command would get in the working folder, found by running one.
Protection examine_protection();

} // namespace advisor
