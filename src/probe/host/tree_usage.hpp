#pragma once

#include "advisor/base/process.hpp"

#include <array>

namespace advisor {

// What a loader's processes have used since they started.
struct TreeUsage {
  double cpu_s = 0;
  double main_process_cpu_s = 0;
  double main_thread_cpu_s = 0;
  double read_bytes = 0;
  double main_read_bytes = 0;
  double queued_s = 0; // that its living threads were ready to run, and had no CPU
};

inline constexpr std::array usage_counters = {
    &TreeUsage::cpu_s,      &TreeUsage::main_process_cpu_s, &TreeUsage::main_thread_cpu_s,
    &TreeUsage::read_bytes, &TreeUsage::main_read_bytes,    &TreeUsage::queued_s};

struct TreeMemory {
  double total_gib = 0;           // shared pages once
  double workers_private_gib = 0; // of every process but the main one
};

TreeUsage usage_of(const std::vector<ProcessStatus>& tree);

// Walks every page table, so it costs milliseconds a process.
TreeMemory memory_of(const std::vector<ProcessStatus>& tree);

// From the kernel's counters, so it costs next to nothing. Pages that a fork shares count again.
double allocated_gib_of(const std::vector<ProcessStatus>& tree);

} // namespace advisor
