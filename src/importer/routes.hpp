#pragma once

#include "advisor/importer/importer.hpp"

namespace advisor {

ModelDescription import_onnx(const std::filesystem::path& path, const ImportOptions& options);
ModelDescription import_config(const std::filesystem::path& path, const ImportOptions& options);

// `source` is a Python file, or "timm".
ModelDescription import_traced(const std::string& source, const std::string& name,
                               const ImportOptions& options);

} // namespace advisor
