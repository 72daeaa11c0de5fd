#include "advisor/search/request.hpp"
#include "advisor/base/names.hpp"
#include "advisor/catalog/custom_shape.hpp"
#include "advisor/catalog/lookup.hpp"

#include <algorithm>

namespace advisor {

bool allows(const std::vector<std::string>& filter, const std::string& name) {
  return filter.empty() || std::ranges::find(filter, name) != filter.end();
}

bool allows(const Filters& filters, Change change) {
  return std::ranges::count(filters.allowed, change) > 0;
}

bool allows(const Filters& filters, Placement placement) {
  return placement == Placement::cpu || std::ranges::any_of(filters.allowed, [&](Change change) {
           return name_of(change) == name_of(placement);
         });
}

bool allows(const Filters& filters, const ShapeRule& rule) {
  return allows(filters.gpus, rule.gpu) &&
         (filters.instances.empty() ||
          std::ranges::any_of(filters.instances, [&](const std::string& name) {
            return matches_pattern(name, series_of(rule));
          }));
}

Account account_of(const Filters& filters, const Cloud& cloud) {
  Account account{.has_unlisted = !filters.gpus.empty() || !filters.instances.empty()};
  std::ranges::copy_if(filters.quotas, std::back_inserter(account.limits),
                       [&](const QuotaLimit& limit) {
                         return limit.cloud == cloud.name && !filters.ignores_quotas;
                       });
  return account;
}

Constraint first_unmet(const Filters& filters, const Cloud& cloud, const Instance& instance) {
  if (!allows(filters.clouds, cloud.name)) {
    return Constraint::cloud;
  }
  if (!filters.instances.empty() &&
      std::ranges::none_of(filters.instances,
                           [&](const std::string& name) { return is_named_by(instance, name); })) {
    return Constraint::instance;
  }
  return allows(filters.gpus, instance.gpu) ? Constraint::none : Constraint::gpu;
}

} // namespace advisor
