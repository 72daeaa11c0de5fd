#include "advisor/workload/text_summary.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double max_sequence_tokens = 1e15;
constexpr double max_text_spread = 20;

Json text_spread_json(Spread spread) {
  return Json::object({{"below", std::min(spread.below, max_text_spread)},
                       {"above", std::min(spread.above, max_text_spread)}});
}

Spread read_text_spread(const JsonView& json) {
  return {json["below"].number(0, max_text_spread), json["above"].number(0, max_text_spread)};
}

Range around(double middle, Spread spread) {
  return {std::round(middle * std::exp(-spread.below)), std::round(middle),
          std::round(middle * std::exp(spread.above))};
}

Json text_range_json(Range range) {
  return Json::object({{"low", range.low}, {"mid", range.mid}, {"high", range.high}});
}

} // namespace

Range tokens_in(const TextSummary& text, std::int64_t rows) {
  return around(static_cast<double>(rows) * (text.paired ? 2 : 1) * mean_length(text.lengths),
                text.lengths.spread);
}

TruncationLoss loss_at(const Lengths& lengths, double most_tokens) {
  const auto cut =
      std::ranges::count_if(lengths.parts, [&](double part) { return part > most_tokens; });
  return {static_cast<double>(cut) / static_cast<double>(lengths.parts.size()),
          1 - mean_length(truncated(lengths, most_tokens)) / mean_length(lengths)};
}

TextSummary read_text_summary(const JsonView& json) {
  const auto length = [](const JsonView& value) { return value.number(1, max_sequence_tokens); };
  const JsonView lengths = json["lengths"];
  TextSummary text{.layout = json["layout"].text(),
                   .paired = json["paired"].flag(),
                   .tokenizer = json.text_or_empty("tokenizer"),
                   .from_bytes = json["from_bytes"].flag(),
                   .rows_read = json["rows_read"].count(),
                   .rows_spread = read_text_spread(json["rows_spread"]),
                   .lengths = {.parts = lengths.list("parts", length),
                               .longest = length(lengths["longest"]),
                               .spread = read_text_spread(lengths["spread"])}};
  const std::vector<double>& parts = text.lengths.parts;
  if (parts.empty() || parts.size() > max_length_parts || !std::ranges::is_sorted(parts) ||
      parts.back() > text.lengths.longest) {
    lengths.fail({"bad-lengths", {{"most", max_length_parts}}});
  }
  return text;
}

Json to_json(const TextSummary& text, std::int64_t rows) {
  return Json::object({{"layout", text.layout},
                       {"paired", text.paired},
                       {"tokenizer", Json::text_or_null(text.tokenizer)},
                       {"from_bytes", text.from_bytes},
                       {"rows_read", text.rows_read},
                       {"rows_spread", text_spread_json(text.rows_spread)},
                       {"tokens_range", text_range_json(tokens_in(text, rows))},
                       {"lengths", Json::object({{"longest", text.lengths.longest},
                                                 {"spread", text_spread_json(text.lengths.spread)},
                                                 {"parts", text.lengths.parts}})}});
}

} // namespace advisor
