#pragma once

// Constants that were fitted without one group of runs, so that the group can be scored. A fit
// makes and saves them; a replay only reads them, and so takes seconds.

#include "advisor/base/json.hpp"
#include "advisor/perf/calibration.hpp"

#include <filesystem>
#include <map>

namespace advisor::fit {

class Folds {
public:
  Folds() = default;                                 // to be fitted
  explicit Folds(const std::filesystem::path& file); // as they were saved

  // `fit` moves the constants of `start`, unless they were saved.
  template <class Part, class Fit> Part get(const std::string& fold, Part start, const Fit& fit) {
    if (!is_saved_) {
      fit(start);
    }
    visit_constants(start,
                    [&](const std::string& name, double& value) { keep(fold, name, value); });
    return start;
  }

  [[nodiscard]] bool is_saved() const { return is_saved_; }
  [[nodiscard]] Json to_json() const;

private:
  void keep(const std::string& fold, const std::string& name, double& value);

  bool is_saved_ = false;
  std::map<std::string, std::map<std::string, double>> values_; // by fold and constant
};

} // namespace advisor::fit
