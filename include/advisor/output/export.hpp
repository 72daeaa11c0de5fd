#pragma once

// A plan's recommendation, as the input of something that provisions machines.

#include "advisor/output/saved_plan.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// Empty where not given. A target ignores those that it has no use for.
struct ExportOptions {
  std::string name;
  std::string cluster;
  std::string role;
  std::string image;
  std::string command;
  std::vector<std::string> subnets;
  std::string launch_template;
  bool probe = false;   // a short profiling run on each top candidate, in place of the job
  bool helpers = false; // their group, for a target whose document holds only one
  std::string zone;
  bool internal_ips = false; // SkyPilot is set to use them, and so attaches every EFA interface
  // Each is a bucket's URL, a folder that the machines have, or "none".
  std::string results;
  std::string data;
  std::string code;
  std::string setup;                // a command that installs what the job needs
  std::vector<std::string> secrets; // names of variables
  std::string partition;
  std::string service_account;
};

struct Exported {
  std::string text;
  std::vector<std::string> notes; // what was rounded, and what is left to the user
};

std::vector<std::string> export_targets();

// SkyPilot where it can rent the plan's machines, and else the script for those that the user
// rents.
std::string usual_export_target(const Plan& plan, const Catalog& catalog,
                                const Calibration& calibration);

// The catalog prices what must be rounded up. Throws an Unmet if the plan has no recommendation or
// the export would miss its target, and an InputError if the target cannot take the plan.
Exported export_plan(const SavedPlan& saved, std::string_view target, const ExportOptions& options,
                     const Catalog& catalog, const Calibration& calibration);

} // namespace advisor
