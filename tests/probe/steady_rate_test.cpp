#include "advisor/probe/steady_rate.hpp"
#include "catch.hpp"

using namespace advisor;

namespace {

// Four workers that each take a second over a batch of 100, and so deliver together.
std::vector<BatchArrival> bunches(double start, int batches) {
  std::vector<BatchArrival> arrivals;
  arrivals.reserve(static_cast<std::size_t>(batches));
  for (int i = 0; i < batches; ++i) {
    const int cycle = i / 4;
    arrivals.push_back({start + cycle + 0.001 * (i % 4), 100});
  }
  return arrivals;
}

} // namespace

TEST_CASE("batches in bunches are timed over whole cycles, wherever the run stops") {
  for (int batches = 16; batches < 30; ++batches) {
    CHECK(must(steady_rate(bunches(7, batches), 4)).samples_per_s == Approx(400));
  }
  CHECK_FALSE(steady_rate(bunches(7, 7), 4));
}

TEST_CASE("a queue that was filled during start-up is not speed") {
  std::vector<BatchArrival> arrivals(64, {6, 100});
  const auto steady = bunches(7, 24);
  arrivals.insert(arrivals.end(), steady.begin(), steady.end());
  CHECK(must(steady_rate(arrivals, 4)).samples_per_s == Approx(400));
}

TEST_CASE("restarts are left out, unless the passes are too short for that") {
  const auto passes_of = [](int batches) {
    std::vector<BatchArrival> arrivals;
    for (int pass = 0; pass < 6; ++pass) {
      auto more = bunches(20.0 * pass, batches);
      more.front().after_restart = pass > 0;
      arrivals.insert(arrivals.end(), more.begin(), more.end());
    }
    return must(steady_rate(arrivals, 4));
  };
  CHECK(passes_of(20).samples_per_s == Approx(400));
  CHECK_FALSE(passes_of(20).includes_restarts);
  CHECK(passes_of(4).samples_per_s == Approx(20));
  CHECK(passes_of(4).includes_restarts);
}

TEST_CASE("a short run leaves out the half second in which buffers grow") {
  std::vector<BatchArrival> arrivals;
  for (int batch = 0; batch <= 35; ++batch) {
    arrivals.push_back({batch <= 5 ? 0.1 * batch : 0.25 + 0.05 * batch, 100});
  }
  CHECK(must(steady_rate(arrivals, 1)).samples_per_s == Approx(2000));
}

TEST_CASE("a cycle with a batch from a passing slowdown is not timed") {
  std::vector<BatchArrival> arrivals = bunches(7, 48);
  for (std::size_t i = 24; i < arrivals.size(); ++i) {
    arrivals[i].seconds += 2;
  }
  CHECK(must(steady_rate(arrivals, 4)).samples_per_s < 350);
  arrivals[24].slowed = true;
  CHECK(must(steady_rate(arrivals, 4)).samples_per_s == Approx(400));
}
