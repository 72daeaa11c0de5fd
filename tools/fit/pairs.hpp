#pragma once

// Two published runs of one job, of which the first is given as a measurement to predict the other.

#include "roofline.hpp"

namespace advisor::fit {

struct Pair {
  const Run* anchor = nullptr;
  const Run* run = nullptr;
};

// Whether its error counts: it is of one data-centre GPU, from a source that times whole steps.
bool is_scored(const Run& run);

// Both pair the scored runs of one source. Of a batch sweep the nearest batch is the anchor, so
// that sweeps do not outnumber the rest.
std::vector<Pair> pairs_across_architectures(const std::vector<const Run*>& runs);
std::vector<Pair> pairs_across_batches(const std::vector<const Run*>& runs);

// As the program does it, not knowing the anchor's host.
double pair_error(Pair pair, const GpuCalibration& calibration);

// With the roofline's constants fixed.
void fit_own_error_share(const std::vector<const Run*>& runs, GpuCalibration& calibration);

} // namespace advisor::fit
