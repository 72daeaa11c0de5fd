#pragma once

// What a job counts, and how a figure that was typed in another unit becomes one in the job's.

#include "advisor/base/units.hpp"
#include "advisor/workload/profile.hpp"

namespace advisor {

// In lower case, and with the usual spellings of tokens, images and samples made one.
std::string canonical_unit(std::string_view typed);

// Throws an InputError if nothing tells how many of the job's units one sample holds.
void check_unit(const Profile& profile);

// What `saved` counted keeps its meaning under the unit that `profile` now has.
void change_unit(Profile saved, Profile& profile);

// A rate without a unit is in the job's already. Steps can be counted where the samples in one are
// given. Throws an InputError that names `flag` if the unit cannot be converted.
double in_job_units(const TypedRate& rate, const Profile& profile, std::string_view flag,
                    std::optional<double> samples_per_step = std::nullopt);

} // namespace advisor
