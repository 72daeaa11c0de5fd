#include "advisor/base/http.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/text.hpp"
#include "advisor/base/units.hpp"
#include "curl_library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <mutex>
#include <thread>

namespace advisor {
namespace {

constexpr int max_tries = 4;
constexpr double first_pause_s = 0.25;
constexpr double longest_pause_s = 120;
constexpr double connect_timeout_s = 15;
constexpr long max_redirects = 5;
constexpr std::size_t max_headers = 200;
constexpr std::size_t error_page_bytes = 64U << 10U;
constexpr unsigned first_to_sign_headers = 0x075600; // libcurl 7.86

using Handle = std::unique_ptr<CURL, void (*)(CURL*)>;

struct Attempt {
  HttpReply reply;
  std::size_t max_bytes = 0;
  bool too_large = false;
  CURLcode result = CURLE_OK;
  std::string problem;
  double retry_after_s = 0;
};

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Attempt& attempt = *static_cast<Attempt*>(context);
  attempt.too_large = attempt.reply.body.size() + size > attempt.max_bytes;
  if (attempt.too_large) {
    return 0;
  }
  attempt.reply.body.append(data, size);
  return size;
}

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& headers = static_cast<Attempt*>(context)->reply.headers;
  const std::string_view line(data, size);
  if (const auto colon = line.find(':');
      colon != std::string_view::npos && headers.size() < max_headers) {
    headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

void sign(CURL* handle, const S3Signer& signer) {
  if (const auto* version = curl().version(CURLVERSION_FIRST);
      version->version_num < first_to_sign_headers) {
    throw Failure({"old-libcurl", {{"version", version->version}}});
  }
  curl().set(handle, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer.region).c_str());
  curl().set(handle, CURLOPT_USERNAME, signer.key_id.c_str());
  curl().set(handle, CURLOPT_PASSWORD, signer.secret.c_str());
}

void configure(CURL* handle, const HttpRequest& request, double timeout_s) {
  const auto set = [handle](CURLoption option, auto value) { curl().set(handle, option, value); };
  const auto ms = [](double seconds) {
    return static_cast<long>(std::clamp(seconds * 1e3, 1.0, 1e9));
  };
  set_common_options(handle, request.url);
  set(CURLOPT_TIMEOUT_MS, ms(timeout_s));
  set(CURLOPT_CONNECTTIMEOUT_MS, ms(std::min(timeout_s, connect_timeout_s)));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request.stall_s);
  if (!request.as_stored) {
    set(CURLOPT_ACCEPT_ENCODING, "");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, max_redirects);
    // Never from TLS to plain text. The option that takes names needs libcurl 7.85.
    constexpr auto redirect_protocols = static_cast<CURLoption>(CURLOPTTYPE_LONG + 182);
    const bool plain = lower(request.url).starts_with("http:");
    set(redirect_protocols, static_cast<long>(CURLPROTO_HTTPS | (plain ? CURLPROTO_HTTP : 0)));
  }
  if (request.signer) {
    sign(handle, *request.signer);
  }
}

Attempt try_once(CURL* handle, const HttpRequest& request, double timeout_s) {
  Attempt attempt{.max_bytes = std::max(request.max_bytes, error_page_bytes)};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl().free_list);
  for (const std::string& header : request.headers) {
    headers.reset(curl().append(headers.release(), header.c_str()));
  }
  std::array<char, CURL_ERROR_SIZE> message{};
  configure(handle, request, timeout_s);
  curl().set(handle, CURLOPT_HTTPHEADER, headers.get());
  curl().set(handle, CURLOPT_ERRORBUFFER, message.data());
  curl().set(handle, CURLOPT_WRITEFUNCTION, take_body);
  curl().set(handle, CURLOPT_WRITEDATA, &attempt);
  curl().set(handle, CURLOPT_HEADERFUNCTION, take_header);
  curl().set(handle, CURLOPT_HEADERDATA, &attempt);
  attempt.result = curl().perform(handle);
  attempt.problem = message[0] != '\0' ? message.data() : curl().describe(attempt.result);
  curl_off_t retry_after_s = 0;
  curl().info(handle, CURLINFO_RESPONSE_CODE, &attempt.reply.status);
  curl().info(handle, CURLINFO_RETRY_AFTER, &retry_after_s);
  attempt.retry_after_s = static_cast<double>(retry_after_s);
  for (const auto& [name, value] : attempt.reply.headers) {
    if (name.starts_with("x-ms-ratelimit-") &&
        name.ends_with("-retry-after")) { // Azure sends no other
      attempt.retry_after_s = std::max(attempt.retry_after_s, decimal_number(value).value_or(0));
    }
  }
  curl().reset(handle); // it must not keep pointers to this frame
  return attempt;
}

bool may_pass(const Attempt& attempt) {
  constexpr std::array broken = {
      CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING,
      CURLE_SEND_ERROR,      CURLE_RECV_ERROR,         CURLE_HTTP2,        CURLE_HTTP2_STREAM};
  constexpr std::array busy = {408L, 429L, 500L, 502L, 503L, 504L};
  return attempt.result == CURLE_OK ? std::ranges::count(busy, attempt.reply.status) > 0
                                    : std::ranges::count(broken, attempt.result) > 0;
}

} // namespace

struct HttpClient::Pool {
  double timeout_s = 0;
  double deadline = 0;
  std::mutex mutex;
  std::vector<Handle> idle;
  double quiet_until = 0; // a server's limit is on all of our requests together
  std::int64_t served = 0;

  // Returns how many requests had been served by then.
  std::int64_t wait_until(double time, const std::string& url) {
    std::unique_lock lock(mutex);
    while (true) {
      const double until = std::max({time, quiet_until, wall_seconds()});
      if (until >= deadline) {
        throw OutOfTime({"reading-timed-out", {{"url", shown_url(url)}}});
      }
      if (until <= wall_seconds()) {
        return served;
      }
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::duration<double>(until - wall_seconds()));
      lock.lock();
    }
  }

  Attempt with_retries(CURL* handle, const HttpRequest& request) {
    std::int64_t served_before = wait_until(0, request.url);
    for (int failures = 1;; ++failures) {
      Attempt attempt =
          try_once(handle, request, std::min(timeout_s, deadline - wall_seconds() + 0.01));
      if (attempt.retry_after_s > longest_pause_s && may_pass(attempt)) {
        throw Unreachable({"server-busy",
                           {{"url", shown_url(request.url)},
                            {"wait", attempt.retry_after_s / seconds_per_hour}}});
      }
      std::unique_lock lock(mutex);
      if (!may_pass(attempt)) {
        ++served;
        return attempt;
      }
      // A server that serves our other requests in between is rationing, and not broken.
      failures = attempt.retry_after_s > 0 && served > served_before ? 1 : failures;
      served_before = served;
      if (failures == max_tries && wall_seconds() < deadline) {
        return attempt;
      }
      quiet_until = std::max(quiet_until, wall_seconds() + attempt.retry_after_s);
      lock.unlock();
      wait_until(wall_seconds() + std::ldexp(first_pause_s, failures - 1), request.url);
    }
  }
};

HttpClient::HttpClient(double timeout_s, double time_limit_s) : pool_(std::make_unique<Pool>()) {
  pool_->timeout_s = timeout_s;
  pool_->deadline = wall_seconds() + time_limit_s;
}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::get(const HttpRequest& request) {
  if (origin_of(request.url).empty()) {
    throw Failure({"not-http", {{"url", shown_url(request.url)}}});
  }
  std::unique_lock lock(pool_->mutex);
  if (pool_->idle.empty()) {
    pool_->idle.emplace_back(curl().open(), curl().close);
  }
  Handle handle = std::move(pool_->idle.back());
  pool_->idle.pop_back();
  lock.unlock();
  Attempt attempt = pool_->with_retries(handle.get(), request);
  lock.lock();
  pool_->idle.push_back(std::move(handle));
  if (attempt.too_large) {
    throw Failure(
        {"reply-too-large", {{"url", shown_url(request.url)}, {"max_bytes", attempt.max_bytes}}});
  }
  if (attempt.result != CURLE_OK) {
    throw Unreachable(
        {"unreachable", {{"url", shown_url(request.url)}, {"cause", attempt.problem}}});
  }
  return std::move(attempt.reply);
}

std::string url_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~' ||
                       kept.find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string origin_of(const std::string& url) {
  // By libcurl's own parser, so that the host that is checked is the one that is called.
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl().open_url(), curl().close_url);
  if (curl().set_url(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    return "";
  }
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl().get_url(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owned(text, curl().free);
    return lower(text != nullptr ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  return scheme == "http" || scheme == "https"
             ? fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT))
             : "";
}

std::string shown_url(std::string_view url) {
  std::string shown(url.substr(0, url.find('?')));
  const auto scheme = shown.find("://");
  const auto host = scheme == std::string::npos ? 0 : scheme + 3;
  if (const auto at = shown.rfind('@', shown.find('/', host));
      at != std::string::npos && at >= host) {
    shown.erase(host, at + 1 - host);
  }
  return shown;
}

} // namespace advisor
