#include "advisor/base/files.hpp"
#include "advisor/base/hub.hpp"
#include "advisor/workload/shipped.hpp"
#include "routes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t max_model_config_bytes = 16U << 20U;

fs::path existing_file(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
    throw InputError(
        {"no-model-file", {{"path", path.string()}, {"routes", Finding{"model-routes"}}}, "model"});
  }
  return path;
}

ModelDescription from_config_text(std::string_view text, const std::string& origin,
                                  const ImportOptions& options) {
  const JsonView config = JsonView::parse_python(text, origin);
  if (config.find("peft_type") && !config.find("model_type")) {
    config.fail({"adapter-config", {{"base", config.text_or_empty("base_model_name_or_path")}}});
  }
  std::optional<ModelDescription> model = import_config(config, options);
  return model ? std::move(*model) : import_traced_config(text, config, options);
}

ModelDescription from_config_file(const fs::path& path, const ImportOptions& options) {
  return from_config_text(read_text(path, max_model_config_bytes), path.string(), options);
}

// An adapter has only the second, which is read for the name of its base model.
constexpr std::array model_config_names = {"config.json", "adapter_config.json"};

bool names_weights(std::string_view folded) {
  return std::ranges::any_of(std::array{".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf"},
                             [&](const char* end) { return folded.ends_with(end); });
}

// The text of a repository's config, and where it came from.
std::pair<std::string, std::string> hub_config(const std::string& name) {
  try {
    for (const char* file : model_config_names) {
      if (auto text = hub_file(name, file, max_model_config_bytes)) {
        return {std::move(*text), fmt::format("{}/{}", name, file)};
      }
    }
    throw InputError({"hub-lacks-config", {{"repo", name}}});
  } catch (const InputError& error) {
    const fs::path folder = fs::path(name).parent_path();
    const bool exists_there =
        error.finding().code == "hub-gated" || error.finding().code == "hub-not-granted";
    if (std::error_code ignored; !exists_there && fs::is_directory(folder, ignored)) {
      throw InputError(
          {"no-model-folder",
           {{"name", name}, {"folder", folder.string()}, {"routes", Finding{"model-routes"}}},
           "model"});
    }
    throw InputError({"model-not-on-hub", {{"name", name}, {"cause", error.finding()}}, "model"});
  }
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
    return from_config_file(existing_file(name), options);
  }
  std::error_code ignored;
  const bool is_path = name.find('/') != std::string::npos;
  for (const char* file : model_config_names) {
    if (fs::is_regular_file(fs::path(name) / file, ignored) &&
        (is_path || !fs::exists(options.profiles / "models" / (name + ".json"), ignored))) {
      return from_config_file(fs::path(name) / file, options);
    }
  }
  if (is_hub_name(name) && !names_weights(folded) && !fs::exists(name, ignored)) {
    const auto [text, origin] = hub_config(name);
    return from_config_text(text, origin, options);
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
  if (options.images.value_or(0) > 0 &&
      !(own && std::ranges::any_of(own->operators, &Operator::in_tower))) {
    throw InputError({"images-without-tower", {{"name", name}}, "images"});
  }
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
