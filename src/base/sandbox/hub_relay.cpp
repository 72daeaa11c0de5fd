#include "hub_relay.hpp"

#include "../curl_library.hpp"
#include "../hub_settings.hpp"
#include "advisor/base/http.hpp"
#include "advisor/base/json.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace advisor::sandboxing {
namespace {

constexpr std::int64_t most_post_bytes = 4U << 20U;
constexpr std::int64_t most_weight_bytes = 32U << 20U; // of a file: room for the largest header
constexpr int most_hops = 8;
constexpr long hub_connect_s = 10;
constexpr long hub_stall_s = 120;

constexpr auto forwarded_headers =
    std::to_array<std::string_view>({"accept", "accept-encoding", "content-type", "if-none-match",
                                     "if-range", "range", "user-agent"});

// What the hub says of a file, beside the redirect to where it lies.
constexpr auto file_headers =
    std::to_array<const char*>({"x-repo-commit", "x-linked-etag", "x-linked-size"});

std::string path_of(const Request& request) {
  return request.target.substr(0, request.target.find('?'));
}

// One request to one server, whose reply streams to the client unless it is a redirect.
struct Hop {
  Client& client;
  std::function<void(Hop&)> send_head;
  std::optional<ByteRange> limit; // all that may pass, should the server ignore a range
  long status = 0;
  std::map<std::string, std::string> headers;
  bool begun = false;
  bool cut = false;
  std::int64_t received = 0;

  [[nodiscard]] bool redirects() const { return status / 100 == 3 && headers.contains("location"); }

  void begin() {
    if (std::exchange(begun, true)) {
      return;
    }
    cut = limit && status == 200;
    if (limit && cut) {
      const std::string length = headers["content-length"];
      limit->size = std::clamp<std::int64_t>(
          whole_number(length).value_or(INT64_MAX) - limit->first, 0, limit->size);
      status = limit->size > 0 ? 206 : 416;
      headers["content-length"] = std::to_string(limit->size);
      headers["content-range"] =
          fmt::format("bytes {}-{}/{}", limit->first, limit->first + limit->size - 1,
                      length.empty() ? "*" : length);
    }
    send_head(*this);
  }

  static std::size_t take_line(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    Hop& hop = *static_cast<Hop*>(context);
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
      const std::vector<std::string> words = split(line, ' ');
      hop.status = words.size() > 1 ? whole_number(words[1]).value_or(0) : 0;
      hop.headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      hop.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return size;
  }

  static std::size_t take_bytes(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    Hop& hop = *static_cast<Hop*>(context);
    if (hop.redirects()) {
      return size;
    }
    hop.begin();
    std::string_view bytes(data, size);
    const std::int64_t before = std::exchange(hop.received, hop.received + std::ssize(bytes));
    if (hop.cut && hop.limit) {
      const auto within = [&](std::int64_t offset) {
        return static_cast<std::size_t>(
            std::clamp<std::int64_t>(offset - before, 0, std::ssize(bytes)));
      };
      const std::int64_t end = hop.limit->first + hop.limit->size;
      bytes = bytes.substr(0, within(end)).substr(within(hop.limit->first));
      return hop.client.send(bytes) && hop.received < std::min(end, most_weight_bytes) ? size : 0;
    }
    return hop.client.send(bytes) ? size : 0;
  }
};

void perform_hop(CURL* handle, const std::string& url, const Request& request,
                 const std::string& body, const std::string& authorization, Hop& hop) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> lines(nullptr, curl().free_list);
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) {
      lines.reset(curl().append(lines.release(), fmt::format("{}: {}", name, value).c_str()));
    }
  };
  for (const std::string_view name : forwarded_headers) {
    add(name, request.header(name));
  }
  add("authorization", authorization);
  const auto set = [handle](CURLoption option, auto value) { curl().set(handle, option, value); };
  set_common_options(handle, url);
  set(CURLOPT_CONNECTTIMEOUT, hub_connect_s);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, hub_stall_s);
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (request.method == "POST") {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(body.size()));
    set(CURLOPT_POSTFIELDS, body.c_str());
  }
  set(CURLOPT_HTTPHEADER, lines.get());
  set(CURLOPT_HEADERFUNCTION, Hop::take_line);
  set(CURLOPT_HEADERDATA, &hop);
  set(CURLOPT_WRITEFUNCTION, Hop::take_bytes);
  set(CURLOPT_WRITEDATA, &hop);
  const CURLcode result = curl().perform(handle);
  curl().reset(handle);
  if (result != CURLE_OK && !hop.begun) {
    throw Unreachable(
        {"unreachable", {{"url", shown_url(url)}, {"cause", curl().describe(result)}}});
  }
}

// Answers as the hub would, so that a trainer goes on to its first step. Nothing is made.
void feign_new_repo(const Client& client, const std::string& body, const std::string& endpoint) {
  const JsonView asked = JsonView::parse(body, "request");
  const auto text = [&](std::string_view key, const char* fallback) {
    const auto value = asked.find(key);
    return value ? value->text() : fallback;
  };
  const std::string kind = text("type", "model");
  const std::string url = fmt::format("{}/{}{}/{}", endpoint, kind == "model" ? "" : kind + "s/",
                                      text("organization", "rehearsal"), text("name", "model"));
  client.send_reply(200, Json::object({{"url", url}}).dump());
}

} // namespace

void HubRelay::serve(Client& client, const Request& request) {
  const HubAsk kind = kind_of(request);
  const auto body = request.method == "POST" && kind != HubAsk::writing
                        ? client.read_body(request, most_post_bytes)
                        : "";
  if (kind == HubAsk::writing || kind == HubAsk::new_repo || !body) {
    const std::vector<std::string> asked = {request.method + " " + path_of(request)};
    setup_.notes.add(Note::upload, asked.front());
    kind == HubAsk::new_repo&& body
        ? feign_new_repo(client, *body, own_endpoint_)
        : client.send_error(403, {"sandbox-refused-uploads", {{"requests", asked}}});
  } else if (kind == HubAsk::weights && !may_read_weights(request)) {
    const std::string file = path_of(request).substr(1);
    setup_.notes.add(Note::weights, file);
    client.send_error(403, {"sandbox-refused-weights", {{"files", file}}});
  } else {
    forward(client, request, *body);
  }
}

// The sum is counted, or a download in pieces would pass.
bool HubRelay::may_read_weights(const Request& request) {
  const auto range = parse_range(request.header("range"));
  const std::scoped_lock lock(mutex_);
  std::int64_t& read_bytes = weight_bytes_[path_of(request)];
  if (!range || read_bytes + range->size > most_weight_bytes) {
    return false;
  }
  read_bytes += range->size;
  return true;
}

HubRelay::Connection HubRelay::take_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    return {curl().open(), curl().close};
  }
  Connection connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

// Redirects are followed here, since the command could not reach the hosts that they name.
void HubRelay::forward(Client& client, const Request& request, const std::string& body) {
  const std::string endpoint = hub_endpoint();
  std::string authorization = request.header("authorization");
  // Without a network of its own, the machine's other users could call us too.
  if (authorization.empty() && setup_.means.namespaces != Namespaces::none &&
      !hub_token().empty()) {
    authorization = "Bearer " + hub_token();
  }
  std::map<std::string, std::string> of_file;
  const auto send_head = [&](Hop& hop) {
    std::erase_if(hop.headers, [](const auto& header) {
      const std::string& name = header.first;
      return name == "connection" || name == "keep-alive" || name == "transfer-encoding" ||
             name == "location" || name == "set-cookie" || name.starts_with("x-xet-") ||
             (name == "link" && header.second.find("xet-") != std::string::npos);
    });
    if (hop.headers.contains("link")) { // to the next page
      hop.headers["link"] = replaced(hop.headers["link"], endpoint, own_endpoint_);
    }
    of_file.merge(hop.headers);
    client.send_head(hop.status, of_file);
  };
  Connection connection = take_connection();
  std::string url = endpoint + request.target;
  for (int hops = 1;; ++hops) {
    Hop hop{client, send_head};
    if (kind_of(request) == HubAsk::weights) {
      hop.limit = parse_range(request.header("range"));
    }
    const bool at_hub = origin_of(url) == origin_of(endpoint);
    perform_hop(connection.get(), url, request, body, at_hub ? authorization : "", hop);
    if (hop.redirects()) {
      for (const char* name : file_headers) {
        of_file.insert(hop.headers.extract(name));
      }
      url = redirect_target(url, hop.headers["location"]);
      const std::string next = origin_of(url);
      if (request.method == "HEAD" && of_file.contains("x-linked-size")) {
        // That is all that is wanted, and a signed address may be good for GET alone.
        hop.status = 200;
        hop.headers = {{"content-length", of_file["x-linked-size"]}, {"accept-ranges", "bytes"}};
      } else if (hops == most_hops || next.empty() ||
                 (origin_of(endpoint).starts_with("https:") && !next.starts_with("https:")) ||
                 (request.method == "POST" && next != origin_of(endpoint))) {
        throw Unreachable({"sandbox-bad-redirect", {{"url", shown_url(url)}}});
      } else {
        continue;
      }
    }
    hop.begin();
    break;
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(connection));
}

} // namespace advisor::sandboxing
