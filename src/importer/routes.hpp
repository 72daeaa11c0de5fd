#pragma once

#include "advisor/importer/importer.hpp"

namespace advisor {

ModelDescription import_onnx(const std::filesystem::path& path, const ImportOptions& options);

// A Hugging Face config. Empty if no family here describes it.
std::optional<ModelDescription> import_config(const JsonView& config, const ImportOptions& options);

// What any such config says of how the weights are stored.
void read_weight_format(const JsonView& config, ModelDescription& model);

// `source` is a Python file, or "timm".
ModelDescription import_traced(const std::string& source, const std::string& name,
                               const ImportOptions& options);

// The model that the user's transformers builds from `text`, which `config` was parsed from.
ModelDescription import_traced_config(std::string_view text, const JsonView& config,
                                      const ImportOptions& options);

} // namespace advisor
