#include "advisor/base/error.hpp"
#include "advisor/dataset/dataset.hpp"
#include "advisor/probe/text_probe.hpp"
#include "catch.hpp"
#include "scratch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

using namespace advisor;

namespace {

const ScanLimits small_budget{.text_bytes = 8U << 20U};

// About 10 MB of digits, which the guess takes for a token each. Long rows are rare.
struct Corpus {
  std::vector<std::size_t> lengths;
  double tokens = 0;

  explicit Corpus(bool sorted) {
    std::mt19937 random(1);
    for (int row = 0; row < 16'000; ++row) {
      lengths.push_back(50 + random() % 400 + (row % 10 == 0 ? random() % 8000 : 0));
      tokens += static_cast<double>(lengths.back() + 1);
    }
    if (sorted) {
      std::ranges::sort(lengths);
    }
  }

  // Each row holds objects that look like rows, and brackets in a string.
  [[nodiscard]] std::string written(std::string_view between) const {
    std::string text;
    for (const std::size_t length : lengths) {
      text += text.empty() ? "" : between;
      text += fmt::format(R"({{"id":"}},{{\"","spans":[{{"text":""}}],"text":"{}"}})",
                          std::string(length, '7'));
    }
    return text;
  }
};

TextSummary summary_of(const Dataset& dataset) {
  std::vector<Finding> warnings;
  REQUIRE(dataset.text);
  TextSummary text = probe_text(dataset.text.value_or(TextSample{}), {}, warnings);
  CHECK(text.from_bytes);
  return text;
}

} // namespace

TEST_CASE("a large text file is sampled without favouring long or early rows") {
  const bool sorted = GENERATE(false, true);
  const bool is_array = GENERATE(false, true);
  CAPTURE(sorted, is_array);
  const Corpus corpus(sorted);
  const Scratch scratch;
  const std::string path =
      scratch.write("rows.json", is_array ? "[" + corpus.written(",") + "]" : corpus.written("\n"));
  const Dataset dataset = open_dataset({path}, small_budget);
  const TextSummary text = summary_of(dataset);
  CHECK_FALSE(dataset.summary.exact);
  const double rows_error = std::log(static_cast<double>(dataset.summary.samples) / 16'000);
  CHECK(std::abs(rows_error) < 2 * text.rows_spread.above);
  CHECK(text.rows_spread.above < 0.3);
  CHECK(tokens_in(text, dataset.summary.samples).mid == Approx(corpus.tokens).epsilon(0.07));
  CHECK(text.lengths.longest > static_cast<double>(std::ranges::max(corpus.lengths)));
  CHECK(summary_of(open_dataset({path}, small_budget)).lengths.parts == text.lengths.parts);
}

TEST_CASE("a text file that is read whole gives its count, its mean and its one long row") {
  Corpus corpus(true);
  corpus.lengths.insert(corpus.lengths.begin() + 15'000, 300'000);
  const Scratch scratch;
  const Dataset dataset =
      open_dataset({scratch.write("rows.jsonl", corpus.written("\n"))}, {.text_bytes = 32U << 20U});
  const TextSummary text = summary_of(dataset);
  CHECK(dataset.summary.exact);
  CHECK(dataset.summary.samples == 16'001);
  CHECK(text.rows_read < 5000);
  CHECK(tokens_in(text, 16'001).mid == Approx(corpus.tokens + 300'000).epsilon(0.01));
  CHECK(text.lengths.parts.size() == max_length_parts);
  CHECK(text.lengths.longest > 300'000);
}

TEST_CASE("a bad row that a window meets is named by its true line") {
  const std::string good = Corpus(false).written("\n\n");
  std::string bad = good;
  const std::size_t from = bad.find('\n', bad.size() / 2);
  std::replace(bad.begin() + static_cast<std::ptrdiff_t>(from), bad.end(), ':', ';');
  const Scratch scratch;
  try {
    open_dataset({scratch.write("rows.jsonl", bad)}, small_budget);
    FAIL("it was accepted");
  } catch (const InputError& error) {
    REQUIRE(error.finding().code == "bad-row");
    const auto line = static_cast<std::size_t>(error.finding().details.at(1).number.value_or(0));
    const auto lines_before = static_cast<std::size_t>(
        std::count(good.begin(), good.begin() + static_cast<std::ptrdiff_t>(from), '\n'));
    CHECK(line % 2 == 1); // the others are blank
    CHECK(line > lines_before);
    CHECK(line < lines_before + 3000); // the next window is at most a sixteenth of the file away
  }
}

TEST_CASE("a disk too slow to read a text file whole has it sampled from end to end") {
  const Corpus corpus(true);
  const Scratch scratch;
  const Dataset dataset =
      open_dataset({scratch.write("rows.jsonl", corpus.written("\n"))},
                   {.stop_counting = [looks = std::make_shared<int>(0)] { return ++*looks > 1; },
                    .text_bytes = 32U << 20U});
  CHECK_FALSE(dataset.summary.exact);
  CHECK(static_cast<double>(dataset.summary.samples) == Approx(16'000).epsilon(0.1));
}
