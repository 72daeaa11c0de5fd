#include "advisor/base/locations.hpp"

#include "advisor/base/error.hpp"

#include <cstdlib>
#include <system_error>
#include <utility>

namespace advisor {
namespace fs = std::filesystem;
namespace {

fs::path& added_prefix() {
  static fs::path prefix;
  return prefix;
}

} // namespace

std::string environment(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

fs::path user_data_directory() {
  // The XDG specification has a relative path ignored.
  if (const fs::path chosen = environment("XDG_DATA_HOME"); chosen.is_absolute()) {
    return chosen / "advisor";
  }
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".local/share/advisor";
}

bool add_install_prefix(fs::path prefix) {
  added_prefix() = std::move(prefix);
  return true;
}

std::optional<fs::path> installed_path(const fs::path& relative) {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& prefix : {beside, beside.parent_path(), added_prefix()}) {
    if (!prefix.empty() && fs::exists(prefix / relative, ignored)) {
      return prefix / relative;
    }
  }
  return std::nullopt;
}

fs::path data_directory() {
  if (std::string chosen = environment("ADVISOR_DATA_DIR"); !chosen.empty()) {
    return chosen;
  }
  if (const auto catalogs = installed_path("share/advisor/catalogs")) {
    return catalogs->parent_path();
  }
  throw Failure(Finding{"no-catalogs"});
}

} // namespace advisor
