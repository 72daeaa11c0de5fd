// Against the real libcupti, which walks a buffer without a driver.

#include "activity.hpp"
#include "catch.hpp"

#include <cupti.h>

#include <cstring>

using namespace advisor::cuda;

namespace {

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Copy = CUpti_ActivityMemcpy6;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
#endif

struct Packed {
  std::vector<std::uint64_t> words; // aligned as CUPTI wants

  template <class Struct> void add(const Struct& record) {
    const std::size_t at = words.size();
    words.resize(at + (sizeof record + 7) / 8);
    std::memcpy(&words[at], &record, sizeof record);
  }

  template <class Struct>
  static Struct timed(CUpti_ActivityKind kind, std::uint32_t device, std::uint64_t start,
                      std::uint64_t end) {
    Struct record{};
    record.kind = kind;
    record.deviceId = device;
    record.start = start;
    record.end = end;
    return record;
  }

  void add_kernel(const char* name, std::uint32_t device, std::uint64_t start, std::uint64_t end) {
    auto kernel = timed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, device, start, end);
    kernel.name = name;
    add(kernel);
  }

  Activity decoded() {
    Activity activity;
    decode_buffer(reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size(), activity);
    return activity;
  }
};

} // namespace

TEST_CASE("CUPTI's own reader decodes kernels, copies and memsets among other kinds") {
  REQUIRE(cupti_version() > 0);
  Packed buffer;
  buffer.add_kernel("gemm", 1, 5'000, 9'000);
  buffer.add(Packed::timed<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY, 0, 1'000, 2'000));
  buffer.add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_RUNTIME});
  buffer.add(Packed::timed<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 0, 2'000, 2'500));
  buffer.add(Packed::timed<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, 2, 7, 8));
  buffer.add_kernel("untimed", 0, 0, 0);
  buffer.add_kernel(nullptr, 0, 3'000, 4'000);
  const Activity activity = buffer.decoded();
  REQUIRE(activity.records.size() == 5);
  CHECK(activity.dropped == 1);
  CHECK(activity.records[0].name == "gemm");
  CHECK(activity.records[0].device == 1);
  CHECK(activity.records[0].end_ns == 9'000);
  CHECK_FALSE(activity.records[1].is_kernel);
  CHECK(activity.records[1].start_ns == 1'000);
  CHECK(activity.records[2].end_ns == 2'500);
  CHECK(activity.records[3].device == 2);
  CHECK(activity.records[4].is_kernel);
}

TEST_CASE("an unfinished record ends the buffer, and counts as lost") {
  Packed buffer;
  buffer.add_kernel("whole", 0, 1, 2);
  buffer.add(Kernel{});
  const Activity activity = buffer.decoded();
  CHECK(activity.records.size() == 1);
  CHECK(activity.dropped == 1);
}

TEST_CASE("busy time is the union on each device, in any order") {
  CHECK(busy_ms({{true, 0, 4'000'000, 6'000'000},
                 {true, 1, 1'000'000, 3'000'000},
                 {true, 0, 1'000'000, 5'000'000},
                 {true, 0, 2'000'000, 3'000'000}}) == Approx(7));
}
