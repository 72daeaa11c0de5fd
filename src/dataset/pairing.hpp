#pragma once

// The files that go with images: masks, and the boxes of COCO and YOLO.

#include "listing.hpp"

namespace advisor {

// Leaves among the masks only what pairs up with images; the rest are images themselves. Sets the
// layout, and takes its label files out of the others.
void find_layout(Tree& tree);

} // namespace advisor
