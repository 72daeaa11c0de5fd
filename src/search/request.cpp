#include "advisor/search/request.hpp"

#include <algorithm>

namespace advisor {

bool allows(const std::vector<std::string>& filter, const std::string& name) {
  return filter.empty() || std::ranges::find(filter, name) != filter.end();
}

Constraint first_unmet(const Filters& filters, const Cloud& cloud, const Instance& instance) {
  if (!allows(filters.clouds, cloud.name)) {
    return Constraint::cloud;
  }
  if (!allows(filters.instances, instance.name) &&
      !allows(filters.instances, instance.machine_type)) {
    return Constraint::instance;
  }
  return allows(filters.gpus, instance.gpu) ? Constraint::none : Constraint::gpu;
}

} // namespace advisor
