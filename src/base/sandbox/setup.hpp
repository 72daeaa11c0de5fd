#pragma once

#include "advisor/base/sandbox.hpp"
#include "notes.hpp"
#include "scratch.hpp"

#include <optional>

namespace advisor::sandboxing {

enum class Namespaces : std::uint8_t {
  none,
  privileged, // we may mount as we are
  user        // within a user namespace
};

// What the kernel lets us use.
struct Means {
  Namespaces namespaces = Namespaces::none;
  bool supervision = false;      // a process of ours can answer the command's system calls
  std::string namespaces_denied; // why, in words
  std::string supervision_denied;
};

// All that a sandbox's processes start from.
struct Setup {
  SandboxOptions options;
  Means means;
  Notes notes;
  Scratch scratch;
};

// As `report`'s number, where the sandbox and not the program could not be started.
inline constexpr int setup_failed = -1;

// Turns a new child into the sandbox, with the program in it, and ends as the program does. Writes
// to `report` why the program could not be started, and otherwise closes it.
[[noreturn]] void become_sandbox(const Setup& setup, const std::vector<std::string>& arguments,
                                 Descriptor& report);

// Sockets of the host that stay in reach: the GPU's driver and the list of users need them.
inline constexpr auto kept_sockets =
    std::to_array<const char*>({"/run/nvidia-persistenced/socket",
                                "/run/nvidia-fabricmanager/socket", "/var/lib/sss/pipes/nss"});

// Whether that entry of /dev may be opened for writing. Disks and terminals may not.
bool is_harmless_device(std::string_view name);

} // namespace advisor::sandboxing
