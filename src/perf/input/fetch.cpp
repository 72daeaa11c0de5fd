#include "advisor/perf/input/fetch.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double block_request_bytes = 256 * kib; // what one billed I/O carries at most
constexpr double stream_request_bytes = 8 * mib;  // a typical ranged read
constexpr double file_system_round_trips = 2;     // open, then read

double to_mib_s(double gbps) { return gbps * 1e9 / 8 / mib; }

struct Limits {
  double iops = unlimited;
  double mib_s = unlimited;
};

// What one node gets from the volume, through the instance's own link and its helpers'.
Limits node_limits(const Volume& volume, const Rental& rental, double link_share) {
  const Instance& instance = *rental.instance;
  if (is_shared(*volume.tier)) {
    const Helpers& helpers = rental.helpers;
    const double gbps =
        instance.network_gbps + (helpers.count > 0
                                     ? helpers.instance->network_gbps * helpers.count / rental.nodes
                                 : has_open_helpers(rental) ? unlimited
                                                            : 0);
    return {volume.iops / rental.nodes,
            std::min(volume.mib_s / rental.nodes, link_share * to_mib_s(gbps))};
  }
  if (volume.tier->kind == StorageKind::block) {
    return {std::min(volume.iops, instance.block_iops),
            std::min(volume.mib_s, instance.block_mib_s)};
  }
  return {volume.iops, volume.mib_s};
}

ColdFetch fetch_from(const Volume& volume, const Rental& rental, SampleSize sample,
                     const Assumptions& assumptions) {
  const StorageTier& tier = *volume.tier;
  const bool far = &tier == rental.source.store && rental.source.distance != Distance::near;
  const Limits limits = node_limits(volume, rental, far ? assumptions.far_link_share : 1);
  const double latency_ms = tier.latency_ms + (far ? assumptions.far_latency_ms : 0);
  const double reads = reads_per_sample(sample, rental.data_format, tier.kind);
  const double sample_mib = sample.bytes / mib;
  return {.samples_per_s = std::min(limits.iops / reads, limits.mib_s / sample_mib),
          .wait_s = reads * latency_ms / 1e3 + sample_mib / tier.mib_s_per_reader,
          .reads_per_sample = reads};
}

Volume whole(const StorageTier& store) { return {&store, 0, store.max_iops, store.max_mib_s}; }

} // namespace

double reads_per_sample(SampleSize sample, DataFormat format, StorageKind kind) {
  const bool remote = kind == StorageKind::object || kind == StorageKind::file;
  const double whole_requests =
      sample.bytes / (remote ? stream_request_bytes : block_request_bytes);
  if (format == DataFormat::records) {
    return whole_requests;
  }
  // On average a file's last request is half empty.
  return std::max(sample.files * (kind == StorageKind::file ? file_system_round_trips : 1),
                  whole_requests + sample.files / 2);
}

ColdFetch cold_fetch(const Rental& rental, SampleSize sample, const Assumptions& assumptions) {
  return fetch_from(rental.storage, rental, sample, assumptions);
}

double lru_hit_rate(double cache_gib, double data_gib, int nodes) {
  const double cached = std::max(cache_gib, 0.0) / data_gib;
  // What this epoch has read fills the cache with samples that it will not ask for again. Once that
  // is the share s of the data, the next read misses with a chance of (1 - cached) / (1 - s).
  const double read = std::min(cached, 1.0 / nodes);
  return cached >= 1 ? 1 : nodes * (read + (1 - cached) * std::log1p(-read));
}

double shuffled_hit_rate(double cache_gib, double data_gib, int nodes) {
  // The active list keeps its samples, and the others thrash the rest of the cache. It admits only
  // pages that come back soon, so its share grows with the share of the data that fits. The factor
  // is fitted to shuffled reads in a control group.
  constexpr double active_share_if_all_fits = 0.8;
  if (cache_gib >= data_gib) {
    return 1;
  }
  const double room_gib = std::max(cache_gib, 0.0);
  const double active_gib = active_share_if_all_fits * room_gib / data_gib * room_gib;
  const double kept = active_gib / data_gib;
  return kept + (1 - kept) * lru_hit_rate(room_gib - active_gib, data_gib - active_gib, nodes);
}

double cache_hit_rate(double cache_gib, const DatasetSummary& dataset, int nodes, double z) {
  const double data_gib = dataset.bytes / gib;
  if (cache_gib >= data_gib) {
    return 1;
  }
  const double cached = std::max(cache_gib, 0.0) / data_gib;
  // Read in a fixed order, each page is evicted just before its next turn. One shard has no other
  // order, and some readers keep one for many.
  const double mid = max_readers(dataset) == 1 ? 0 : shuffled_hit_rate(cache_gib, data_gib, nodes);
  const double low = is_loose_files(dataset) ? lru_hit_rate(cache_gib, data_gib, nodes) : 0;
  return std::lerp(mid, z < 0 ? low : (mid + cached) / 2, std::min(std::abs(z) / z_90, 1.0));
}

double cold_epochs(double epochs, int nodes) {
  return std::min(epochs, nodes * (1 - std::pow(1 - 1.0 / nodes, epochs)));
}

Staging staging(const Rental& rental, const DatasetSummary& dataset,
                const Assumptions& assumptions) {
  const StorageTier& tier = *rental.storage.tier;
  if (rental.source.store == nullptr || streams(rental)) {
    return {};
  }
  const SampleSize sample = stored_size(dataset);
  const ColdFetch source = fetch_from(whole(*rental.source.store), rental, sample, assumptions);
  const ColdFetch sink = cold_fetch(rental, sample, assumptions);
  const double write_share = tier.kind == StorageKind::local ? assumptions.local_write_share : 1;
  const double per_node = std::min({source.samples_per_s, sink.samples_per_s * write_share,
                                    assumptions.staging_readers / (source.wait_s + sink.wait_s)});
  // Nodes fill a shared tier together; otherwise each takes a whole copy.
  const double copies = is_shared(tier) ? 1 : rental.nodes;
  const double samples = static_cast<double>(dataset.samples) * copies;
  return {.seconds = samples / (per_node * rental.nodes),
          .reads = samples * source.reads_per_sample,
          .copied_gib = dataset.bytes / gib * copies};
}

FastestPass fastest_pass(const Rental& rental, const DatasetSummary& dataset,
                         const Assumptions& assumptions) {
  const ColdFetch source =
      fetch_from(whole(*rental.source.store), rental, read_size(dataset), assumptions);
  const auto samples = static_cast<double>(dataset.samples);
  const double staging_per_s =
      std::min(source.samples_per_s, assumptions.staging_readers / source.wait_s);
  return {samples / rental.nodes / source.samples_per_s, samples / rental.nodes / staging_per_s,
          samples * source.reads_per_sample};
}

Conversion conversion(const StorageTier& store, const DatasetSummary& files,
                      const Assumptions& assumptions) {
  static const Instance converter{.network_gbps = converter_gbps};
  const ColdFetch reading =
      fetch_from(whole(store), {.instance = &converter}, stored_size(files), assumptions);
  const auto samples = static_cast<double>(files.samples + files.validation_samples);
  const double each_per_s =
      std::min(reading.samples_per_s, assumptions.staging_readers / reading.wait_s);
  const double store_per_s = std::min(store.max_iops / reading.reads_per_sample,
                                      store.max_mib_s * mib / bytes_per_sample(files));
  // As many as the store can feed, while each has a quarter of an hour of work to be worth
  // starting.
  const double machines =
      std::max(1.0, std::floor(std::min(samples / each_per_s / 900, store_per_s / each_per_s)));
  return {machines, samples / each_per_s / machines, samples * reading.reads_per_sample};
}

Basis storage_basis(const Rental& rental) {
  if (streams(rental) && rental.source.distance != Distance::near) {
    return Basis::assumed;
  }
  const StorageTier& tier = *rental.storage.tier;
  const std::string_view link = tier.kind == StorageKind::block ? "block_mib_s"
                                : is_shared(tier)               ? "network_gbps"
                                                                : "local_nvme_gib";
  const auto& assumed = rental.instance->assumed;
  const bool link_assumed = std::ranges::find(assumed, link, &Assumption::field) != assumed.end();
  return link_assumed && tier.kind != StorageKind::ram ? Basis::assumed : tier.basis;
}

Spread storage_spread(Basis basis, const Assumptions& assumptions) {
  if (basis == Basis::measured) {
    return assumptions.measured_storage_spread;
  }
  return basis == Basis::assumed ? assumptions.assumed_storage_spread
                                 : assumptions.documented_storage_spread;
}

DataFormat format_of(const DatasetSummary& dataset) {
  return is_loose_files(dataset) ? DataFormat::files : DataFormat::records;
}

StorageTier probed_tier(const StorageProbe& probe, DataFormat format) {
  StorageTier tier{
      .name = "local", .kind = StorageKind::local, .bundled = true, .basis = Basis::measured};
  if (format == DataFormat::files && !probe.small_reads.empty()) {
    tier.max_mib_s = sustained_reads_per_s(probe) * std::max(probe.mean_read_bytes, 1.0) / mib;
    tier.latency_ms = std::min(probe.small_reads.front().latency_ms,
                               probe.unloaded_latency_ms.value_or(unlimited)) /
                      reads_per_sample({probe.mean_read_bytes}, DataFormat::files, tier.kind);
  } else {
    tier.max_mib_s = probe.sequential_mib_s.value_or(unlimited);
  }
  return tier;
}

} // namespace advisor
