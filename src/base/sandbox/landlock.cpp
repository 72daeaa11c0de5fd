#include "landlock.hpp"

#include "setup.hpp"
#include "system.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace advisor::sandboxing {
namespace {

// The kernel's interface, of which the headers that we build with may hold an older part or none.
constexpr long create_ruleset_number = 444;
constexpr long add_rule_number = 445;
constexpr long restrict_self_number = 446;
constexpr std::uint64_t write_right = 1U << 1U;
constexpr std::uint64_t make_and_remove_rights = 0x1ffU << 4U;
constexpr std::uint64_t move_right = 1U << 13U;           // from version 2
constexpr std::uint64_t truncate_right = 1U << 14U;       // from version 3
constexpr std::uint64_t signals_and_abstract_sockets = 3; // from version 6

struct Ruleset {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathRule {
  std::uint64_t rights;
  std::int32_t descriptor;
};

void restrict_to(const Ruleset& handled,
                 const std::vector<std::pair<std::string, std::uint64_t>>& allowed) {
  const Descriptor rules(
      static_cast<int>(::syscall(create_ruleset_number, &handled, sizeof handled, 0)));
  must(rules.get(), "landlock_create_ruleset");
  for (const auto& [path, rights] : allowed) {
    if (const Descriptor place(::open(path.c_str(), O_PATH | O_CLOEXEC)); place.is_open()) {
      const PathRule rule{rights & handled.files, place.get()};
      must(::syscall(add_rule_number, rules.get(), 1, &rule, 0), "landlock_add_rule", path);
    }
  }
  must(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  must(::syscall(restrict_self_number, rules.get(), 0), "landlock_restrict_self");
}

} // namespace

int landlock_version() {
  return static_cast<int>(std::max(::syscall(create_ruleset_number, nullptr, 0, 1), 0L));
}

void forbid_writes_outside(const Scratch& scratch) {
  const int version = landlock_version();
  if (version == 0) {
    return;
  }
  const std::uint64_t all = write_right | make_and_remove_rights | (version >= 2 ? move_right : 0) |
                            (version >= 3 ? truncate_right : 0);
  std::vector<std::pair<std::string, std::uint64_t>> allowed = {
      {"/proc", write_right | truncate_right}};
  for (const std::string& folder : scratch.folders()) {
    allowed.emplace_back(folder, all);
  }
  for (const std::string& name : names_in("/dev")) {
    if (is_harmless_device(name) || name == "ptmx" || name == "pts") {
      allowed.emplace_back(joined("/dev", name), write_right);
    }
  }
  restrict_to({.files = all}, allowed);
}

void forbid_reaching_other_processes() {
  if (landlock_version() >= 6) {
    restrict_to({.scopes = signals_and_abstract_sockets}, {});
  }
}

} // namespace advisor::sandboxing
