#include "advisor/base/plural.hpp"
#include "advisor/base/statistics.hpp"
#include "advisor/base/threads.hpp"
#include "advisor/base/units.hpp"
#include "advisor/dataset/bucket.hpp"
#include "advisor/probe/storage_probe.hpp"
#include "pieces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace advisor {
namespace {

constexpr double seconds_per_bucket_pass = 0.5;
// Each request and each byte that leaves the cloud is paid for.
constexpr double bytes_per_pass = 32 * mib;
constexpr std::size_t reads_per_pass = 1000;
constexpr std::uint64_t small_read_bytes = 512U << 10U;
constexpr std::uint64_t large_read_bytes = 8U << 20U;

struct BucketPass {
  std::vector<double> latencies_ms;
  double bytes = 0;
  double seconds = 0;
};

class Readers {
public:
  Readers(Bucket& bucket, std::vector<Piece> pieces)
      : bucket_(bucket), pieces_(std::move(pieces)) {}

  BucketPass run(int count, std::uint64_t read_bytes, double seconds) {
    const auto threads = static_cast<std::size_t>(count);
    // A loader keeps its connections, so opening them is not timed.
    on_threads(threads, threads, [&](std::size_t i) { read(pieces_[i % pieces_.size()], 1); });
    BucketPass pass;
    std::mutex mutex;
    const double start = wall_seconds();
    on_threads(threads, threads, [&](std::size_t /*index*/) {
      for (bool more = true; more;) {
        const double asked = wall_seconds();
        const double bytes = read(pieces_[next_++ % pieces_.size()], read_bytes);
        const double now = wall_seconds();
        const std::scoped_lock lock(mutex);
        pass.latencies_ms.push_back(1e3 * (now - asked));
        pass.bytes += bytes;
        more = now < start + seconds && pass.bytes < bytes_per_pass &&
               pass.latencies_ms.size() < reads_per_pass;
      }
    });
    pass.seconds = wall_seconds() - start;
    return pass;
  }

  [[nodiscard]] bool has_repeated() const { return next_ > 2 * pieces_.size(); }

private:
  double read(const Piece& piece, std::uint64_t read_bytes) {
    Bytes bytes;
    try {
      bucket_.read(piece.file->path, piece.offset,
                   std::min({piece.bytes, piece.file->bytes - piece.offset, read_bytes}), bytes);
    } catch (const BadSample& gone) {
      throw Failure({"object-gone", {{"path", piece.file->path}, {"cause", gone.what()}}});
    }
    return static_cast<double>(bytes.size());
  }

  Bucket& bucket_;
  std::vector<Piece> pieces_;
  std::atomic<std::size_t> next_ = 0;
};

} // namespace

StorageProbe probe_bucket(const Dataset& dataset, double time_limit_s, const Progress& progress) {
  const double seconds =
      std::min(seconds_per_bucket_pass, time_limit_s / (reader_counts.size() + 2));
  const TimeUp time_up = after_seconds(time_limit_s);
  StorageProbe probe{.method = "ranged GET"};
  Readers readers(*dataset.bucket, small_pieces(dataset));
  for (const int count : reader_counts) {
    if (count > 1 && time_up()) {
      break;
    }
    progress(in_words({"reading-bucket", {{"readers", count}}}));
    const BucketPass pass = readers.run(count, small_read_bytes, seconds);
    if (count == 1) {
      probe.mean_read_bytes = pass.bytes / static_cast<double>(pass.latencies_ms.size());
      probe.unloaded_latency_ms = median(pass.latencies_ms);
    }
    probe.small_reads.push_back(
        {count, pass.bytes / probe.mean_read_bytes / pass.seconds, median(pass.latencies_ms)});
  }
  probe.reread = readers.has_repeated();
  const BucketPass large = Readers(*dataset.bucket, largest_files(dataset))
                               .run(time_up() ? 1 : 4, large_read_bytes, seconds);
  probe.sequential_mib_s =
      std::max(large.bytes / large.seconds, sustained_reads_per_s(probe) * probe.mean_read_bytes) /
      mib;
  return probe;
}

} // namespace advisor
