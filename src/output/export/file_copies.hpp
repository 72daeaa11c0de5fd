#pragma once

// A trainer's files are copied on the node, with the plan's settings. So the user's own are never
// changed, and no token in one gets into an export.

#include "settings.hpp"

#include <map>

namespace advisor {

using EntriesByFile = std::map<Dialect, Entries>;

// A shell word.
std::string copy_of(const SourceFile& file);

// What Accelerate's file needs for the plan's machines, and what points a file at another's copy.
void add_launcher_entries(const JobSource& source, const Candidate& row, EntriesByFile& entries);

// Shell lines that make the copies.
std::string copying_files(const JobSource& source, EntriesByFile entries);

} // namespace advisor
