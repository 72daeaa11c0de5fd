#include "device.hpp"

#include "activity.hpp"
#include "kernels.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace advisor::cuda {

void check(cudaError_t status, const char* what) {
  if (status != cudaSuccess) {
    cudaGetLastError(); // or the next launch would report it again
    throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
  }
}

Buffer device_buffer(double bytes) {
  const auto size = static_cast<std::size_t>(std::clamp(bytes, 256.0, 1e18));
  Buffer buffer = make_handle<void*>(
      "allocating GPU memory", [&](void** pointer) { return cudaMalloc(pointer, size); },
      [](void* pointer) { cudaFree(pointer); });
  launch_fill(buffer.get(), size, nullptr);
  check(cudaGetLastError(), "launching a kernel");
  check(cudaStreamSynchronize(nullptr), "filling GPU memory");
  return buffer;
}

Handle<cudaStream_t> make_stream() {
  return make_handle<cudaStream_t>(
      "making a stream",
      [](cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking); },
      [](cudaStream_t stream) { cudaStreamDestroy(stream); });
}

double free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for free memory");
  return static_cast<double>(free);
}

double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Timer::Timer() : why_not_cupti_(start_recording()) {}

double Timer::once_ms(const Launch& launch, cudaStream_t stream, int repeats) const {
  const auto event = [] {
    return make_handle<cudaEvent_t>(
        "making an event", [](cudaEvent_t* made) { return cudaEventCreate(made); },
        [](cudaEvent_t made) { cudaEventDestroy(made); });
  };
  const auto start = event();
  const auto end = event();
  if (why_not_cupti_.empty()) {
    collect(true);
  }
  check(cudaEventRecord(start.get(), stream), "recording an event");
  for (int i = 0; i < repeats; ++i) {
    launch();
  }
  check(cudaEventRecord(end.get(), stream), "recording an event");
  check(cudaDeviceSynchronize(), "running on the GPU");
  if (why_not_cupti_.empty()) {
    if (Activity activity = collect(true); activity.dropped == 0 && !activity.records.empty()) {
      return busy_ms(std::move(activity.records)) / repeats;
    }
  }
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start.get(), end.get()), "reading an event");
  return static_cast<double>(ms) / repeats;
}

double Timer::device_ms(const Launch& launch, cudaStream_t stream) const {
  constexpr double ms_a_timing = 5;
  constexpr double most_repeats = 50;
  const double first_ms = once_ms(launch, stream, 1);
  const auto repeats =
      static_cast<int>(std::clamp(ms_a_timing / std::max(first_ms, 1e-6), 1.0, most_repeats));
  std::array<double, 3> timings{};
  std::ranges::generate(timings, [&] { return once_ms(launch, stream, repeats); });
  std::ranges::sort(timings);
  return std::max(timings[1], 1e-6);
}

} // namespace advisor::cuda
