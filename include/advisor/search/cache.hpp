#pragma once

#include "advisor/search/branch.hpp"
#include "advisor/search/request.hpp"

#include <map>
#include <memory>

namespace advisor {

// What the searches of one job have worked out, for the next. Their filters may differ only in the
// changes that they allow. The job must have its GPUs' work, and outlive this.
class SearchCache {
public:
  explicit SearchCache(const Job& job);
  SearchCache(const SearchCache&) = delete;
  SearchCache& operator=(const SearchCache&) = delete;
  SearchCache(SearchCache&&) = delete;
  SearchCache& operator=(SearchCache&&) = delete;
  ~SearchCache();

  const Training& training(const Recipe& recipe);

  // Several threads may ask at once for these two, of a training from above. Lowering and the
  // roofline are slow beside all else, and hundreds of machines share a GPU and a count of them.
  DeviceEstimate device(const Training& training, const Gpu& gpu, const Instance& instance,
                        int nodes);
  const std::vector<GpuBound>& bounds(const Training& training); // for each GPU of the catalog

  // By cloud, size of boot disk, and the batch of any helpers.
  std::map<std::tuple<const Cloud*, double, int>, Menu> menus;
  std::vector<double> least_usd_h; // of each instance type and shape rule, in the catalog's order

private:
  struct Estimates;

  const Job& job_;
  std::map<Recipe, Training> trainings_;
  std::unique_ptr<Estimates> estimates_;
};

} // namespace advisor
