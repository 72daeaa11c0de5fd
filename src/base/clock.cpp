#include "advisor/base/clock.hpp"

#include <ctime>

namespace advisor {
namespace {

double seconds_of(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

} // namespace

double wall_seconds() { return seconds_of(CLOCK_MONOTONIC); }

double thread_cpu_seconds() { return seconds_of(CLOCK_THREAD_CPUTIME_ID); }

TimeUp after_seconds(double seconds) {
  return [end = wall_seconds() + seconds] { return wall_seconds() >= end; };
}

} // namespace advisor
