#include "client.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/json.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

namespace advisor::sandboxing {
namespace {

constexpr std::size_t most_head_bytes = 64U << 10U;
constexpr int linger_ms = 2000;

} // namespace

bool Client::receive() {
  std::array<char, 65536> chunk{};
  const ssize_t got = TEMP_FAILURE_RETRY(::read(socket_.get(), chunk.data(), chunk.size()));
  unread_.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return got > 0;
}

std::optional<Request> Client::read_request() {
  constexpr std::string_view end = "\r\n\r\n";
  while (unread_.find(end) == std::string::npos) {
    if (unread_.size() > most_head_bytes || !receive()) {
      return std::nullopt;
    }
  }
  const std::string head = unread_.substr(0, unread_.find(end));
  unread_.erase(0, head.size() + end.size());
  return parse_request(head);
}

std::optional<std::string> Client::read_body(const Request& request, std::int64_t most_bytes) {
  const std::int64_t size = whole_number(request.header("content-length")).value_or(-1);
  if (size < 0 || size > most_bytes) {
    return std::nullopt;
  }
  while (std::ssize(unread_) < size) {
    if (!receive()) {
      return std::nullopt;
    }
  }
  return unread_.substr(0, static_cast<std::size_t>(size));
}

std::string Client::read_some() {
  if (unread_.empty()) {
    receive();
  }
  return std::exchange(unread_, "");
}

bool Client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent <= 0) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

void Client::send_head(long status, const std::map<std::string, std::string>& headers) const {
  std::string head = fmt::format("HTTP/1.1 {} \r\nconnection: close\r\n", status);
  for (const auto& [name, value] : headers) {
    head += fmt::format("{}: {}\r\n", name, value);
  }
  std::ignore = send(head + "\r\n");
}

void Client::send_reply(long status, const std::string& json,
                        std::map<std::string, std::string> headers) const {
  headers["content-type"] = "application/json";
  headers["content-length"] = std::to_string(json.size());
  send_head(status, headers);
  std::ignore = send(json);
}

void Client::send_error(long status, const Finding& why) const {
  const std::string words = replaced(printable(in_words(why)), "\n", " ");
  send_reply(status, Json::object({{"error", words}}).dump(), {{"x-error-message", words}});
}

void Client::finish() {
  ::shutdown(socket_.get(), SHUT_WR);
  pollfd state{socket_.get(), POLLIN, 0};
  for (const TimeUp time_up = after_seconds(linger_ms / 1e3);
       !time_up() && ::poll(&state, 1, linger_ms) > 0 && receive();) {
    unread_.clear();
  }
}

} // namespace advisor::sandboxing
