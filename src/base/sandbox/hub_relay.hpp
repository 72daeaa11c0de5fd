#pragma once

#include "client.hpp"
#include "setup.hpp"

#include <mutex>

namespace advisor::sandboxing {

// Passes a command's reads on to the user's hub, and nothing else. Several threads may use it.
class HubRelay {
public:
  HubRelay(const Setup& setup, std::string own_endpoint)
      : setup_(setup), own_endpoint_(std::move(own_endpoint)) {}

  // Throws an Error if the hub is out of reach.
  void serve(Client& client, const Request& request);

private:
  using Connection = std::unique_ptr<void, void (*)(void*)>;

  bool may_read_weights(const Request& request);
  void forward(Client& client, const Request& request, const std::string& body);
  Connection take_connection();

  const Setup& setup_;
  std::string own_endpoint_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
  std::map<std::string, std::int64_t> weight_bytes_; // read so far, by file
};

} // namespace advisor::sandboxing
