#pragma once

// The hours that are paid for, which a market's terms can make more or fewer than those used.

#include "advisor/catalog/rental.hpp"

namespace advisor {

// Of one machine: the time that it is used, in the market's whole units.
double booked_hours(const Terms& terms, const Usage& usage);

// A machine that runs this long costs as much as this many hours at its list price. The discount
// starts anew each month, so this is the mean over the days on which the job could start.
double discounted_hours(const SustainedUse& shares, double hours);

// The same for a job that starts with the month, which is the least. Two machines then never cost
// less than one for as long as both.
double least_discounted_hours(const SustainedUse& shares, double hours);

// What sustained use leaves of the rental's list price.
double paid_share(const Rental& rental, double hours);

} // namespace advisor
