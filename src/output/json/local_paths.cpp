#include "local_paths.hpp"

#include "advisor/base/json.hpp"

#include <algorithm>
#include <filesystem>

namespace advisor {
namespace {

// The part of the path that is dropped, as it is typed.
std::string folder_above(const std::string& path) {
  std::filesystem::path kept = path.substr(0, path.find_last_not_of("/.") + 1);
  if (kept.filename() == "config.json") {
    kept = kept.parent_path();
  }
  return path.substr(0, kept.string().rfind('/') + 1);
}

std::string as_in_json(const std::string& text) {
  const std::string quoted = Json(text).dump();
  return quoted.substr(1, quoted.rfind('"') - 1);
}

} // namespace

std::string without_folders(std::string json, std::vector<std::string> paths) {
  std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
  for (const std::string& path : paths) {
    const std::string folder = as_in_json(folder_above(path));
    // A lone slash is in much that is no path.
    const std::string sought = folder.size() > 1 ? folder : as_in_json(path);
    std::string rest;
    std::size_t copied = 0;
    for (auto at = json.find(sought); at != std::string::npos;
         at = json.find(sought, at + sought.size())) {
      if (at > 0 && std::string_view("\"' (").find(json[at - 1]) != std::string_view::npos) {
        rest.append(json, copied, at - copied);
        copied = at + folder.size();
      }
    }
    json = rest.append(json, copied);
  }
  return json;
}

} // namespace advisor
