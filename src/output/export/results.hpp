#pragma once

// Carries what a job writes in its working folder to where it outlives the machines.

#include "deployment.hpp"
#include "places.hpp"

namespace advisor {

struct Keeping {
  Place place;             // nothing is kept unless it is somewhere
  std::string_view run;    // a shell word for this launch's folder, the same after an interruption
  std::string_view ending; // lines that follow the last copy, with $status and $copies set
};

// `script`, with the copying around it. On spot it also copies as it runs, and first brings back
// what an interrupted run had copied.
std::string keeping_results(const Deployment& job, const Keeping& keeping, std::string_view rank,
                            const std::string& script);

// A bucket's name must be new to the whole cloud. This one is the same at each export, so that
// buckets do not pile up, and differs by region, so that no copy pays to leave one.
std::string own_bucket_name(const Candidate& row);

} // namespace advisor
