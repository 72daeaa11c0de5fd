#pragma once

#include "listing.hpp"

namespace advisor {

// Audio or video, by a file's first 16 bytes.
bool looks_like_media(ByteView head);

// Opens some of the tree's audio or video, and takes the rest to be like it. Of the two kinds, that
// of most files counts.
Dataset check_media_files(const Tree& tree, const ScanLimits& limits);

} // namespace advisor
