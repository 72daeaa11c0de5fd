#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace advisor::fit {

using Row = std::map<std::string, std::string>;

// A comma-separated table with a header, as the published measurements are laid out.
std::vector<Row> read_table(const std::filesystem::path& path);

double number(const Row& row, const std::string& column);
int integer(const Row& row, const std::string& column);
bool mentions(const Row& row, const std::string& column, const std::string& text);

} // namespace advisor::fit
