// Runs a command in a sandbox, for the tests, and prints what came of it as JSON.
// usage: sandbox-driver [everywhere] [unprotected] [twice] [HOST...] -- PROGRAM [ARGUMENT...]
// In an argument, @SHARED@ stands for the shared folder. At each line "tree", the tree is recorded.

#include "advisor/base/json.hpp"
#include "advisor/base/process.hpp"
#include "advisor/base/sandbox.hpp"
#include "advisor/base/text.hpp"
#include "advisor/output/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

Json run_in(Sandbox& sandbox, const std::vector<std::string>& command) {
  ChildProcess child(command, sandbox);
  std::vector<std::string> lines;
  std::vector<std::string> tree;
  while (!child.exit_code()) {
    for (const std::string& line : child.read_lines(1)) {
      lines.push_back(line);
      for (const ProcessStatus& process :
           line == "tree" ? child.tree() : std::vector<ProcessStatus>{}) {
        const auto name = read_small_file(fmt::format("/proc/{}/comm", process.pid));
        tree.emplace_back(trim(name.value_or("")));
      }
    }
  }
  Json findings = Json::object();
  for (const Finding& finding : sandbox.findings()) {
    findings.set(finding.code, finding);
  }
  return Json::object({{"code", child.exit_code()},
                       {"lines", lines},
                       {"errors", child.error_tail()},
                       {"tree", tree},
                       {"findings", findings},
                       {"shared", read_small_file(sandbox.shared_folder() / "out")}});
}

void drive(const std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  SandboxOptions options{.hosts = {words.begin(), dashes}};
  options.reach = std::erase(options.hosts, "everywhere") > 0 ? Reach::everywhere : Reach::hub;
  options.unprotected = std::erase(options.hosts, "unprotected") > 0;
  const bool twice = std::erase(options.hosts, "twice") > 0;
  Sandbox sandbox(options);
  std::vector<std::string> command(dashes + 1, words.end());
  for (std::string& word : command) {
    word = replaced(word, "@SHARED@", sandbox.shared_folder().string());
  }
  if (twice) {
    run_in(sandbox, command);
  }
  fmt::print("{}", run_in(sandbox, command).dump());
}

} // namespace
} // namespace advisor

int main(int count, char** words) {
  try {
    advisor::use_wording(advisor::sentence_of);
    advisor::drive({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return dynamic_cast<const advisor::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
