#pragma once

// Reports, diffs and exports are shown to others, and a path names its user and their machine.

#include <string>
#include <vector>

namespace advisor {

// `json` without the folders of those `paths` that start at the root, wherever it mentions them. A
// config.json keeps the folder that names its model.
std::string without_folders(std::string json, std::vector<std::string> paths);

} // namespace advisor
