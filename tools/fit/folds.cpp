#include "folds.hpp"

#include "report.hpp"

#include <fmt/core.h>

#include <set>

namespace advisor::fit {

Folds::Folds(const std::filesystem::path& file) : is_saved_(true) {
  const JsonView json = JsonView::load(file);
  const std::vector<std::string> names = split(json["constants"].text(), ' ');
  for (const auto& [fold, text] : json["folds"].members()) {
    const std::vector<std::string> values = split(text.text(), ' ');
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (const auto value = decimal_number(values.at(i))) {
        values_[fold][names[i]] = *value;
      }
    }
  }
}

// Rounded in a fit too, so that it scores what a replay will.
void Folds::keep(const std::string& fold, const std::string& name, double& value) {
  if (is_saved_ && !values_[fold].contains(name)) {
    throw Failure(fmt::format("the fold '{}' has no {}. Run tools/refit.", fold, name));
  }
  value = values_[fold].try_emplace(name, rounded(value)).first->second;
}

Json Folds::to_json() const {
  std::set<std::string> names;
  for (const auto& [fold, values] : values_) {
    for (const auto& entry : values) {
      names.insert(entry.first);
    }
  }
  Json folds = Json::object();
  for (const auto& [fold, values] : values_) {
    std::vector<std::string> row;
    row.reserve(names.size());
    for (const std::string& name : names) { // one that lacks a GPU lacks its constants
      row.push_back(values.contains(name) ? fmt::format("{}", values.at(name)) : "-");
    }
    folds.set(fold, join(row, " "));
  }
  return Json::object({{"constants", join({names.begin(), names.end()}, " ")}, {"folds", folds}});
}

} // namespace advisor::fit
