#pragma once

#include "listing.hpp"

namespace advisor {

struct Splits {
  Tree training;
  Tree validation;
  Tree test;
  std::vector<Finding> warnings;
};

// Images, audio and video are held out only beside a split for training that is named alike, so
// that the classes "test_tube" and "bullet_train" are both trained on. Beside such splits, what is
// in none is left out.
Splits split_up(Listing listing, const Roots& roots);

bool is_empty(const Tree& tree);

} // namespace advisor
