#pragma once

// Carries what a SkyPilot task writes to a bucket, since its machines may be deleted when it ends.

#include "deployment.hpp"

namespace advisor {

struct KeptResults {
  Json file_mounts; // null if nothing is copied
  std::string script;
};

// Throws an InputError if the user's bucket is not one that SkyPilot mounts.
KeptResults keeping_results(Deployment& job, const std::string& script, bool deletes_machines);

} // namespace advisor
