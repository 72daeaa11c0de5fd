#include "gateway.hpp"

#include "../curl_library.hpp"
#include "advisor/base/error.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/text.hpp"
#include "hub_relay.hpp"
#include "system.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace advisor::sandboxing {
namespace {

constexpr long tunnel_connect_s = 15;

int port_of(const Descriptor& listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  must(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

// A connection to a host that the user allowed. libcurl makes it, through the user's own proxy.
class Tunnel {
public:
  Tunnel(const Host& host, bool secure) : handle_(curl().open(), curl().close) {
    const std::string url = "http://" + host_text(host);
    set_common_options(handle_.get(), url);
    if (secure) {
      const std::string proxy = environment(
          "https_proxy",
          environment("HTTPS_PROXY", environment("all_proxy", environment("ALL_PROXY"))));
      curl().set(handle_.get(), CURLOPT_PROXY, proxy.c_str());
    }
    curl().set(handle_.get(), CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl().set(handle_.get(), CURLOPT_CONNECT_ONLY, 1L);
    curl().set(handle_.get(), CURLOPT_CONNECTTIMEOUT, tunnel_connect_s);
    if (const CURLcode result = curl().perform(handle_.get()); result != CURLE_OK) {
      throw Failure(
          {"unreachable", {{"url", host_text(host)}, {"cause", curl().describe(result)}}});
    }
    curl().info(handle_.get(), CURLINFO_ACTIVESOCKET, &socket_);
  }

  // Both ways, until either side ends. `first` goes out before anything of the client's.
  void carry(Client& client, std::string first) {
    std::string outgoing = std::move(first);
    std::vector<char> incoming(256U << 10U);
    for (bool client_open = true;;) {
      std::size_t size = 0;
      const CURLcode got = curl().receive(handle_.get(), incoming.data(), incoming.size(), &size);
      if (got != CURLE_AGAIN && (size == 0 || !client.send({incoming.data(), size}))) {
        return;
      }
      if (!outgoing.empty()) {
        const CURLcode sent = curl().send(handle_.get(), outgoing.data(), outgoing.size(), &size);
        outgoing.erase(0, sent == CURLE_OK ? size : sent == CURLE_AGAIN ? 0 : outgoing.size());
      }
      const bool wants_more = client_open && outgoing.empty();
      std::array<pollfd, 2> ends = {
          {{socket_, static_cast<short>(outgoing.empty() ? POLLIN : POLLIN | POLLOUT), 0},
           {wants_more ? client.socket() : -1, POLLIN, 0}}};
      const bool at_once = got == CURLE_OK || (wants_more && client.has_unread());
      ::poll(ends.data(), ends.size(), at_once ? 0 : -1);
      if (wants_more && (client.has_unread() || ends[1].revents != 0)) {
        outgoing = client.read_some();
        client_open = !outgoing.empty();
        if (!client_open) {
          ::shutdown(socket_, SHUT_WR);
        }
      }
    }
  }

private:
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  curl_socket_t socket_ = -1;
};

// The server is told to close, or the client would send its next request here whatever the host.
std::string head_for_server(const Request& request) {
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  for (const auto& [name, value] : request.headers) {
    if (lower(name) != "connection" && !lower(name).starts_with("proxy-")) {
      head += fmt::format("{}: {}\r\n", name, value);
    }
  }
  return head + "Connection: close\r\n\r\n";
}

void serve_as_proxy(const Setup& setup, Client& client, const Request& request, const Host& host) {
  if (!is_allowed(host, setup.options.hosts)) {
    const std::string name = host.port == 80 || host.port == 443 ? host.name : host_text(host);
    setup.notes.add(Note::host, name);
    client.send_error(403, {"sandbox-refused-hosts", {{"hosts", name}, {"first", name}}});
    return;
  }
  const bool connects = request.method == "CONNECT";
  Tunnel tunnel(host, connects);
  if (!connects || client.send("HTTP/1.1 200 OK\r\n\r\n")) {
    tunnel.carry(client, connects ? "" : head_for_server(request));
  }
}

void serve_client(const Setup& setup, HubRelay& hub, int port, Client client) {
  const std::optional<Request> request = client.read_request();
  const bool for_hub =
      request &&
      (!request->host || (request->host->name == "127.0.0.1" && request->host->port == port));
  try {
    if (!request) {
      client.send_head(400, {});
    } else if (request->host && !for_hub) {
      serve_as_proxy(setup, client, *request, *request->host);
    } else {
      hub.serve(client, *request);
    }
  } catch (const std::exception& failure) {
    if (for_hub) {
      setup.notes.add(Note::hub_problem, failure.what());
    }
    client.send_error(502, as_worded(failure.what()));
  }
  client.finish();
}

} // namespace

int open_gateway(const Descriptor& channel) {
  const Descriptor listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  ::setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  must(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback),
       "bind", "127.0.0.1");
  must(::listen(listener.get(), SOMAXCONN), "listen");
  send_descriptor(channel, listener);
  return port_of(listener);
}

void serve_gateway(const Setup& setup, const Descriptor& channel) {
  const Descriptor listener = receive_descriptor(channel);
  if (!listener.is_open()) {
    return;
  }
  std::signal(SIGPIPE, SIG_IGN);
  const int port = port_of(listener);
  HubRelay hub(setup, fmt::format("http://127.0.0.1:{}", port));
  while (true) {
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.is_open()) {
      std::thread(serve_client, std::cref(setup), std::ref(hub), port, Client(std::move(socket)))
          .detach();
    } else {
      ::usleep(10'000); // out of descriptors, until a client ends
    }
  }
}

} // namespace advisor::sandboxing
