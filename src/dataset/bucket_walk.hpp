#pragma once

#include "listing.hpp"

namespace advisor {

// Null if no pattern names a bucket. Throws an InputError unless all name the same one.
std::shared_ptr<Bucket> open_bucket(const std::vector<std::string>& patterns, double time_limit_s);

// What `walk_tree` does for folders.
Listing walk_bucket(Bucket& bucket, const std::vector<std::string>& patterns, const Roots& roots,
                    const ScanLimits& limits);

// The Hold of a bucket.
void hold_objects(FileGroup& group, const ScanLimits& limits);

} // namespace advisor
