#pragma once

// What the filters leave of a cloud, and of each of its machines.

#include "advisor/search/branch.hpp"
#include "advisor/search/request.hpp"

namespace advisor {

// The menu must have its cloud, files and helpers' batch.
void fill_menu(const Job& job, const Filters& filters, Menu& menu);

// Fills in the sales that the filters leave, or says which filter left none.
Constraint find_sales(const Job& job, const Filters& filters, const Menu& menu,
                      const Instance& instance, std::vector<Sale>& sales);

bool has_wanted_memory(const Catalog& catalog, const Filters& filters, const std::string& gpu_id);

// Of one machine in the menu's regions and the filters' markets; unlimited if it is sold in none.
// For a rule, that of its GPUs alone.
double least_usd_h(const Menu& menu, const Filters& filters, const Instance& instance);
double least_usd_h(const Menu& menu, const Filters& filters, const ShapeRule& rule);

} // namespace advisor
