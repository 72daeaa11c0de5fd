// Times the probes' reference photo now and then, until its input closes. Beside a real loader on
// the same CPU, it tells how fast the machine was while the loader ran.
// Prints "ready", and at the end the photo's decoding time in ms.

#include "advisor/probe/reference.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <cstdio>

int main() {
  constexpr int pause_ms = 25;
  advisor::ReferenceTimer timer;
  std::puts("ready");
  std::fflush(stdout);
  pollfd input{.fd = 0, .events = POLLIN};
  for (bool open = true; open; open = ::poll(&input, 1, pause_ms) == 0) {
    timer.run(2); // as the probes do between samples
  }
  fmt::print("{}\n", advisor::mean_without_spikes(timer.runs())[advisor::NativeStage::decode]);
  return 0;
}
