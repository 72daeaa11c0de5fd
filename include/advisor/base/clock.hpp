#pragma once

#include <functional>
#include <string_view>

namespace advisor {

// From an arbitrary start.
double wall_seconds();

// CPU time of the calling thread. Other programs and a CPU quota do not add to it.
double thread_cpu_seconds();

// True once the time is up. May be called from several threads.
using TimeUp = std::function<bool()>;
TimeUp after_seconds(double seconds);

// Receives a short line on what a slow step is doing, from the calling thread.
using Progress = std::function<void(std::string_view)>;

} // namespace advisor
