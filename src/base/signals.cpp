#include "advisor/base/signals.hpp"

#include <array>
#include <csignal>

namespace advisor {
namespace {

constexpr std::array stop_signals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

// A signal handler can reach nothing else.
volatile std::sig_atomic_t pending_signal = 0;
std::array<struct sigaction, stop_signals.size()> earlier_actions{};

} // namespace

void defer_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { pending_signal = signal; };
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    ::sigaction(stop_signals.at(i), nullptr, &earlier_actions.at(i));
    if (stop_signals.at(i) != SIGHUP || earlier_actions.at(i).sa_handler != SIG_IGN) { // nohup
      ::sigaction(stop_signals.at(i), &action, nullptr);
    }
  }
}

void deliver_signals() {
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    ::sigaction(stop_signals.at(i), &earlier_actions.at(i), nullptr);
  }
  if (const int signal = pending_signal; signal != 0) {
    pending_signal = 0;
    std::raise(signal);
  }
}

bool signal_is_pending() { return pending_signal != 0; }

} // namespace advisor
