// Times the probes' reference photo now and then, until its input closes. Beside a real loader on
// the same CPU, it tells how fast the machine was while the loader ran.
// Prints "ready", and at the end the photo's decoding time in ms.

#include "advisor/probe/reference.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <cstdio>

int main() {
  constexpr int pause_ms = 30;
  advisor::ReferenceTimer timer;
  std::puts("ready");
  std::fflush(stdout);
  pollfd input{.fd = 0, .events = POLLIN};
  std::vector<advisor::ReferenceRun> warm; // a probe's caches are, and ours are not after a pause
  for (bool open = true; open; open = ::poll(&input, 1, pause_ms) == 0) {
    timer.run(3);
    warm.insert(warm.end(), timer.runs().end() - 2, timer.runs().end());
  }
  fmt::print("{}\n", advisor::mean_without_spikes(warm)[advisor::NativeStage::decode]);
  return 0;
}
