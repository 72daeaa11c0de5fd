#pragma once

#include "advisor/catalog/rental.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/dataset_summary.hpp"

namespace advisor {

// Requests that one sample costs on this kind of storage.
double reads_per_sample(SampleSize sample, DataFormat format, StorageKind kind);

// One node reading past the page cache.
struct ColdFetch {
  double samples_per_s = unlimited; // the volume's and the instance's sustained limits
  double wait_s = 0;                // of one reader, for one sample
  double reads_per_sample = 0;
};
ColdFetch cold_fetch(const Rental& rental, SampleSize sample, const Assumptions& assumptions);

// The share of reads that an LRU cache serves when every epoch is shuffled anew, and dealt out to
// this many nodes with a cache each.
double lru_hit_rate(double cache_gib, double data_gib, int nodes = 1);

// The same for Linux's page cache, which shields pages that were read twice from those read once.
double shuffled_hit_rate(double cache_gib, double data_gib, int nodes = 1);

// Of each node's cache once it is warm, `z` standard deviations from the middle.
double cache_hit_rate(double cache_gib, const DatasetSummary& dataset, int nodes, double z);

// How many epochs' worth of samples a node has yet to see, summed over the epochs. Each node gets
// a different share every epoch, so several nodes stay cold for longer than one.
double cold_epochs(double epochs, int nodes);

// Copying the dataset from the object store to where it is read. All zero where it stays there.
struct Staging {
  double seconds = 0;
  double reads = 0;
  double copied_gib = 0;
};
Staging staging(const Rental& rental, const DatasetSummary& dataset,
                const Assumptions& assumptions);

// One pass over the data where it lies, were nothing else in the way.
struct FastestPass {
  double streamed_s = 0;
  double staged_s = 0;
  double reads = 0;
};
FastestPass fastest_pass(const Rental& rental, const DatasetSummary& dataset,
                         const Assumptions& assumptions);

// Packing loose files into records, on converters beside the object store.
struct Conversion {
  double machines = 1;
  double seconds = 0;
  double reads = 0;
};
Conversion conversion(const StorageTier& store, const DatasetSummary& files,
                      const Assumptions& assumptions);

Basis storage_basis(const Rental& rental);
Spread storage_spread(Basis basis, const Assumptions& assumptions);

// The storage that was probed, as a tier.
StorageTier probed_tier(const StorageProbe& probe, DataFormat format);

DataFormat format_of(const DatasetSummary& dataset);

} // namespace advisor
