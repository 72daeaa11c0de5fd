#include "activity.hpp"

#include "libraries.hpp"

#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <utility>

namespace advisor::cuda {
namespace {

// A busy GPU's buffer is handed over only when full, so a large one would hide the last seconds.
constexpr std::size_t buffer_bytes = 512U << 10U;

// Through its handle, since linking ours beside another major version would load two.
struct Cupti {
  void* library = load_library({"libcupti.so.13", "libcupti.so.12"}, false);
  bool complete = library != nullptr;

  template <class Function> Function* find(const char* name) {
    void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
    complete = complete && symbol != nullptr;
    return reinterpret_cast<Function*>(symbol);
  }

#define ADVISOR_FIND(name) find<decltype(name)>(#name)
  decltype(&cuptiGetVersion) version = ADVISOR_FIND(cuptiGetVersion);
  decltype(&cuptiSubscribe) subscribe = ADVISOR_FIND(cuptiSubscribe);
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks =
      ADVISOR_FIND(cuptiActivityRegisterCallbacks);
  decltype(&cuptiActivityEnable) enable = ADVISOR_FIND(cuptiActivityEnable);
  decltype(&cuptiActivityFlushAll) flush = ADVISOR_FIND(cuptiActivityFlushAll);
  decltype(&cuptiActivityGetNextRecord) next_record = ADVISOR_FIND(cuptiActivityGetNextRecord);
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records =
      ADVISOR_FIND(cuptiActivityGetNumDroppedRecords);
#undef ADVISOR_FIND

  std::mutex mutex; // never held across a call into CUPTI, whose callbacks take it
  Activity arrived;
};

// Never destroyed: CUPTI's thread can call back while the process exits.
Cupti& cupti() {
  static auto* const instance = new Cupti;
  return *instance;
}

// Later versions of each struct keep these early fields where they are.
template <class Struct> Record record_of(const CUpti_Activity* activity) {
  const auto* fields = reinterpret_cast<const Struct*>(activity);
  return {false, fields->deviceId, fields->start, fields->end};
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::calloc(buffer_bytes, 1));
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *most_records = 0; // no limit
}

void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t valid_bytes) {
  Activity activity;
  try {
    cupti().dropped_records(context, stream, &activity.dropped);
    decode_buffer(buffer, valid_bytes, activity);
    const std::scoped_lock lock(cupti().mutex);
    Activity& arrived = cupti().arrived;
    arrived.dropped += activity.dropped;
    std::ranges::move(activity.records, std::back_inserter(arrived.records));
  } catch (const std::bad_alloc&) { // nothing may be thrown into CUPTI
    const std::scoped_lock lock(cupti().mutex);
    cupti().arrived.dropped += activity.records.size() + 1;
  }
  std::free(buffer);
}

} // namespace

std::uint32_t cupti_version() {
  std::uint32_t version = 0;
  return cupti().complete && cupti().version(&version) == CUPTI_SUCCESS ? version : 0;
}

void decode_buffer(std::uint8_t* buffer, std::size_t valid_bytes, Activity& activity) {
  if (valid_bytes == 0 || !cupti().complete) {
    return;
  }
  CUpti_Activity* next = nullptr;
  CUptiResult status = CUPTI_SUCCESS;
  while ((status = cupti().next_record(buffer, valid_bytes, &next)) == CUPTI_SUCCESS) {
    Record record;
    if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const char* name = reinterpret_cast<const CUpti_ActivityKernel9*>(next)->name;
      record = record_of<CUpti_ActivityKernel9>(next);
      record.is_kernel = true;
      record.name = name != nullptr ? name : "";
    } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      record = record_of<CUpti_ActivityMemcpy5>(next);
    } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      record = record_of<CUpti_ActivityMemcpyPtoP4>(next);
    } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      record = record_of<CUpti_ActivityMemset4>(next);
    } else {
      continue;
    }
    if (record.start_ns == 0 || record.end_ns < record.start_ns) {
      ++activity.dropped;
    } else {
      activity.records.push_back(std::move(record));
    }
  }
  activity.dropped += status == CUPTI_ERROR_MAX_LIMIT_REACHED ? 0 : 1;
}

std::string start_recording() {
  if (!cupti().complete) {
    return "libcupti was not found; name its folder in ADVISOR_CUDA_LIBRARY_PATH";
  }
  // Activity needs no callbacks, but only subscribing shows that another tool has CUPTI.
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult status = cupti().subscribe(
      &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return "another tool, such as Nsight or PyTorch's profiler, already has CUPTI; turn it off";
  }
  if (status == CUPTI_SUCCESS) {
    status = cupti().register_callbacks(give_buffer, take_buffer);
  }
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
    status = status == CUPTI_SUCCESS ? cupti().enable(kind) : status;
  }
  return status == CUPTI_SUCCESS ? ""
                                 : "CUPTI " + std::to_string(cupti_version()) +
                                       " refused with error " + std::to_string(status);
}

Activity collect(bool forced) {
  cupti().flush(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  const std::scoped_lock lock(cupti().mutex);
  return std::exchange(cupti().arrived, {});
}

double busy_ms(std::vector<Record> records) {
  std::ranges::sort(records, {}, [](const Record& r) { return std::tuple(r.device, r.start_ns); });
  std::uint64_t total_ns = 0;
  std::uint64_t busy_until = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const bool same_device = i > 0 && records[i - 1].device == record.device;
    const std::uint64_t from = std::max(record.start_ns, same_device ? busy_until : 0);
    busy_until = std::max(from, record.end_ns);
    total_ns += busy_until - from;
  }
  return static_cast<double>(total_ns) / 1e6;
}

} // namespace advisor::cuda
