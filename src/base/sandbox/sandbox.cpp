#include "advisor/base/sandbox.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/error.hpp"
#include "advisor/base/process.hpp"
#include "advisor/base/text.hpp"
#include "calls.hpp"
#include "landlock.hpp"
#include "namespaces.hpp"
#include "requests.hpp"
#include "system.hpp"

#include <algorithm>

namespace advisor {
namespace {

using sandboxing::Namespaces;
using sandboxing::Note;

constexpr std::size_t most_named = 6;

sandboxing::Means find_means(const SandboxOptions& options) {
  sandboxing::Means means;
  if (!options.unprotected) {
    sandboxing::find_namespaces(options.reach, means);
    sandboxing::find_supervision(means);
    if (means.namespaces == Namespaces::none && !means.supervision) {
      throw Failure({"sandbox-impossible",
                     {{"namespaces", means.namespaces_denied},
                      {"seccomp", means.supervision_denied},
                      {"traced", options.reach == Reach::everywhere}}});
    }
  }
  return means;
}

// The C library tries these by itself, and does without them.
bool is_routine_socket(std::string_view path) {
  return std::ranges::any_of(
      std::array{"/run/nscd", "/run/systemd", "/run/dbus", "/dev/log"},
      [&](const char* folder) { return sandboxing::is_within(path, folder); });
}

// How the files are kept, where that is not the best way.
std::optional<Finding> weaker_mode(const sandboxing::Setup& setup) {
  if (setup.options.unprotected) {
    return Finding{"sandbox-off"};
  }
  if (setup.means.namespaces == Namespaces::none) {
    return Finding{
        "sandbox-without-namespaces",
        {{"cause", setup.means.namespaces_denied}, {"landlock", sandboxing::landlock_version()}}};
  }
  if (!setup.notes.all(Note::copy_layer).empty()) {
    return Finding{"sandbox-without-overlay",
                   {{"scratch", sandboxing::parent_of(setup.scratch.disk_folder())}}};
  }
  if (!setup.means.supervision) {
    return Finding{"sandbox-without-seccomp", {{"cause", setup.means.supervision_denied}}};
  }
  return std::nullopt;
}

} // namespace

Sandbox::Sandbox(SandboxOptions options) {
  for (const std::string& host : options.hosts) {
    if (!sandboxing::parse_host(host)) {
      throw InputError({"sandbox-bad-host", {{"host", host}}, "reach"});
    }
  }
  options.unprotected = options.unprotected && options.reach == Reach::everywhere;
  sandboxing::Means means = find_means(options);
  // NOLINTNEXTLINE(modernize-make-unique): not every compiler can make an aggregate that way
  setup_.reset(new sandboxing::Setup{std::move(options), std::move(means)});
}

Sandbox::~Sandbox() = default;

const std::filesystem::path& Sandbox::shared_folder() const { return setup_->scratch.shared(); }

std::vector<Finding> Sandbox::findings() const {
  std::vector<Finding> found;
  std::vector<std::string> names;
  const auto noted = [&](Note kind) {
    names = setup_->notes.all(kind);
    std::erase_if(names, [&](const std::string& name) {
      return kind == Note::socket && is_routine_socket(name);
    });
    if (names.size() > most_named) {
      names.resize(most_named);
      names.emplace_back("...");
    }
    std::ranges::transform(names, names.begin(), printable);
    return !names.empty();
  };
  if (noted(Note::disk_full)) {
    found.push_back({"sandbox-disk-full",
                     {{"folder", sandboxing::parent_of(setup_->scratch.disk_folder())},
                      {"ram", setup_->scratch.disk_is_ram()}}});
  }
  if (noted(Note::host)) {
    found.push_back({"sandbox-refused-hosts", {{"hosts", names}, {"first", names.front()}}});
  }
  if (noted(Note::address)) {
    found.push_back({"sandbox-refused-addresses", {{"addresses", names}}});
  }
  if (noted(Note::weights)) {
    found.push_back({"sandbox-refused-weights", {{"files", names}}});
  }
  if (noted(Note::upload)) {
    found.push_back({"sandbox-refused-uploads", {{"requests", names}}});
  }
  if (noted(Note::hub_problem)) {
    found.push_back({"sandbox-hub-unreachable", {{"cause", names.front()}}});
  }
  if (noted(Note::socket)) {
    found.push_back({"sandbox-refused-sockets", {{"sockets", names}}});
  }
  if (noted(Note::dead_mount)) {
    found.push_back({"sandbox-dead-mounts", {{"folders", names}}});
  }
  if (noted(Note::read_only)) {
    found.push_back(with_severity({"sandbox-read-only", {{"folders", names}}}, Severity::note));
  }
  if (const auto mode = weaker_mode(*setup_)) {
    found.push_back(with_severity(*mode, Severity::note));
  }
  return found;
}

Protection examine_protection() {
  try {
    Sandbox sandbox({});
    ChildProcess child({"/bin/sh", "-c", ":"}, sandbox);
    for (const TimeUp time_up = after_seconds(10); !child.exit_code() && !time_up();) {
      child.read_lines(1);
    }
    if (child.exit_code() != 0) {
      throw Failure({"sandbox-not-started", {{"cause", in_words({"sandbox-trial-lost"})}}});
    }
    const std::vector<Finding> limits = sandbox.findings();
    const bool weaker = !limits.empty() && limits.back().code.starts_with("sandbox-without");
    return {true, weaker ? limits.back() : Finding{"sandbox-whole"}};
  } catch (const Error& error) {
    return {false, error.finding()};
  }
}

} // namespace advisor
