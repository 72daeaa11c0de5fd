#pragma once

#include "tree_walk.hpp"

namespace advisor {

// Null if no pattern names a bucket. Throws an InputError unless all name the same one.
std::shared_ptr<Bucket> open_bucket(const std::vector<std::string>& patterns, double time_limit_s);

// What `walk_tree` does for folders.
Tree walk_bucket(Bucket& bucket, const std::vector<std::string>& patterns,
                 const ScanLimits& limits);

// Downloads the start of the group's sample, so that probes time no network. Drops the rest.
void hold_sample(FileGroup& group, const ScanLimits& limits);

} // namespace advisor
