#include "layouts.hpp"

#include "advisor/base/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace advisor {
namespace {

using Node = nlohmann::json;
using Keys = std::initializer_list<const char*>;

constexpr int max_row_depth = 100; // copying and printing a value recurse
constexpr std::size_t max_sent_bytes = 128U << 10U;
constexpr std::size_t max_keys_named = 20;
constexpr double tokens_a_turn = 5; // the role and the marks around it, in ChatML and Llama 3

// The first of the keys that is there. Null counts as absent, as in exported tables.
Node* find_any(Node& object, Keys keys) {
  for (const char* key : keys) {
    if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
      return &*found;
    }
  }
  return nullptr;
}

std::vector<std::string> keys_of(const Node& object) {
  std::vector<std::string> keys;
  for (auto item = object.begin(); object.is_object() && item != object.end(); ++item) {
    keys.push_back(item.key());
  }
  return keys;
}

Node parsed(const RawRow& raw) {
  BracketCounter brackets;
  brackets.feed(raw.text);
  if (brackets.deepest() > max_row_depth) {
    throw BadRow({"row-too-deep", {{"most", max_row_depth}}}, raw.offset);
  }
  try {
    return Node::parse(raw.text);
  } catch (const Node::exception& error) {
    try { // Python writes NaN for a missing score, and trainers read it
      return Node::parse(JsonView::parse_python(raw.text, "").dump());
    } catch (const InputError&) {
      const auto* syntax = dynamic_cast<const Node::parse_error*>(&error);
      const std::size_t at = syntax != nullptr ? std::max<std::size_t>(syntax->byte, 1) - 1 : 0;
      throw BadRow({"row-is-no-json", {{"cut_short", at >= raw.text.size()}, {"byte", at + 1}}},
                   raw.offset + std::min(at, raw.text.size()));
    }
  }
}

std::string usual_role(const std::string& role) {
  static const std::map<std::string, std::string> by_alias = {{"human", "user"},
                                                              {"gpt", "assistant"},
                                                              {"bot", "assistant"},
                                                              {"model", "assistant"},
                                                              {"function_call", "assistant"},
                                                              {"observation", "tool"},
                                                              {"function_response", "tool"}};
  const auto known = by_alias.find(role);
  return known != by_alias.end() ? known->second : role;
}

// A chat; or, where `is_chat` is false, texts that are joined as they are.
struct Turns {
  std::vector<Node> all;
  bool is_chat = false;

  void add(const std::string& role, const std::string& content) {
    all.push_back({{"role", role}, {"content", content}});
  }
};

class RowReader {
public:
  RowReader(const RawRow& raw, RowUse use)
      : node_(parsed(raw)), offset_(raw.offset), use_(use), row_{.bytes = raw.text.size()} {}

  TextRow read() && {
    if (!node_.is_object()) {
      throw BadRow(Finding{"row-is-no-object"}, offset_);
    }
    if (has({"chosen"}) && has({"rejected"})) {
      read_pair();
    } else if (const Node* ids = find_any(node_, {"input_ids"})) {
      read_ids(*ids);
    } else if (has({"messages", "conversations", "conversation"})) {
      finish(has({"messages"}) ? "messages" : "conversations", chat());
    } else if (has({"instruction"}) && has({"output", "response"})) {
      Turns turns = instruction();
      turns.add("assistant", text_at({"output", "response"}));
      finish("instruction", std::move(turns));
    } else if (has({"prompt"}) && has({"completion", "response"})) {
      Turns turns;
      add_part(turns, {"prompt"}, "user");
      add_part(turns, {"completion", "response"}, "assistant");
      finish("prompt-completion", std::move(turns));
    } else if (has({"text"})) {
      Turns turns;
      turns.add("user", text_at({"text"}));
      finish("text", std::move(turns));
    } else {
      std::vector<std::string> keys = keys_of(node_);
      keys.resize(std::min(keys.size(), max_keys_named));
      throw BadRow({"unknown-layout", {{"keys", keys}}}, offset_);
    }
    row_.has_media = row_.has_media || has({"image", "images", "audio", "audios", "videos"});
    return std::move(row_);
  }

private:
  bool has(Keys keys) { return find_any(node_, keys) != nullptr; }

  [[noreturn]] void refuse(Keys keys, const Finding& wanted) {
    const auto* key = std::ranges::find_if(keys, [&](const char* each) { return has({each}); });
    throw BadRow({"wrong-row-value", {{"key", *key}, {"wanted", wanted}}}, offset_);
  }

  std::string text_at(Keys keys) {
    const Node* value = find_any(node_, keys);
    if (value != nullptr && value->is_structured()) {
      refuse(keys, Finding{"wanted-text"});
    }
    return value != nullptr ? as_text(*value) : "";
  }

  static std::string as_text(const Node& value) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
  }

  std::string content_text(Node& content) {
    if (!content.is_array()) {
      return as_text(content);
    }
    std::string text;
    for (Node& part : content) {
      const std::string type =
          part.is_object() && part.contains("type") ? as_text(part["type"]) : "";
      if (const Node* words = find_any(part, {"text"})) {
        text += as_text(*words);
      } else if (std::ranges::any_of(Keys{"image", "audio", "video"}, [&](const char* medium) {
                   return type.find(medium) != std::string::npos;
                 })) {
        row_.has_media = true;
      } else {
        text += as_text(part);
      }
    }
    return text;
  }

  // Its other keys stay, since a template may print tool calls, names and reasoning.
  void add_message(Turns& turns, Node message, Keys keys) {
    const Node* role = find_any(message, {"role", "from"});
    Node* content = find_any(message, {"content", "value"});
    if (role == nullptr || (content == nullptr && !message.contains("content") &&
                            find_any(message, {"tool_calls", "function_call"}) == nullptr)) {
      refuse(keys, Finding{"wanted-messages"});
    }
    message["role"] = usual_role(as_text(*role));
    message["content"] = content != nullptr ? content_text(*content) : "";
    message.erase("from");
    message.erase("value");
    turns.all.push_back(std::move(message));
  }

  // A text, a message or a list of messages.
  void add_part(Turns& turns, Keys keys, const std::string& role) {
    const Node* part = find_any(node_, keys);
    if (part == nullptr) {
      return;
    }
    turns.is_chat = turns.is_chat || part->is_structured();
    if (part->is_array()) {
      for (const Node& message : *part) {
        add_message(turns, message, keys);
      }
    } else if (part->is_object()) {
      add_message(turns, *part, keys);
    } else {
      turns.add(role, as_text(*part));
    }
  }

  Turns with_system() {
    Turns turns;
    if (const std::string system = text_at({"system"}); !system.empty()) {
      turns.add("system", system);
    }
    return turns;
  }

  Turns chat() {
    const Keys keys = {"messages", "conversations", "conversation"};
    if (!find_any(node_, keys)->is_structured()) {
      refuse(keys, Finding{"wanted-messages"});
    }
    Turns turns = with_system();
    add_part(turns, keys, "user");
    return turns;
  }

  // Alpaca's layout, with the system prompt and the history that LLaMA-Factory adds to it.
  Turns instruction() {
    Turns turns = with_system();
    turns.is_chat = true;
    if (const Node* history = find_any(node_, {"history"})) {
      for (const Node& pair : *history) {
        if (pair.is_array() && pair.size() == 2) {
          turns.add("user", as_text(pair[0]));
          turns.add("assistant", as_text(pair[1]));
        }
      }
    }
    const std::string input = text_at({"input", "context"});
    turns.add("user", text_at({"instruction"}) + (input.empty() ? "" : "\n" + input));
    return turns;
  }

  Turns prompt_of_pair() {
    if (!has({"prompt"}) && has({"messages", "conversations", "conversation"})) {
      return chat();
    }
    if (!has({"prompt"}) && has({"instruction"})) {
      return instruction();
    }
    Turns turns = with_system();
    add_part(turns, {"prompt", "question", "input"}, "user");
    return turns;
  }

  void read_pair() {
    for (const char* key : {"chosen", "rejected"}) {
      Turns answer;
      add_part(answer, {key}, "assistant");
      // An answer that starts before the assistant's turn holds its own prompt.
      const bool is_whole = !answer.all.empty() && answer.all.front()["role"] != "assistant";
      Turns turns = is_whole ? Turns() : prompt_of_pair();
      turns.is_chat = turns.is_chat || answer.is_chat;
      std::ranges::move(answer.all, std::back_inserter(turns.all));
      finish("chosen-rejected", std::move(turns));
    }
  }

  void read_ids(const Node& ids) {
    if (!ids.is_array() ||
        !std::ranges::all_of(ids, [](const Node& id) { return id.is_number_integer(); })) {
      refuse({"input_ids"}, Finding{"wanted-ids"});
    }
    row_.layout = "input_ids";
    row_.sequences.push_back({.guess = {static_cast<double>(ids.size())}});
  }

  // Keeps the start of each turn, so that a book takes no longer to count than a chapter.
  static double shorten(Turns& turns, double bytes) {
    const double share = static_cast<double>(max_sent_bytes) / bytes;
    double kept = 0;
    for (Node& turn : turns.all) {
      auto& text = turn["content"].get_ref<std::string&>();
      auto end = static_cast<std::size_t>(share * static_cast<double>(text.size()));
      while (end < text.size() && (static_cast<std::uint8_t>(text[end]) & 0xC0U) == 0x80U) {
        ++end; // to the end of a character
      }
      text.resize(end);
      kept += static_cast<double>(end);
    }
    return std::max(kept, 1.0) / bytes;
  }

  void finish(const char* layout, Turns turns) {
    const Node* tools = find_any(node_, {"tools"});
    TextSequence sequence{.guess = guess_tokens(tools != nullptr ? as_text(*tools) : "")};
    double bytes = 0;
    for (Node& turn : turns.all) {
      const auto& text = turn["content"].get_ref<const std::string&>();
      const Node* calls = find_any(turn, {"tool_calls", "function_call"});
      sequence.guess.add(guess_tokens(text));
      sequence.guess.add(guess_tokens(calls != nullptr ? as_text(*calls) : ""));
      bytes += static_cast<double>(text.size());
    }
    sequence.guess.tokens +=
        turns.is_chat ? tokens_a_turn * static_cast<double>(turns.all.size()) : 1;
    if (use_ == RowUse::counted) {
      sequence.sent_share = bytes > max_sent_bytes ? shorten(turns, bytes) : 1;
      sequence.request = Node{{"chat", turns.is_chat},
                              {"messages", std::move(turns.all)},
                              {"tools", tools != nullptr ? *tools : Node()}}
                             .dump();
    }
    row_.layout = layout;
    row_.sequences.push_back(std::move(sequence));
  }

  Node node_;
  std::uint64_t offset_;
  RowUse use_;
  TextRow row_;
};

} // namespace

TextRow read_row(const RawRow& raw, RowUse use) { return RowReader(raw, use).read(); }

std::vector<std::string> keys_in(const RawRow& raw) { return keys_of(parsed(raw)); }

} // namespace advisor
