#pragma once

#include "advisor/catalog/source.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace advisor {

enum class DataFormat : std::uint8_t { files, records };
constexpr auto spellings(DataFormat /*tag*/) {
  return std::to_array<std::string_view>({"files", "records"});
}

enum class Placement : std::uint8_t { cpu, gpu_augment, gpu_decode, remote };
constexpr auto spellings(Placement /*tag*/) {
  return std::to_array<std::string_view>({"cpu", "gpu-augment", "gpu-decode", "remote"});
}
inline constexpr std::array placements = {Placement::cpu, Placement::gpu_augment,
                                          Placement::gpu_decode, Placement::remote};

inline bool is_on_gpu(Placement placement) {
  return placement == Placement::gpu_augment || placement == Placement::gpu_decode;
}

// CPU-only machines that preprocess for all nodes, rented in their region and market.
struct Helpers {
  const Instance* instance = nullptr;
  int count = 0;
  const Offer* offer = nullptr;
};

// The machines and the storage, and how the data gets from one to the other. It points into a
// catalog, which must outlive it.
struct Rental {
  const Cloud* cloud = nullptr; // null for a machine that is in no catalog
  const Instance* instance = nullptr;
  const Offer* offer = nullptr; // null where it has no price
  Market market = Market::on_demand;
  int nodes = 1;
  int workers = 0; // per node
  Volume storage;
  DataFormat data_format = DataFormat::files;
  Placement placement = Placement::cpu;
  Helpers helpers; // with remote placement
  DataSource source;
};

// As in a bound: it then has as many as it can use, at no cost.
inline bool has_open_helpers(const Rental& rental) {
  return rental.placement == Placement::remote && rental.helpers.count == 0;
}

// Whether every epoch reads the data where it lies, rather than from a copy.
inline bool streams(const Rental& rental) { return rental.storage.tier == rental.source.store; }

// Of a rental from a cloud.
inline const Terms& terms_of(const Rental& rental) {
  return terms_of(*rental.cloud, rental.market);
}

// The cloud's default region if that has a price in this market, else the cheapest that has.
// Null for an instance that is sold nowhere.
const Offer* usual_offer(const Cloud& cloud, const Instance& instance, Market market);

// What a job consumes, beyond the configuration itself. Totals are over all nodes.
struct Usage {
  double hours = 0;         // for which the machines are rented
  double dataset_gib = 0;   // in the object store, in both formats where it was converted
  double staging_reads = 0; // from the object store, into the storage tier
  double staged_gib = 0;
  double training_reads = 0; // from the storage tier, past the page cache
  double training_read_gib = 0;
  double conversion_hours = 0; // of all converters, before the machines are rented
  double conversion_reads = 0;
  double slow_hours = 0;      // of the job's slow end, which a prepaid booking must cover
  bool in_whole_units = true; // false in a bound, and for one hour of a job with no length
};

} // namespace advisor
