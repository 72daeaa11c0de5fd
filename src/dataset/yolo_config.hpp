#pragma once

// The data.yaml of Ultralytics.

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct YoloPaths {
  std::vector<std::string> training;
  std::vector<std::string> validation;
};

// Empty unless the path is that of a YAML file. Throws an InputError.
std::optional<YoloPaths> read_yolo_config(const std::string& path);

} // namespace advisor
