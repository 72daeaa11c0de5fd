#pragma once

#include "manifest_rows.hpp"

namespace advisor {

// Finds the files of these rows of `lists`, and checks them. Empty if none is there.
std::optional<Dataset> read_listed_files(const std::vector<SampleRef>& lists,
                                         const ManifestRows& rows, const ScanLimits& limits);

[[noreturn]] void refuse_listed(const SampleRef& list, const ManifestRows& rows);

} // namespace advisor
