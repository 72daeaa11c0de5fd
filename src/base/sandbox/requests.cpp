#include "requests.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace advisor::sandboxing {
namespace {

std::optional<std::int64_t> plain_digits(std::string_view text) {
  const bool plain = text.size() < 18 && text.find_first_not_of("0123456789") == std::string::npos;
  return plain ? whole_number(text) : std::nullopt;
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string::npos;
  });
}

bool has_control_code(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c != '\t' && std::iscntrl(c); });
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

bool is_weight_file(const std::string& name) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".ggml", ".h5", ".keras",
       ".msgpack", ".onnx", ".onnx_data", ".ot", ".tflite", ".nemo", ".pdparams", ".distcp"});
  return name != "training_args.bin" &&
         std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
}

bool read_target(std::string_view target, Request& request) {
  constexpr std::string_view scheme = "http://";
  if (request.method == "CONNECT") {
    request.host = parse_host(target);
    return request.host && request.host->port != 0;
  }
  if (lower(target).starts_with(scheme)) {
    target.remove_prefix(scheme.size());
    const std::size_t path = std::min(target.find_first_of("/?"), target.size());
    request.host = parse_host(target.substr(0, path));
    target.remove_prefix(path);
    request.target = target.starts_with('/') ? "" : "/";
    if (!request.host) {
      return false;
    }
    request.host->port = request.host->port == 0 ? 80 : request.host->port;
  }
  request.target += target;
  return request.target.starts_with('/') && request.target.find('#') == std::string::npos;
}

} // namespace

std::optional<Host> parse_host(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view name = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  const auto port = rest.starts_with(':') ? plain_digits(rest.substr(1)).value_or(0) : 0;
  if (!is_made_of(name.substr(!bracketed && name.starts_with("*.") ? 2 : 0),
                  bracketed ? ":." : "-._") ||
      (!rest.empty() && (port < 1 || port > 65535))) {
    return std::nullopt;
  }
  return Host{lower(name), static_cast<int>(port)};
}

std::string host_text(const Host& host) {
  return host.name.find(':') == std::string::npos ? fmt::format("{}:{}", host.name, host.port)
                                                  : fmt::format("[{}]:{}", host.name, host.port);
}

bool is_allowed(const Host& host, const std::vector<std::string>& allowed) {
  return std::ranges::any_of(allowed, [&](const std::string& text) {
    const auto given = parse_host(text);
    return given && (given->port == 0 || given->port == host.port) &&
           (given->name.starts_with('*') ? host.name.ends_with(given->name.substr(1))
                                         : host.name == given->name);
  });
}

std::string Request::header(std::string_view lower_name) const {
  const auto found = std::ranges::find_if(
      headers, [&](const auto& entry) { return lower(entry.first) == lower_name; });
  return found == headers.end() ? "" : found->second;
}

std::optional<Request> parse_request(std::string_view head) {
  const std::vector<std::string> lines = split(head, '\n');
  const std::vector<std::string> words = split(lines.empty() ? "" : lines.front(), ' ');
  if (words.size() != 3 || !is_made_of(words[0], "") || !words[2].starts_with("HTTP/1.") ||
      std::ranges::any_of(lines, has_control_code)) {
    return std::nullopt;
  }
  Request request{.method = words[0]};
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const std::size_t colon = line->find(':');
    if (colon == std::string::npos || !is_made_of(line->substr(0, colon), "-_.")) {
      return std::nullopt;
    }
    request.headers.emplace_back(line->substr(0, colon),
                                 trim(std::string_view(*line).substr(colon + 1)));
  }
  return read_target(words[1], request) ? std::optional(request) : std::nullopt;
}

std::optional<ByteRange> parse_range(std::string_view header) {
  constexpr std::string_view unit = "bytes=";
  const std::size_t dash = header.find('-');
  if (!header.starts_with(unit) || dash == std::string_view::npos) {
    return std::nullopt;
  }
  const auto first = plain_digits(header.substr(unit.size(), dash - unit.size()));
  const auto last = plain_digits(header.substr(dash + 1));
  return first && last && *last >= *first ? std::optional(ByteRange{*first, *last - *first + 1})
                                          : std::nullopt;
}

HubAsk kind_of(const Request& request) {
  const std::string path =
      lower(percent_decoded(std::string_view(request.target).substr(0, request.target.find('?'))));
  const std::vector<std::string> parts = split(path, '/');
  const auto part = [&](std::size_t index) { return index < parts.size() ? parts[index] : ""; };
  const bool api = part(0) == "api";
  if (std::ranges::count(parts, "..") > 0 || path.find("xet-write-token") != std::string::npos) {
    return HubAsk::writing;
  }
  if (request.method == "GET" || request.method == "HEAD") {
    const bool of_model = api ? part(1) == "resolve-cache" && part(2) == "models"
                              : part(0) != "datasets" && part(0) != "spaces";
    return request.method == "GET" && of_model && !parts.empty() && is_weight_file(parts.back())
               ? HubAsk::weights
               : HubAsk::reading;
  }
  if (request.method != "POST" || !api) {
    return HubAsk::writing;
  }
  // /api/KIND/ORG/NAME/paths-info/REVISION. The oldest repositories have no ORG, and a newer one
  // may itself be named paths-info.
  if (part(4) == "paths-info" || (part(3) == "paths-info" && parts.size() == 5 &&
                                  (part(4) == "main" || part(4).size() == 40))) {
    return HubAsk::reading;
  }
  return path == "/api/repos/create" ? HubAsk::new_repo : HubAsk::writing;
}

} // namespace advisor::sandboxing
