#pragma once

// A repository of Hugging Face may hold several datasets, which it calls configs.

#include "listing.hpp"

namespace advisor {

// Throws an InputError if the one folder that was named holds several, as GLUE's does. A trainer
// loads one of them, and nothing here says which.
void refuse_several_configs(const Tree& training, const Roots& roots);

} // namespace advisor
