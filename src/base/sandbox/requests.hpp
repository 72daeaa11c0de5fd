#pragma once

// What a command asks of the gateway, and what it may be given. Nothing here touches a socket.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor::sandboxing {

struct Host {
  std::string name; // in lower case, and without an IPv6 address's brackets
  int port = 0;     // zero if none was given
};

// HOST, HOST:PORT, [IPV6]:PORT or *.DOMAIN.
std::optional<Host> parse_host(std::string_view text);
std::string host_text(const Host& host);
bool is_allowed(const Host& host, const std::vector<std::string>& allowed);

struct Request {
  std::string method;
  std::optional<Host> host; // if we are asked as a proxy
  std::string target;       // the path and the query; empty for CONNECT
  std::vector<std::pair<std::string, std::string>> headers;

  [[nodiscard]] std::string header(std::string_view lower_name) const;
};

// Of the lines before the first empty one.
std::optional<Request> parse_request(std::string_view head);

struct ByteRange {
  std::int64_t first = 0;
  std::int64_t size = 0;
};

// Only one range, with both its ends.
std::optional<ByteRange> parse_range(std::string_view header);

enum class HubAsk : std::uint8_t {
  reading,
  weights,  // a GET of a model's weights
  new_repo, // trainers do that before their first step
  writing
};
HubAsk kind_of(const Request& request);

} // namespace advisor::sandboxing
