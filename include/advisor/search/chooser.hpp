#pragma once

// Picks the recipe for each machine: the fastest that fits. Lowering and the roofline are slow
// beside all else, and hundreds of machines share a GPU and its links, so it keeps what it finds.

#include "advisor/search/recipes.hpp"

#include <memory>

namespace advisor {

struct Choice {
  const Training* training = nullptr;
  DeviceEstimate device;
};

// The job must outlive it, and it must outlive its choices. Several threads may ask at once.
class RecipeChooser {
public:
  RecipeChooser(const Job& job, const Recipe& own, Freedom freedom, int most_global_batch);
  RecipeChooser(const RecipeChooser&) = delete;
  RecipeChooser& operator=(const RecipeChooser&) = delete;
  RecipeChooser(RecipeChooser&&) = delete;
  RecipeChooser& operator=(RecipeChooser&&) = delete;
  ~RecipeChooser();

  [[nodiscard]] const Training& own() const { return own_; }
  [[nodiscard]] int least_batch() const; // of any choice

  // No choice on any machines with this GPU does better.
  GpuBound bound(const Gpu& gpu);

  // Also any slower one that asks less of the host's memory and disks. Where none fits, the one
  // that comes nearest. With `exhaustive`, no recipe is passed over for its bound.
  std::vector<Choice> choose(const Gpu& gpu, const Instance& instance, int nodes, bool exhaustive);

private:
  struct Option;
  struct Fit;
  struct Known;

  const std::vector<Passes>& passes_of_options(const Gpu& gpu);
  const std::vector<Fit>& fits_of_options(const Links& links);
  const Passes& own_passes(const Gpu& gpu, int micro);
  std::vector<std::size_t> fastest(const Gpu& gpu, const Machines& machines, bool exhaustive);

  const Job& job_;
  const GpuWork& work_;
  Training own_;
  int most_global_batch_;
  bool offloads_ = false;
  std::vector<Option> options_;
  std::unique_ptr<Known> known_;
};

} // namespace advisor
