#pragma once

#include "setup.hpp"

namespace advisor::sandboxing {

struct Mount {
  std::string id;
  std::string point;
  std::string type;
  unsigned long flags = 0; // MS_RDONLY and its kin
  bool reachable = true;   // not under another mount, behind a closed folder, or dead
  bool dead = false;       // its server does not answer
};

// Of /proc/PID/mountinfo. Lines that make no sense are left out.
std::vector<Mount> parse_mounts(std::string_view table);

// Makes every mount of this namespace read-only, but for the scratch folders. Returns the mounts as
// they were. Throws a Failure if one stays writable.
std::vector<Mount> freeze_mounts(const Setup& setup);

// With all that is mounted below it, and as read-only as it is.
int bind_mount(const std::string& from, const std::string& to);

} // namespace advisor::sandboxing
