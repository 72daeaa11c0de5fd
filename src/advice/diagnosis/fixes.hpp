#pragma once

// What follows from the ratios that were seen. None of it needs the model or the job's rate.

#include "verdict.hpp"

namespace advisor {

inline constexpr double least_saving_share = 0.03;
inline constexpr std::size_t most_machines_shown = 3;

// How many times faster the job would run if its input never held it up.
Range headroom_of(const Verdict& verdict);

// Of running `speedup` times as fast at `price_ratio` times the hourly price.
Saving saving_at(Range speedup, double price_ratio = 1);

std::vector<Fix> free_fixes(const RunFacts& run, const Verdict& verdict, const Catalog& catalog,
                            const Calibration& calibration);

// The cloud's other machines with the same GPUs, for a watched job on a priced machine.
std::vector<Fix> other_hosts(const RunFacts& run, const Verdict& verdict, const Catalog& catalog,
                             const Calibration& calibration);

} // namespace advisor
