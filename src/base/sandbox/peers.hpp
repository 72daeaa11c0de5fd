#pragma once

#include "file_calls.hpp"

#include <set>

namespace advisor::sandboxing {

std::vector<Trap> peer_traps(const Setup& setup);

// Answers the calls that would reach another process, by a signal or a socket. It does what
// namespaces would where there are none, and elsewhere notes what they refuse. It runs in the
// ancestor of all the command's processes.
class PeerGuard {
public:
  PeerGuard(const Setup& setup, FileLayer& files, int gateway_port)
      : setup_(setup), files_(files), gateway_port_(gateway_port) {}

  Answer answer(Call& call);

private:
  Answer check_address(Call& call, std::uint64_t address, std::uint64_t size);
  void check_internet(const Call& call, const std::string& address) const;

  const Setup& setup_;
  FileLayer& files_;
  int gateway_port_;
};

} // namespace advisor::sandboxing
