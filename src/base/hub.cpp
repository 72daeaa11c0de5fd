#include "advisor/base/hub.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/http.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/text.hpp"
#include "hub_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace advisor {
namespace {

constexpr std::size_t longest_hub_word = 96;
constexpr int max_hub_redirects = 5;
constexpr double usual_hub_timeout_s = 10;

bool is_hub_word(std::string_view word) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !word.empty() && word.size() <= longest_hub_word && plain(word.front()) &&
         plain(word.back()) && word.find("--") == std::string_view::npos &&
         word.find("..") == std::string_view::npos &&
         std::ranges::all_of(word, [&](char c) { return plain(c) || c == '-' || c == '.'; });
}

bool means_yes(std::string_view value) {
  const std::string word = lower(value);
  return word == "1" || word == "on" || word == "yes" || word == "true";
}

// With a leading ~ and any $NAME or ${NAME} filled in, since .env files and containers leave them.
std::filesystem::path expanded_path(std::string path) {
  if (path == "~" || path.starts_with("~/")) {
    path.replace(0, 1, environment("HOME"));
  }
  for (auto at = path.find('$'); at != std::string::npos; at = path.find('$', at)) {
    const bool braced = path.compare(at, 2, "${") == 0;
    const std::size_t from = at + (braced ? 2 : 1);
    std::size_t to = from;
    while (to < path.size() &&
           (std::isalnum(static_cast<unsigned char>(path[to])) != 0 || path[to] == '_')) {
      ++to;
    }
    const std::string value = environment(path.substr(from, to - from).c_str());
    if (!value.empty()) {
      path.replace(at, to - at + (braced ? 1 : 0), value);
    }
    at += std::max<std::size_t>(value.size(), 1);
  }
  return path;
}

std::string hub_home() {
  return environment("HF_HOME", environment("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
}

std::filesystem::path hub_cache() {
  return expanded_path(
      environment("HF_HUB_CACHE", environment("HUGGINGFACE_HUB_CACHE", hub_home() + "/hub")));
}

// Follows redirects itself, since large files lie on other hosts, which must not see the token.
HttpReply ask_hub(std::string url, const std::string& token, std::size_t max_bytes) {
  const double timeout_s = std::clamp(
      decimal_number(environment("HF_HUB_DOWNLOAD_TIMEOUT")).value_or(usual_hub_timeout_s), 1.0,
      3600.0);
  // As in huggingface_hub, the timeout is for a silence, and not for the whole of a slow transfer.
  HttpClient client(30 * timeout_s);
  const std::string hub = origin_of(url);
  for (int redirects = 0;; ++redirects) {
    HttpRequest request{.url = url,
                        .max_bytes = max_bytes,
                        .stall_s = static_cast<long>(timeout_s),
                        .as_stored = true};
    if (!token.empty() && origin_of(url) == hub) {
      request.headers.push_back("Authorization: Bearer " + token);
    }
    HttpReply reply = client.get(request);
    if (reply.status / 100 != 3 || !reply.headers.contains("location") ||
        redirects == max_hub_redirects) {
      return reply;
    }
    url = redirect_target(url, reply.headers["location"]);
    if (hub.starts_with("https:") && !origin_of(url).starts_with("https:")) {
      return reply;
    }
  }
}

std::optional<std::string> downloaded_hub_file(const std::string& repo, const std::string& file,
                                               std::size_t max_bytes) {
  const std::string endpoint = hub_endpoint();
  const std::string token = hub_token();
  HttpReply reply;
  try {
    reply = ask_hub(fmt::format("{}/{}/resolve/main/{}", endpoint, repo, url_encoded(file, "/")),
                    token, max_bytes);
  } catch (const Unreachable& error) {
    throw InputError(
        {"hub-unreachable", {{"repo", repo}, {"file", file}, {"cause", error.finding()}}});
  }
  if (reply.status == 200) {
    return std::move(reply.body);
  }
  const std::string code = reply.headers["x-error-code"];
  const std::string page = fmt::format("{}/{}", shown_url(endpoint), repo);
  if (code == "GatedRepo") {
    throw InputError(token.empty() ? Finding{"hub-gated", {{"repo", repo}, {"page", page}}}
                                   : Finding{"hub-not-granted", {{"repo", repo}, {"page", page}}});
  }
  // A mirror may send no code.
  if (code == "EntryNotFound" || (reply.status == 404 && code.empty())) {
    return std::nullopt;
  }
  // To one who may not see it, the hub does not say whether a repository exists.
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    throw InputError({"hub-absent", {{"repo", repo}, {"hub", shown_url(endpoint)}}});
  }
  throw InputError(
      {"hub-failed", {{"page", page}, {"file", file}, {"status", std::to_string(reply.status)}}});
}

} // namespace

std::string hub_token() {
  if (means_yes(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
    return "";
  }
  std::string token = environment("HF_TOKEN", environment("HUGGING_FACE_HUB_TOKEN"));
  if (trim(token).empty()) {
    token = read_small_file(expanded_path(environment("HF_TOKEN_PATH", hub_home() + "/token")))
                .value_or("");
  }
  std::erase_if(token, [](unsigned char c) { return std::isgraph(c) == 0; });
  return token;
}

std::string hub_endpoint() {
  std::string endpoint = environment("HF_ENDPOINT", "https://huggingface.co");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  if (origin_of(endpoint).empty()) {
    throw InputError({"bad-hub-endpoint", {{"endpoint", shown_url(endpoint)}}});
  }
  return endpoint;
}

std::string redirect_target(const std::string& from, const std::string& location) {
  const std::size_t host = from.find("://") + 3;
  if (location.starts_with("//")) {
    return from.substr(0, host - 2) + location;
  }
  if (location.starts_with('/')) {
    return from.substr(0, from.find('/', host)) + location;
  }
  return origin_of(location).empty()
             ? from.substr(0, from.rfind('/', from.find('?')) + 1) + location
             : location;
}

bool is_hub_name(std::string_view name) {
  const auto slash = name.find('/');
  return slash != std::string_view::npos && is_hub_word(name.substr(0, slash)) &&
         is_hub_word(name.substr(slash + 1)) && !name.ends_with(".git");
}

std::optional<std::string> hub_file(const std::string& repo, const std::string& file,
                                    std::size_t max_bytes) {
  if (!is_hub_name(repo)) {
    throw InputError({"not-a-hub-name", {{"repo", repo}}});
  }
  const std::filesystem::path folder = hub_cache() / ("models--" + replaced(repo, "/", "--"));
  if (const std::string commit(trim(read_small_file(folder / "refs/main").value_or("")));
      is_hub_word(commit)) {
    std::error_code ignored;
    if (const auto path = folder / "snapshots" / commit / file;
        std::filesystem::is_regular_file(path, ignored)) {
      return read_file(path, max_bytes);
    }
    if (std::filesystem::exists(folder / ".no_exist" / commit / file, ignored)) {
      return std::nullopt;
    }
  }
  if (means_yes(environment("HF_HUB_OFFLINE", environment("TRANSFORMERS_OFFLINE")))) {
    throw InputError(
        {"hub-offline", {{"repo", repo}, {"file", file}, {"cache", hub_cache().string()}}});
  }
  return downloaded_hub_file(repo, file, max_bytes);
}

} // namespace advisor
