#include "advisor/base/isolated.hpp"

#include "advisor/base/error.hpp"
#include "catch.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

using namespace advisor;

namespace {

constexpr std::size_t mib_bytes = 1U << 20U;
constexpr Isolated::Limits roomy{
    .call_s = 60, .memory_bytes = 256 * mib_bytes, .result_bytes = 8 * mib_bytes};

std::string obey(const std::string& order) {
  if (order == "crash") {
    std::raise(SIGSEGV);
  } else if (order == "be killed") {
    std::raise(SIGKILL);
  } else if (order == "interrupt") {
    ::kill(::getppid(), SIGTERM);
  } else if (order == "throw") {
    throw std::runtime_error("as told");
  } else if (order == "hang") {
    ::sleep(30);
  } else if (order == "ramble") {
    std::string words(roomy.result_bytes + 1, 'x');
    return words;
  }
  return order;
}

} // namespace

TEST_CASE("an isolated function takes and gives any bytes, and keeps its changes to itself") {
  int calls = 0;
  Isolated counted([&](const std::string& text) { return text + std::to_string(++calls); }, roomy);
  const std::string more_than_a_buffer = std::string(4 * mib_bytes, '\0') + "\n";
  CHECK(counted.call("") == "1");
  CHECK((counted.call(more_than_a_buffer) == more_than_a_buffer + "2"));
  CHECK(calls == 0);
}

TEST_CASE("an isolated function that fails gives nothing from then on, and leaves no process") {
  const std::string order = GENERATE("crash", "throw", "hang", "ramble");
  CAPTURE(order);
  Isolated::Limits limits = roomy;
  limits.call_s = order == "hang" ? 1 : limits.call_s;
  {
    Isolated isolated(obey, limits);
    CHECK_FALSE(isolated.call(order).has_value());
    CHECK_FALSE(isolated.call("echo").has_value());
  }
  CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("a signal from outside is not taken for an isolated function's fault") {
  const std::string order = GENERATE("be killed", "interrupt");
  CAPTURE(order);
  const auto earlier = std::signal(SIGTERM, SIG_IGN); // it is delivered once the process is gone
  {
    Isolated isolated(obey, roomy);
    CHECK_THROWS_AS(isolated.call(order), Failure);
  }
  std::signal(SIGTERM, earlier);
}

TEST_CASE("an isolated function gets the memory that it is allowed, and no more") {
  Isolated mapping(
      [](const std::string& size_mib) {
        const void* memory = ::mmap(nullptr, std::stoul(size_mib) * mib_bytes, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return memory == MAP_FAILED ? "refused" : "given";
      },
      roomy);
  CHECK(mapping.call("64") == "given");
  CHECK(mapping.call("512") == "refused");
}
