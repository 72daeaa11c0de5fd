// Loaded by the CUDA driver into a training process, through $CUDA_INJECTION64_PATH. It appends to
// $ADVISOR_TRACE_FILE as it goes, so that a process that is killed leaves all but its last moments.
// Each line starts with the process id, since ranks share the file:
//
//   start CUPTI_VERSION            error 0 TEXT       end 0
//   device NUMBER BYTES NAME       name NUMBER TEXT   dropped COUNT
//   kernel DEVICE START_NS END_NS NAME_NUMBER         copy DEVICE START_NS END_NS

#include "activity.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace advisor::cuda {
namespace {

constexpr std::chrono::milliseconds flush_period(200);

// From the driver that loaded us. Nothing if it will not say.
std::string describe_device(int number) {
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [&](const char* name) {
    return driver != nullptr ? ::dlsym(driver, name) : nullptr;
  };
  auto* const get = reinterpret_cast<decltype(cuDeviceGet)*>(find("cuDeviceGet"));
  auto* const get_name = reinterpret_cast<decltype(cuDeviceGetName)*>(find("cuDeviceGetName"));
  auto* const get_bytes =
      reinterpret_cast<decltype(cuDeviceTotalMem_v2)*>(find("cuDeviceTotalMem_v2"));
  CUdevice device = 0;
  std::array<char, 256> name{};
  std::size_t bytes = 0;
  const bool known = get != nullptr && get_name != nullptr && get_bytes != nullptr &&
                     get(&device, number) == CUDA_SUCCESS &&
                     get_name(name.data(), name.size() - 1, device) == CUDA_SUCCESS &&
                     get_bytes(&bytes, device) == CUDA_SUCCESS;
  return known ? std::to_string(bytes) + " " + name.data() : "0";
}

class Writer {
public:
  explicit Writer(int file) : file_(file) {}

  void add(const char* kind, std::size_t number, const std::string& rest = "") {
    lines_ +=
        std::to_string(owner_) + " " + kind + " " + std::to_string(number) + " " + rest + "\n";
  }

  // One write, so that ranks do not cut into each other's lines.
  void send() {
    if (!lines_.empty() && ::write(file_, lines_.data(), lines_.size()) < 0) {
      file_ = -1; // advisor has gone, and training must go on
    }
    lines_.clear();
  }

  void start_flushing() {
    // The program's signals must not land on a thread that it knows nothing of.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    flusher_ = std::thread([this] {
      std::unique_lock lock(mutex_);
      while (!wake_.wait_for(lock, flush_period, [this] { return stopping_; })) {
        drain(false);
      }
    });
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  // A forked child has no flusher and may hold a locked mutex, and CUPTI hangs in it.
  void finish() {
    if (::getpid() != owner_) {
      return;
    }
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    flusher_.join();
    drain(true);
  }

private:
  void add_record(Record& record) {
    if (devices_.insert(record.device).second) {
      add("device", record.device, describe_device(static_cast<int>(record.device)));
    }
    const std::string times = std::to_string(record.start_ns) + " " + std::to_string(record.end_ns);
    if (!record.is_kernel) {
      add("copy", record.device, times);
      return;
    }
    std::ranges::replace(record.name, '\n', ' ');
    const auto [name, is_new] = names_.try_emplace(record.name, names_.size());
    if (is_new) {
      add("name", name->second, record.name);
    }
    add("kernel", record.device, times + " " + std::to_string(name->second));
  }

  void drain(bool last) {
    try {
      Activity activity = collect(last);
      for (Record& record : activity.records) {
        add_record(record);
      }
      if (activity.dropped > 0) {
        add("dropped", activity.dropped);
      }
      if (last) {
        add("end", 0);
      }
      send();
    } catch (const std::exception&) {
      lines_.clear();
    }
  }

  pid_t owner_ = ::getpid();
  int file_;
  std::string lines_;
  std::map<std::string, std::size_t> names_;
  std::set<std::uint32_t> devices_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread flusher_;
};

Writer* writer = nullptr; // never destroyed: a forked child's copy could not be

void begin() {
  const char* path = std::getenv("ADVISOR_TRACE_FILE");
  const int file = path != nullptr ? ::open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) {
    return;
  }
  writer = new Writer(file);
  const std::string refusal = start_recording();
  refusal.empty() ? writer->add("start", cupti_version()) : writer->add("error", 0, refusal);
  writer->send();
  if (refusal.empty()) {
    writer->start_flushing();
    std::atexit([] { writer->finish(); });
  }
}

} // namespace
} // namespace advisor::cuda

// NOLINTNEXTLINE(readability-identifier-naming): the driver asks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  static std::atomic_flag begun;
  try {
    if (!begun.test_and_set()) {
      advisor::cuda::begin();
    }
  } catch (const std::exception&) {
    return 1; // untraced, the training still runs
  }
  return 1;
}
