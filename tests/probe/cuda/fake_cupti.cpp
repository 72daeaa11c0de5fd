// Stands in for libcupti. Built from the real headers; it delivers records somewhat out of order.

#include "fake_cupti.hpp"

#include <cupti.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

namespace {

using Record = CUpti_ActivityKernel9;

struct State {
  std::mutex mutex;
  std::vector<Record> pending;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool enabled = false;
  pid_t owner = 0;
  std::uint64_t clock_ns = 1'700'000'000'000'000'000;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

std::uint64_t fake_gpu_run(const char* kernel, double microseconds) {
  const std::scoped_lock lock(state().mutex);
  Record record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = kernel;
  record.start = state().clock_ns;
  record.end = state().clock_ns += static_cast<std::uint64_t>(1e3 * microseconds);
  if (kernel != nullptr && state().enabled) {
    state().pending.insert(state().pending.end() - (state().pending.size() % 3 == 2 ? 1 : 0),
                           record);
  }
  return state().clock_ns;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*) {
  state().owner = ::getpid();
  return std::getenv("FAKE_CUPTI_TAKEN") != nullptr ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                                    : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  state().enabled = state().enabled || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return state().request != nullptr && kind != CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_SUCCESS
                                                                          : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t) {
  while (::getpid() != state().owner) { // as the real one has been seen to, in a forked child
    ::pause();
  }
  std::vector<Record> records;
  {
    const std::scoped_lock lock(state().mutex);
    records.swap(state().pending);
  }
  for (std::size_t sent = 0; sent < records.size();) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t most = 0;
    state().request(&buffer, &size, &most);
    const std::size_t count = std::min(records.size() - sent, size / sizeof(Record));
    std::memcpy(buffer, &records[sent], count * sizeof(Record));
    state().complete(nullptr, 0, buffer, size, count * sizeof(Record));
    sent += count;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid,
                                       CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof(Record);
  if (next >= buffer + valid) {
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
  }
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  *dropped = std::getenv("FAKE_CUPTI_DROPS") != nullptr ? 1 : 0;
  return CUPTI_SUCCESS;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
