#include "environment.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"
#include "requests.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace advisor::sandboxing {
namespace {

// Offline rather than disabled, where transformers refuses to report to a disabled tracker.
constexpr auto tracker_settings = std::to_array<std::pair<const char*, const char*>>({
    {"WANDB_MODE", "disabled"},
    {"WANDB_ERROR_REPORTING", "false"},
    {"COMET_MODE", "offline"},
    {"COMET_START_ONLINE", "0"},
    {"CLEARML_OFFLINE_MODE", "1"},
    {"NEPTUNE_MODE", "offline"},
    {"SWANLAB_MODE", "disabled"},
    {"DVC_STUDIO_OFFLINE", "true"},
    {"MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0"},
    {"MLFLOW_DISABLE_TELEMETRY", "true"},
    {"HF_HUB_DISABLE_TELEMETRY", "1"},
    {"HF_HUB_DISABLE_UPDATE_CHECK", "1"},
    {"NO_ALBUMENTATIONS_UPDATE", "1"},
    {"RAY_USAGE_STATS_ENABLED", "0"},
    {"OTEL_SDK_DISABLED", "true"},
    {"DO_NOT_TRACK", "1"},
});

// Without these, each keeps its records in files.
constexpr auto tracker_addresses =
    std::to_array({"MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID",
                   "MLFLOW_EXPERIMENT_ID", "WANDB_SERVICE", "TRACKIO_SPACE_ID", "SENTRY_DSN"});

std::string own_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

} // namespace

void turn_off_trackers() {
  for (const auto& [name, value] : tracker_settings) {
    ::setenv(name, value, 1);
  }
  for (const char* name : tracker_addresses) {
    ::unsetenv(name);
  }
}

void point_at_gateway(const SandboxOptions& options, int port) {
  const std::string gateway = fmt::format("http://127.0.0.1:{}", port);
  for (const char* name :
       {"HF_ENDPOINT", "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    ::setenv(name, gateway.c_str(), 1);
  }
  ::unsetenv("all_proxy");
  ::unsetenv("ALL_PROXY");
  // The host's loopback, if the user lets it be reached, lies beyond the proxy like any other host.
  std::vector<std::string> direct = {"localhost", "127.0.0.1", "::1", own_host_name()};
  for (const std::string& host : options.hosts) {
    std::erase(direct, parse_host(host).value_or(Host{}).name);
  }
  ::setenv("no_proxy", join(direct, ",").c_str(), 1);
  ::setenv("NO_PROXY", join(direct, ",").c_str(), 1);
  ::setenv("HF_HUB_DISABLE_XET", "1", 1);
  ::setenv("HF_HUB_ENABLE_HF_TRANSFER", "0", 1);
  ::setenv("YOLO_OFFLINE", "true", 1);
}

std::string hosts_with_own_name() {
  const std::string own = own_host_name();
  std::string table = fmt::format("127.0.0.1\tlocalhost\n127.0.0.1\t{}\n", own);
  for (const std::string& line : split(read_small_file("/etc/hosts").value_or(""), '\n')) {
    const std::vector<std::string> words = split(replaced(line, "\t", " "), ' ');
    const bool names_us = std::ranges::count(words, own) > 0 && !line.starts_with('#');
    table += (names_us ? "127.0.0.1" + line.substr(words.front().size()) : line) + '\n';
  }
  return table;
}

} // namespace advisor::sandboxing
