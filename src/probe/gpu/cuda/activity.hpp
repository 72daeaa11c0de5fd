#pragma once

// CUPTI's activity records, as plain data. CUPTI has one subscriber a process and its callbacks
// carry no pointer, so the recorder is a singleton.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace advisor::cuda {

struct Record {
  bool is_kernel = false; // otherwise a copy or a memset
  std::uint32_t device = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::string name; // of a kernel
};

struct Activity {
  std::vector<Record> records; // in no order
  std::size_t dropped = 0;     // lost by CUPTI, unreadable, or without times
};

// CUPTI's version; zero if it cannot be loaded.
std::uint32_t cupti_version();

// Walks one completed buffer with CUPTI's own reader.
void decode_buffer(std::uint8_t* buffer, std::size_t valid_bytes, Activity& activity);

// Why not, or nothing once it records.
std::string start_recording();

// What has arrived since the last call. Unless `forced`, unfinished records stay behind.
Activity collect(bool forced);

// The time in which a device had any of them running, summed over the devices.
double busy_ms(std::vector<Record> records);

} // namespace advisor::cuda
