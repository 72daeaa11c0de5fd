#pragma once

#include "advisor/catalog/price_update.hpp"

namespace advisor {

// Why a feed's price is not to be believed at once; empty if it is.
std::string doubt_about(const Quote& quote, std::optional<double> before, const Instance& instance,
                        const Cloud& cloud, const Catalog& catalog);

} // namespace advisor
