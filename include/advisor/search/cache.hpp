#pragma once

#include "advisor/search/branch.hpp"
#include "advisor/search/chooser.hpp"

#include <map>

namespace advisor {

// What the searches of one job have worked out, for the next. Their filters may differ only in the
// changes and markets that they allow. The job must have its GPUs' work, and outlive this.
struct SearchCache {
  std::map<std::pair<Recipe, Freedom>, RecipeChooser> choosers;
  // By cloud, size of boot disk, and the batch of any helpers.
  std::map<std::tuple<const Cloud*, double, int>, Menu> menus;
  // Of each instance type and shape rule, in the catalog's order.
  std::map<std::vector<Market>, std::vector<double>> least_usd_h;
};

} // namespace advisor
