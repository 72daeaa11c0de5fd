// Static keys only. Nothing here asks an instance's metadata service or runs a program.

#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/text.hpp"
#include "advisor/dataset/bucket.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace advisor {
namespace {

using Section = std::map<std::string, std::string>;

constexpr std::size_t max_file_bytes = 4U << 20U;

std::optional<Section> section_of(const char* variable, const char* name,
                                  const std::string& title) {
  const std::string home = environment("HOME");
  std::string path = environment(variable, fmt::format("~/.aws/{}", name));
  path = path.starts_with("~/") ? home + path.substr(1) : path;
  std::error_code ignored;
  return std::filesystem::exists(path, ignored)
             ? ini_section(read_text(path, max_file_bytes), title)
             : std::nullopt;
}

Section read_profile(bool needed) {
  const std::string name =
      environment("AWS_PROFILE", environment("AWS_DEFAULT_PROFILE", "default"));
  auto keys = section_of("AWS_SHARED_CREDENTIALS_FILE", "credentials", name);
  auto config = section_of("AWS_CONFIG_FILE", "config", "profile " + name);
  if (!config && name == "default") {
    config = section_of("AWS_CONFIG_FILE", "config", name);
  }
  if (needed && !keys && !config && name != "default") {
    throw InputError({"unknown-aws-profile", {{"name", name}}});
  }
  Section profile = keys.value_or(Section());
  profile.merge(config.value_or(Section()));
  return profile;
}

void check(const AwsSettings& settings) {
  if (settings.key_id.empty() != settings.secret.empty()) {
    throw InputError(Finding{"partial-aws-credentials"});
  }
  if (std::ranges::any_of(settings.key_id + settings.session_token,
                          [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw InputError(Finding{"odd-aws-credentials"});
  }
  if (!settings.endpoint.empty() && origin_of(settings.endpoint).empty()) {
    throw InputError(Finding{"bad-aws-endpoint"});
  }
}

} // namespace

std::optional<Section> ini_section(std::string_view text, std::string_view name) {
  std::optional<Section> section;
  bool inside = false;
  bool in_subsection = false;
  std::istringstream lines{std::string(text)};
  for (std::string raw; std::getline(lines, raw);) {
    const std::string_view line = trim(raw);
    const auto equals = line.find_first_of("=:");
    if (line.starts_with('[')) {
      inside = join(split(line.substr(1, line.find(']') - 1), ' '), " ") == name;
      in_subsection = false;
      section = inside && !section ? Section() : section;
    } else if (inside && section && equals != std::string_view::npos && !line.starts_with('#') &&
               !line.starts_with(';') && (!in_subsection || raw.starts_with(line))) {
      const std::string_view value = trim(line.substr(equals + 1));
      in_subsection = value.empty();
      (*section)[lower(trim(line.substr(0, equals)))] = value;
    }
  }
  return section;
}

AwsSettings read_aws_settings() {
  const auto variable = [](const char* name) { return std::string(trim(environment(name))); };
  AwsSettings settings{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                       variable("AWS_SESSION_TOKEN")};
  const bool keyless = settings.key_id.empty() && settings.secret.empty();
  Section profile = read_profile(keyless);
  if (keyless) {
    settings = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
                profile["aws_session_token"]};
  }
  settings.region = environment("AWS_REGION", environment("AWS_DEFAULT_REGION", profile["region"]));
  settings.endpoint =
      environment("AWS_ENDPOINT_URL_S3", environment("AWS_ENDPOINT_URL", profile["endpoint_url"]));
  settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);
  check(settings);
  return settings;
}

} // namespace advisor
