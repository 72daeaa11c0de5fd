#pragma once

// What a GPU did and when, whoever recorded it.

#include "advisor/workload/trace.hpp"

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace advisor {

struct Interval {
  double start_us = 0;
  double end_us = 0;
};

// Small, since a long trace has millions.
struct GpuEvent {
  double start_us = 0;
  float duration_us = 0;
  std::uint32_t name = 0; // into Timeline::names
};

struct Timeline {
  std::vector<std::string> names;
  std::unordered_map<std::string, std::uint32_t> name_numbers;
  std::deque<GpuEvent> kernels; // in any order
  std::deque<GpuEvent> copies;
  std::vector<Interval> steps;

  void add_kernel(const std::string& name, double start_us, double duration_us);
};

// The GPU's side of a summary: all that it did, divided among the steps. Sorts the timeline.
TraceSummary summarize(Timeline& timeline);

// Whether an operator's or a kernel's name belongs to a backward pass or to an optimizer.
bool shows_learning(std::string_view name);

// Whether the name of any kernel that is left in it passes the test.
bool has_kernel(const Timeline& timeline, bool (*test)(std::string_view name));

// Finds the steps of a run that has no markers, from the way that its kernels repeat, and drops all
// that lies outside them: start-up, tuning and validation. Leaves no steps if it finds no rhythm.
void keep_steady_steps(Timeline& timeline);

} // namespace advisor
