#include "tokenizer.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/hub.hpp"
#include "advisor/base/json.hpp"
#include "advisor/base/python_helper.hpp"
#include "advisor/base/text.hpp"

#include <algorithm>
#include <filesystem>

namespace advisor {
namespace {

constexpr std::size_t max_tokenizer_bytes = 256U << 20U;
constexpr std::size_t max_template_bytes = 16U << 20U;

bool is_on_disk(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

TokenizerFiles tokenizer_on_disk(std::filesystem::path file) {
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored)) {
    file /= "tokenizer.json";
  }
  if (!is_on_disk(file)) {
    throw InputError({"no-tokenizer-file", {{"place", file.parent_path().string()}}});
  }
  const std::filesystem::path folder =
      std::filesystem::absolute(file).lexically_normal().parent_path();
  const auto beside = [&](const char* name) {
    return is_on_disk(folder / name) ? read_text(folder / name, max_template_bytes) : "";
  };
  return {(folder.filename() / file.filename()).string(), read_file(file, max_tokenizer_bytes),
          beside("tokenizer_config.json"), beside("chat_template.jinja")};
}

TokenizerFiles tokenizer_on_hub(const std::string& repo) {
  std::optional<std::string> tokenizer = hub_file(repo, "tokenizer.json", max_tokenizer_bytes);
  if (!tokenizer) {
    throw InputError({"no-tokenizer-file", {{"place", repo}}});
  }
  const auto beside = [&](const char* name) {
    try {
      return hub_file(repo, name, max_template_bytes).value_or("");
    } catch (const Error&) { // offline, the cache cannot say that a file does not exist
      return std::string();
    }
  };
  return {repo, std::move(*tokenizer), beside("tokenizer_config.json"),
          beside("chat_template.jinja")};
}

} // namespace

TokenizerFiles load_tokenizer(const std::string& source) {
  if (is_on_disk(source)) {
    return tokenizer_on_disk(source);
  }
  if (!is_hub_name(source) || source.ends_with(".json")) {
    throw InputError(Finding{"no-such-tokenizer"});
  }
  return tokenizer_on_hub(source);
}

std::optional<std::string> tokenizer_of_model(const std::string& model) {
  if (std::error_code ignored; std::filesystem::is_regular_file(model, ignored)) {
    const std::filesystem::path folder = std::filesystem::path(model).parent_path();
    return folder.empty() ? "." : folder.string();
  }
  const bool has_one = is_on_disk(std::filesystem::path(model) / "config.json") ||
                       (is_hub_name(model) && !model.ends_with(".json"));
  return has_one ? std::optional(model) : std::nullopt;
}

TokenCounts count_tokens(const TokenizerFiles& files, const std::vector<std::string>& requests,
                         const std::string& python, double time_limit_s) {
  const MemoryFile tokenizer(files.tokenizer);
  const MemoryFile config(files.config);
  const MemoryFile chat_template(files.chat_template);
  const MemoryFile rows(join(requests, "\n"));
  ChildProcess child(
      helper_command(python, "count_tokens.py",
                     {tokenizer.path(), config.path(), chat_template.path(), rows.path()}));
  std::string reply;
  for (const TimeUp time_up = after_seconds(time_limit_s); !child.exit_code();) {
    if (time_up()) {
      throw Failure({"tokenizing-timed-out", {{"time_limit_s", time_limit_s}}});
    }
    reply += join(child.read_lines(1), "");
  }
  if (child.exit_code() == helper_bad_usage) {
    throw InputError(as_worded(std::string(trim(child.error_tail()))));
  }
  if (child.exit_code() != 0 || reply.empty()) {
    throw Failure({"tokenizing-failed", {{"output", last_words(child)}}});
  }
  const JsonView json = JsonView::parse(reply, "count_tokens.py");
  TokenCounts counts{json.list("tokens", [](const JsonView& count) { return count.number(); }),
                     json["untemplated"].count(), json.text_or_empty("complaint")};
  if (counts.tokens.size() != requests.size()) {
    throw Failure({"tokenizing-failed", {{"output", last_words(child)}}});
  }
  return counts;
}

} // namespace advisor
