#include "advisor/probe/text_probe.hpp"

#include "tokenizer.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace advisor {
namespace {

// A row that was not tokenized may be a little denser than any of its size that was.
constexpr double denser_row = 1.1;

using TokensOf = std::function<double(const TextSequence&)>;

struct WeightedLength {
  double tokens = 0;
  double weight = 0;
};

double rows_each(const TextStratum& stratum) {
  return stratum.rows / static_cast<double>(stratum.sample.size());
}

// A length that straddles two parts counts towards both, so the parts keep the mean.
std::vector<double> equal_parts(std::vector<WeightedLength> lengths) {
  std::ranges::sort(lengths, {}, &WeightedLength::tokens);
  double whole = 0;
  for (const WeightedLength& length : lengths) {
    whole += length.weight;
  }
  std::vector<double> parts(
      static_cast<std::size_t>(std::clamp<double>(std::round(whole), 1, max_length_parts)));
  const auto count = static_cast<double>(parts.size());
  double begin = 0;
  for (const WeightedLength& length : lengths) {
    const double end = std::min(begin + length.weight * count / whole, count);
    for (auto part = static_cast<std::size_t>(begin); static_cast<double>(part) < end; ++part) {
      const auto edge = static_cast<double>(part);
      parts[part] += length.tokens * (std::min(end, edge + 1) - std::max(begin, edge));
    }
    begin = end;
  }
  constexpr double steps_a_token = 1e4; // keeps a saved profile short
  for (double& part : parts) {
    part = std::max(std::round(part * steps_a_token) / steps_a_token, 1.0);
  }
  std::ranges::sort(parts);
  return parts;
}

// Of the mean, from tokenizing only some of the rows that were seen.
Spread sampling_spread(const TextSample& sample, const TokensOf& tokens_of) {
  double total = 0;
  double variance = 0;
  for (const TextStratum& stratum : sample.strata) {
    double sum = 0;
    double squares = 0;
    for (const TextRow& row : stratum.sample) {
      double tokens = 0;
      for (const TextSequence& sequence : row.sequences) {
        tokens += tokens_of(sequence);
      }
      sum += tokens;
      squares += tokens * tokens;
    }
    const auto drawn = static_cast<double>(stratum.sample.size());
    const double within = std::max(squares - sum * sum / drawn, 0.0) / std::max(drawn - 1, 1.0);
    total += rows_each(stratum) * sum;
    variance += stratum.rows * std::max(stratum.rows - drawn, 0.0) * within / drawn;
  }
  const double width = z_90 * std::sqrt(variance) / std::max(total, 1.0);
  return {width, width};
}

double safe_longest(const TextSample& sample, const TokensOf& tokens_of) {
  const auto longest_in = [&](const TextRow& row) {
    return std::max(tokens_of(row.sequences.front()), tokens_of(row.sequences.back()));
  };
  double longest = 1;
  for (const TextRow& row : sample.longest) {
    longest = std::max(longest, longest_in(row));
  }
  for (const TextStratum& stratum : sample.strata) {
    const bool is_whole = std::ssize(stratum.sample) == stratum.rows_seen;
    for (const TextRow& row : stratum.sample) {
      const double growth = is_whole && row.sequences.front().sent_share == 1
                                ? 1
                                : denser_row * static_cast<double>(stratum.most_bytes) /
                                      static_cast<double>(row.bytes);
      longest = std::max(longest, growth * longest_in(row));
    }
  }
  return longest * sample.unseen_growth;
}

Lengths lengths_of(const TextSample& sample, const TokensOf& tokens_of, Spread guess_spread) {
  std::vector<WeightedLength> all;
  for (const TextStratum& stratum : sample.strata) {
    for (const TextRow& row : stratum.sample) {
      for (const TextSequence& sequence : row.sequences) {
        all.push_back({tokens_of(sequence), rows_each(stratum)});
      }
    }
  }
  const Spread from_scan = combine(sample.rows_spread, sample.bytes_spread);
  return {.parts = equal_parts(std::move(all)),
          .longest = std::ceil(safe_longest(sample, tokens_of) * std::exp(guess_spread.above)),
          .spread = combine(combine(sampling_spread(sample, tokens_of), from_scan), guess_spread)};
}

// What the sample holds, with each row weighed as those that it stands for.
struct SampleContents {
  std::map<std::string, std::size_t> requests; // each with its place among them
  std::map<std::string, double> rows_by_layout;
  TokenGuess guessed;
  std::int64_t rows = 0;
  bool has_media = false;

  explicit SampleContents(const TextSample& sample) {
    for (const TextStratum& stratum : sample.strata) {
      rows += std::ssize(stratum.sample);
      for (const TextRow& row : stratum.sample) {
        add(row, rows_each(stratum));
      }
    }
    for (const TextRow& row : sample.longest) {
      add(row, 0);
    }
  }

  void add(const TextRow& row, double weight) {
    rows_by_layout[row.layout] += weight;
    has_media = has_media || row.has_media;
    for (const TextSequence& sequence : row.sequences) {
      if (!sequence.request.empty()) {
        requests.emplace(sequence.request, requests.size());
        guessed.add(sequence.guess, weight);
      }
    }
  }
};

// Empty, with a warning, where the model's own tokenizer is not at hand.
std::optional<TokenCounts> tokenized(const SampleContents& contents,
                                     const TextProbeOptions& options, std::string& name,
                                     std::vector<Finding>& warnings) {
  std::vector<std::string> requests(contents.requests.size());
  for (const auto& [request, place] : contents.requests) {
    requests[place] = request;
  }
  Finding why_not{"model-has-no-tokenizer"};
  if (const auto source =
          options.tokenizer ? options.tokenizer : tokenizer_of_model(options.model)) {
    try {
      options.progress(in_words({"tokenizing", {{"rows", contents.rows}}}));
      const TokenizerFiles files = load_tokenizer(*source);
      TokenCounts counts = count_tokens(files, requests, options.python, options.time_limit_s);
      name = files.name;
      return counts;
    } catch (const Error& error) {
      if (options.tokenizer) {
        throw InputError(
            {"tokenizer-unusable", {{"name", *source}, {"cause", error.finding()}}, "tokenizer"});
      }
      why_not = error.finding();
    }
  }
  const Spread spread = spread_of(contents.guessed);
  warnings.push_back({"tokens-from-bytes",
                      {{"why_not", why_not},
                       {"fewer", 1 - std::exp(-spread.below)},
                       {"more", std::exp(spread.above) - 1}},
                      "tokenizer"});
  return std::nullopt;
}

} // namespace

TextSummary probe_text(const TextSample& sample, const TextProbeOptions& options,
                       std::vector<Finding>& warnings) {
  const SampleContents contents(sample);
  const auto commonest = std::ranges::max_element(contents.rows_by_layout, {},
                                                  [](const auto& each) { return each.second; });
  TextSummary text{.layout = commonest->first,
                   .paired = sample.longest.front().sequences.size() > 1,
                   .rows_read = contents.rows,
                   .rows_spread = sample.rows_spread};
  const std::optional<TokenCounts> counts =
      contents.requests.empty() ? std::nullopt
                                : tokenized(contents, options, text.tokenizer, warnings);
  text.from_bytes = !counts && !contents.requests.empty();
  const auto tokens_of = [&](const TextSequence& sequence) {
    return counts && !sequence.request.empty()
               ? counts->tokens[contents.requests.at(sequence.request)] / sequence.sent_share
               : sequence.guess.tokens;
  };
  text.lengths =
      lengths_of(sample, tokens_of, text.from_bytes ? spread_of(contents.guessed) : Spread{});
  if (counts && counts->untemplated > 0) {
    warnings.push_back({"chats-not-templated",
                        {{"tokenizer", text.tokenizer},
                         {"chats", counts->untemplated},
                         {"complaint", counts->template_complaint}},
                        "tokenizer"});
  }
  if (contents.has_media) {
    warnings.push_back({"media-not-counted", {}, "data"});
  }
  return text;
}

} // namespace advisor
