#include "curl_library.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace advisor {
namespace {

CurlLibrary load() {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW);
  const auto bind = [library](auto& function, const char* name) {
    bind_function(library, function, name, {"no-libcurl", {{"name", name}}});
  };
  CurlLibrary functions{};
  bind(functions.open, "curl_easy_init");
  bind(functions.close, "curl_easy_cleanup");
  bind(functions.reset, "curl_easy_reset");
  bind(functions.set, "curl_easy_setopt");
  bind(functions.perform, "curl_easy_perform");
  bind(functions.send, "curl_easy_send");
  bind(functions.receive, "curl_easy_recv");
  bind(functions.info, "curl_easy_getinfo");
  bind(functions.describe, "curl_easy_strerror");
  bind(functions.append, "curl_slist_append");
  bind(functions.free_list, "curl_slist_free_all");
  bind(functions.open_url, "curl_url");
  bind(functions.close_url, "curl_url_cleanup");
  bind(functions.set_url, "curl_url_set");
  bind(functions.get_url, "curl_url_get");
  bind(functions.free, "curl_free");
  bind(functions.version, "curl_version_info");
  decltype(&curl_global_init) start = nullptr;
  bind(start, "curl_global_init");
  start(CURL_GLOBAL_DEFAULT);
  return functions;
}

} // namespace

const CurlLibrary& curl() {
  static const CurlLibrary functions = load();
  return functions;
}

void set_common_options(CURL* handle, const std::string& url) {
  curl().set(handle, CURLOPT_URL, url.c_str());
  curl().set(handle, CURLOPT_USERAGENT, "advisor");
  curl().set(handle, CURLOPT_NOSIGNAL, 1L);
  curl().set(handle, CURLOPT_PATH_AS_IS, 1L); // an object's key may hold ".."
  // The curl program and Python's clients read these variables, and the library does not.
  if (const std::string bundle = environment(
          "CURL_CA_BUNDLE", environment("SSL_CERT_FILE", environment("REQUESTS_CA_BUNDLE")));
      !bundle.empty()) {
    curl().set(handle, CURLOPT_CAINFO, bundle.c_str());
  }
}

} // namespace advisor
