#pragma once

// GET requests through libcurl, which verifies TLS and follows the usual proxy variables.

#include "advisor/base/error.hpp"

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// No try brought a whole reply.
class Unreachable : public Failure {
public:
  using Failure::Failure;
};

// The client's deadline came first.
class OutOfTime : public Failure {
public:
  using Failure::Failure;
};

struct S3Signer {
  std::string key_id;
  std::string secret;
  std::string region;
};

struct HttpRequest {
  std::string url;           // encoded; if it is signed, with its query in order
  std::size_t max_bytes = 0; // after decompression
  std::vector<std::string> headers;
  std::optional<S3Signer> signer;
  long stall_s = 0;       // after so long without a byte, it is tried again
  bool as_stored = false; // neither decompressed nor redirected
};

struct HttpReply {
  long status = 0;
  std::map<std::string, std::string> headers; // by name in lower case
  std::string body;
};

// Keeps connections open between requests. Several threads may use it at once.
class HttpClient {
public:
  // `timeout_s` is for one try, and `time_limit_s` for all that the client will do.
  explicit HttpClient(double timeout_s,
                      double time_limit_s = std::numeric_limits<double>::infinity());
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  HttpClient(HttpClient&&) = delete;
  HttpClient& operator=(HttpClient&&) = delete;
  ~HttpClient();

  // Tries again after a broken transfer or a busy server, and returns the last reply whatever its
  // status. Throws Unreachable, OutOfTime, or a Failure for a reply past its limit.
  HttpReply get(const HttpRequest& request);

private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

// Percent-encodes all but letters, digits, "-._~" and `kept`.
std::string url_encoded(std::string_view text, std::string_view kept = {});

// Its scheme, host and port, the port even where it is implied. Empty unless it is HTTP or HTTPS.
std::string origin_of(const std::string& url);

// For messages: without a password or a query.
std::string shown_url(std::string_view url);

} // namespace advisor
