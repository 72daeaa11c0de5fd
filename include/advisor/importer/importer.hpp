#pragma once

// From what `--model` names to a description. A fault in it throws an InputError.

#include "advisor/workload/model.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace advisor {

struct ImportOptions {
  std::filesystem::path profiles; // the folder of what ships
  std::optional<int> input_size;  // unset takes the model's own
  std::string python = "python3";
  double time_limit_s = 300; // for Python to import its libraries and trace
  std::optional<int> images; // in a sample of a vision-language model; with none, its tower is idle
  int usual_images = 1;      // where that is unset, with a note that says so
};

inline constexpr int max_images = 1024;

// A shipped name, a Hugging Face ORG/NAME, config.json or its folder, FILE.onnx, timm:NAME or
// FILE.py:FUNC.
ModelDescription import_model(const std::string& name, const ImportOptions& options);

} // namespace advisor
