#pragma once

// Errors, memory, streams and timing on the GPU.

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace advisor::cuda {

void check(cudaError_t status, const char* what);

// cuDNN, cuBLASLt and nvJPEG all call success zero.
template <class Status> void check(Status status, const char* what) {
  if (status != 0) {
    throw std::runtime_error(std::string(what) + " failed with status " + std::to_string(status));
  }
}

// Shared, so that a `Launch` can keep what it needs alive. The deleters are lambdas, since taking a
// library function's address would bind it when the module loads, before its library is there.
using Buffer = std::shared_ptr<void>;
template <class Pointer> using Handle = std::shared_ptr<std::remove_pointer_t<Pointer>>;

template <class Pointer, class Create, class Destroy>
Handle<Pointer> make_handle(const char* what, Create create, Destroy destroy) {
  Pointer pointer = nullptr;
  check(create(&pointer), what);
  return {pointer, std::move(destroy)};
}

Buffer device_buffer(double bytes); // filled with small numbers
Handle<cudaStream_t> make_stream();
double free_bytes();
double now_s();

// Queues some work on the stream that it was made for.
using Launch = std::function<void()>;

class Timer {
public:
  Timer(); // by CUPTI's records where it can be had, and else by events

  // The GPU's time for one launch: the median of some, after a warm-up.
  [[nodiscard]] double device_ms(const Launch& launch, cudaStream_t stream) const;

  [[nodiscard]] const std::string& why_not_cupti() const { return why_not_cupti_; }

private:
  [[nodiscard]] double once_ms(const Launch& launch, cudaStream_t stream, int repeats) const;

  std::string why_not_cupti_;
};

} // namespace advisor::cuda
