#pragma once

// Counts tokens with the `tokenizers` package, in the user's interpreter.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct TokenizerFiles {
  std::string name;      // with no folder of this machine's in it
  std::string tokenizer; // the content of tokenizer.json
  std::string config;    // these two are empty where there is no such file
  std::string chat_template;
};

// From a folder, from a tokenizer.json, or from the hub. Throws an Error.
TokenizerFiles load_tokenizer(const std::string& source);

// Where a model of this name keeps its tokenizer, if anywhere.
std::optional<std::string> tokenizer_of_model(const std::string& model);

struct TokenCounts {
  std::vector<double> tokens;     // one for each request
  std::int64_t untemplated = 0;   // chats whose turns were only joined
  std::string template_complaint; // empty if that was for want of a template
};

// Throws an Error.
TokenCounts count_tokens(const TokenizerFiles& files, const std::vector<std::string>& requests,
                         const std::string& python, double time_limit_s);

} // namespace advisor
