#pragma once

#include "advisor/base/files.hpp"
#include "advisor/base/finding.hpp"
#include "requests.hpp"

namespace advisor::sandboxing {

// One connection from the command, which carries one request.
class Client {
public:
  explicit Client(Descriptor socket) : socket_(std::move(socket)) {}

  std::optional<Request> read_request();

  // Empty if it is larger than that, or has no length.
  std::optional<std::string> read_body(const Request& request, std::int64_t most_bytes);

  // What has come after the request's head; it waits if nothing has. Empty at the end.
  std::string read_some();
  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }

  [[nodiscard]] bool send(std::string_view bytes) const;
  void send_head(long status, const std::map<std::string, std::string>& headers) const;
  void send_reply(long status, const std::string& json,
                  std::map<std::string, std::string> headers = {}) const;

  // In the form in which huggingface_hub shows it to the user.
  void send_error(long status, const Finding& why) const;

  // Closing on unread bytes would reset the connection, and the client might lose our reply.
  void finish();

  [[nodiscard]] int socket() const { return socket_.get(); }

private:
  bool receive();

  Descriptor socket_;
  std::string unread_;
};

} // namespace advisor::sandboxing
