#pragma once

// Reads a file's keys, and remembers which it read, so that the others can be named.

#include "advisor/base/finding.hpp"
#include "tree.hpp"

#include <optional>
#include <set>

namespace advisor::trainers {

struct Document {
  std::filesystem::path path;
  Node root;
  bool defers = false; // "auto" leaves a value to another file
  std::set<std::string> unmodelled;
  std::set<std::string> unknown;
};

// What to make of the keys that no reader took. Both are shell patterns with | between them. One
// that changes the cost is named unless it is off, or has the default that follows its "=".
struct OtherKeys {
  std::string costly;
  std::string harmless;
};

// A map in a document, or an absent one, in which every key is absent. `keys` is a dotted path, or
// several with | between them, of which the first that is there counts. Null counts as absent, and
// a value of the wrong kind throws an InputError that names the line but not the value.
class Section {
public:
  explicit Section(Document& document) : Section(&document, &document.root, "") {}

  [[nodiscard]] const std::filesystem::path& path() const { return document_->path; }
  [[nodiscard]] bool exists() const { return node_ != nullptr; }

  // These four only look, and leave the key unread.
  [[nodiscard]] bool mentions(std::string_view keys) const; // even as null
  [[nodiscard]] NodeKind kind(std::string_view keys) const;
  [[nodiscard]] bool has(std::string_view keys) const { return kind(keys) != NodeKind::null; }
  [[nodiscard]] std::string peek(std::string_view keys) const;

  [[nodiscard]] std::optional<std::string> text(std::string_view keys) const;
  [[nodiscard]] std::string word(std::string_view keys,
                                 std::string_view absent = "") const;        // lower
  [[nodiscard]] std::vector<std::string> texts(std::string_view keys) const; // of a list, or one
  [[nodiscard]] std::optional<double> number(std::string_view keys, double least,
                                             double most) const;
  [[nodiscard]] std::optional<int> count(std::string_view keys, int least = 1,
                                         int most = 2'000'000'000) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view keys) const;
  [[nodiscard]] bool is_on(std::string_view keys) const; // any of them
  [[nodiscard]] Section section(std::string_view keys) const;
  [[nodiscard]] Section member(const std::string& key) const; // whose name may hold a dot
  [[nodiscard]] std::vector<Section> members() const;
  [[nodiscard]] std::vector<Section> sections(std::string_view keys) const; // of a list, or one

  void let_auto_defer() const { document_->defers = true; }
  void skip(std::string_view keys) const;
  void name_unmodelled(std::string_view keys) const; // those of them that are there
  void name_other_keys(const OtherKeys& others) const;

  [[noreturn]] void fail(std::string_view keys, const Finding& problem) const;

private:
  Section(Document* document, Node* node, std::string prefix)
      : document_(document), node_(node), prefix_(std::move(prefix)) {}

  [[nodiscard]] std::pair<Node*, std::string> find(std::string_view keys) const;
  [[nodiscard]] Section opened(Node& node, const std::string& key) const;

  Document* document_;
  Node* node_;
  std::string prefix_; // of its keys, in messages
};

// As YAML 1.1 and Python spell them.
std::optional<bool> truth_of(std::string_view text);

// Whether it fits any of the shell patterns, which have | between them.
bool matches(const std::string& text, std::string_view patterns);

} // namespace advisor::trainers
