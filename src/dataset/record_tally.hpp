#pragma once

// What the records of shards and the rows of tables hold.

#include "container.hpp"
#include "even_sample.hpp"

namespace advisor {

struct RecordTally {
  double samples = 0;
  double with_media = 0; // of those
  double parts = 0;
  double masks = 0; // of those
  double bytes = 0;
  double pixels = 0;
  double max_pixels = 0;

  void add(const RecordTally& other);
};

// A record with audio or video is that, and its images are only previews. One with no sound part is
// skipped.
void count_record(const std::string& name, std::uint64_t hash, const std::vector<RecordPart>& parts,
                  RecordTally& tally, EvenSample& sample, DatasetSummary& skips);

// For a dataset that has its count and its sample already. Audio and video are opened here.
void describe_records(const RecordTally& tally, const ScanLimits& limits, Dataset& dataset);

} // namespace advisor
