#pragma once

// Zip archives are read as the folders that they hold.

#include "listing.hpp"

namespace advisor {

struct ZipContents {
  Listing listing; // a member's path is its archive's, a slash and its own
  std::vector<SampleRef> archives;
  double bytes = 0;
  std::shared_ptr<double> unpack_ms; // of a member, once some were held
  std::vector<Finding> warnings;
};

// From the archives' directories. Empty unless the tree is mostly such archives.
std::optional<ZipContents> list_zips(const Tree& tree, const ScanLimits& limits);

} // namespace advisor
