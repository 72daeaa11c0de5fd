#include "advisor/probe/storage_probe.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/base/statistics.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/threads.hpp"
#include "advisor/base/units.hpp"
#include "pieces.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>

namespace advisor {
namespace {

constexpr std::size_t chunk_bytes = 4U << 20U;
constexpr double seconds_per_pass = 0.3;

// Bytes that this process has made a device or a network file system deliver.
double bytes_from_storage() {
  return number_after(read_small_file("/proc/self/io").value_or(""), "read_bytes");
}

class ColdReader {
public:
  explicit ColdReader(bool direct)
      : direct_(direct), buffer_(std::aligned_alloc(direct_alignment, chunk_bytes), std::free) {}

  // The bytes read, to the end of the piece or of the time; zero on any failure.
  double read(const Piece& piece, const TimeUp& time_up) {
    const Descriptor file(
        ::open(piece.file->path.c_str(), O_RDONLY | O_CLOEXEC | (direct_ ? O_DIRECT : 0)));
    if (!direct_) {
      ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    }
    std::uint64_t done = 0;
    ssize_t got = 0;
    do {
      got = ::pread(file.get(), buffer_.get(),
                    std::min<std::uint64_t>(chunk_bytes, piece.bytes - done),
                    static_cast<off_t>(piece.offset + done));
      done += static_cast<std::uint64_t>(std::max<ssize_t>(got, 0));
    } while (got == static_cast<ssize_t>(chunk_bytes) && !time_up());
    return static_cast<double>(done);
  }

private:
  bool direct_;
  std::unique_ptr<void, decltype(&std::free)> buffer_;
};

struct Pass {
  double files = 0;
  double bytes = 0;
  double seconds = 0;
  bool cold = false;
};

// `next` carries on from pass to pass, so that no cache below the kernel sees a file twice
// before it must.
Pass read_files(const std::vector<Piece>& files, std::atomic<std::size_t>& next, int readers,
                bool direct, double seconds) {
  const double delivered_before = bytes_from_storage();
  const double start = wall_seconds();
  const TimeUp time_up = after_seconds(seconds);
  std::atomic<double> bytes = 0;
  std::atomic<double> count = 0;
  const auto threads = static_cast<std::size_t>(readers);
  on_threads(threads, threads, [&](std::size_t /*index*/) {
    ColdReader reader(direct);
    do {
      const double got = reader.read(files[next++ % files.size()], time_up);
      bytes += got;
      count += got > 0 ? 1 : 0;
    } while (!time_up());
  });
  const double elapsed = wall_seconds() - start;
  return {count, bytes, elapsed,
          bytes > 0 && bytes_from_storage() - delivered_before >= 0.9 * bytes};
}

// Back to back, reads on a rate-limited volume wait for their allowance. A worker earns that while
// it decodes, so only the latency at a gentle pace holds it up.
double paced_latency_ms(const std::vector<Piece>& files, std::atomic<std::size_t>& next,
                        bool direct, double reads_per_s, double seconds) {
  const TimeUp time_up = after_seconds(seconds);
  ColdReader reader(direct);
  std::vector<double> latencies_ms;
  do {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(2 / reads_per_s, seconds)));
    const double start = wall_seconds();
    reader.read(files[next++ % files.size()], time_up);
    latencies_ms.push_back(1e3 * (wall_seconds() - start));
  } while (!time_up());
  return median(latencies_ms);
}

} // namespace

std::optional<StorageProbe> probe_storage(const Dataset& dataset, double time_limit_s,
                                          const Progress& progress, std::string& why_not) {
  const double seconds = std::min(seconds_per_pass, time_limit_s / (reader_counts.size() + 3));
  const TimeUp time_up = after_seconds(time_limit_s);
  std::atomic<std::size_t> next = 0;
  const std::vector<Piece> pieces = small_pieces(dataset);
  // Direct reads leave the user's page cache as it was, so they come first.
  for (const bool direct : {true, false}) {
    StorageProbe probe{.method = direct ? "O_DIRECT" : "dropped pages"};
    for (const int readers : reader_counts) {
      if (readers > 1 && time_up()) {
        break;
      }
      progress(in_words({"reading-cold", {{"readers", readers}}}));
      const Pass pass = read_files(pieces, next, readers, direct, seconds);
      if (!pass.cold) {
        break;
      }
      probe.mean_read_bytes = readers == 1 ? pass.bytes / pass.files : probe.mean_read_bytes;
      const double reads_per_s = pass.bytes / probe.mean_read_bytes / pass.seconds;
      probe.small_reads.push_back({readers, reads_per_s, 1e3 * readers / reads_per_s});
    }
    if (probe.small_reads.empty()) {
      continue;
    }
    probe.reread = next > 2 * pieces.size();
    probe.unloaded_latency_ms =
        paced_latency_ms(pieces, next, direct, sustained_reads_per_s(probe), seconds);
    next = 0;
    if (const Pass pass = read_files(largest_files(dataset), next, 1, direct, seconds); pass.cold) {
      // Where every file is small, one reader shows only latency, and many show more of the
      // bandwidth.
      probe.sequential_mib_s = std::max(pass.bytes / pass.seconds,
                                        sustained_reads_per_s(probe) * probe.mean_read_bytes) /
                               mib;
    }
    return probe;
  }
  why_not = in_words({"reads-not-counted"});
  return std::nullopt;
}

} // namespace advisor
