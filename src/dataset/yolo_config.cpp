#include "yolo_config.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "naming.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t max_config_bytes = 1U << 20U;

// `path` is often that of another machine, and Roboflow starts each entry with a "../" too many.
std::string yolo_entry(const std::filesystem::path& config, const std::string& root,
                       const std::string& entry) {
  const std::filesystem::path folder = config.parent_path();
  for (const std::filesystem::path& place :
       {folder / root / entry, std::filesystem::path(root) / entry, folder / entry,
        folder / entry.substr(entry.starts_with("../") ? 3 : 0)}) {
    if (std::error_code ignored; std::filesystem::exists(place, ignored)) {
      return place.lexically_normal().string();
    }
  }
  throw InputError({"yolo-path-missing", {{"config", config.string()}, {"entry", entry}}, "data"});
}

} // namespace

std::optional<YoloPaths> read_yolo_config(const std::string& path) try {
  if (std::error_code ignored; (extension_of(path) != "yaml" && extension_of(path) != "yml") ||
                               !std::filesystem::is_regular_file(path, ignored)) {
    return std::nullopt;
  }
  const YAML::Node config = YAML::Load(read_text(path, max_config_bytes));
  const auto paths_at = [&](const char* key) {
    const YAML::Node node = config[key];
    std::vector<std::string> paths = !node || node.IsNull() ? std::vector<std::string>()
                                     : node.IsSequence()    ? node.as<std::vector<std::string>>()
                                                            : std::vector{node.as<std::string>()};
    for (std::string& entry : paths) {
      entry = yolo_entry(
          path, config["path"] && config["path"].IsScalar() ? config["path"].Scalar() : "", entry);
    }
    return paths;
  };
  YoloPaths paths{paths_at("train"), paths_at("val")};
  const auto is_config = [](const std::string& entry) {
    return extension_of(entry).ends_with("ml");
  };
  if (paths.training.empty() || std::ranges::any_of(paths.training, is_config) ||
      std::ranges::any_of(paths.validation, is_config)) {
    throw InputError({"not-a-yolo-config", {{"config", path}, {"line", 0}}, "data"});
  }
  return paths;
} catch (const YAML::Exception& error) {
  throw InputError(
      {"not-a-yolo-config", {{"config", path}, {"line", error.mark.line + 1}}, "data"});
}

} // namespace advisor
