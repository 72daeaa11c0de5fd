#pragma once

// The user's own machines: a private cluster, a cloud that does not ship, or a type that is new.

#include "advisor/base/csv.hpp"
#include "advisor/catalog/catalog.hpp"

namespace advisor {

inline const std::vector<std::string>& machine_list_columns() {
  static const std::vector<std::string> columns = {
      "cloud", "instance", "gpu", "gpus", "vcpus", "ram_gib", "on_demand_usd_h"};
  return columns;
}

// One row for each machine and region. What a row leaves out is assumed, and labelled. Returns
// warnings, and throws an InputError that names `file` and the line.
std::vector<std::string> add_machine_list(Catalog& catalog, const CsvTable& table,
                                          const std::string& file);

// A whole new cloud, with its own storage. Returns warnings, and throws an InputError that names
// `file`.
std::vector<std::string> add_cloud(Catalog& catalog, Cloud cloud, const std::string& file);

} // namespace advisor
