#include "advisor/workload/shipped.hpp"
#include "routes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace fs = std::filesystem;
namespace {

fs::path existing_file(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
    throw InputError(
        {"no-model-file", {{"path", path.string()}, {"routes", Finding{"model-routes"}}}, "model"});
  }
  return path;
}

// Empty for a shipped name.
std::optional<ModelDescription> import_own(const std::string& name, const ImportOptions& options) {
  const std::string folded = lower(name);
  const auto colon = name.rfind(':');
  if (folded.starts_with("timm:")) {
    return import_traced("timm", name.substr(std::string_view("timm:").size()), options);
  }
  if (folded.ends_with(".py") || folded.ends_with(".py:")) {
    throw InputError({"no-model-function", {{"name", name}}, "model"});
  }
  if (colon != std::string::npos && folded.substr(0, colon).ends_with(".py")) {
    return import_traced(existing_file(name.substr(0, colon)), name.substr(colon + 1), options);
  }
  if (folded.ends_with(".onnx")) {
    return import_onnx(existing_file(name), options);
  }
  if (folded.ends_with(".json")) {
    return import_config(existing_file(name), options);
  }
  std::error_code ignored;
  const fs::path config = fs::path(name) / "config.json";
  const bool is_path = name.find('/') != std::string::npos;
  if (fs::is_regular_file(config, ignored) &&
      (is_path || !fs::exists(options.profiles / "models" / (name + ".json"), ignored))) {
    return import_config(config, options);
  }
  if (is_path || fs::is_regular_file(name, ignored)) {
    throw InputError(
        {"unreadable-model", {{"name", name}, {"routes", Finding{"model-routes"}}}, "model"});
  }
  return std::nullopt;
}

} // namespace

ModelDescription import_model(const std::string& name, const ImportOptions& options) {
  std::optional<ModelDescription> own = import_own(name, options);
  if (!own) {
    return shipped_model(options.profiles, name);
  }
  own->name = name;
  try {
    read_model(JsonView::parse(to_json(*own).dump(), name));
  } catch (const InputError& error) { // now, and not when its profile is opened
    throw InputError({"model-too-large", {{"cause", error.what()}}});
  }
  if (own->frozen_parameters > 0) {
    own->warnings.push_back({"frozen-parameters", {}, "model"});
  }
  return *own;
}

} // namespace advisor
