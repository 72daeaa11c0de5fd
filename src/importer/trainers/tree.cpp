#include "tree.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

namespace advisor::trainers {
namespace {

constexpr std::size_t max_file_bytes = 1U << 20U;
constexpr std::size_t max_tree_bytes = 8U << 20U;

bool say_the_same(const Node& a, const Node& b) {
  return a.kind == b.kind && a.key == b.key && a.text == b.text &&
         std::ranges::equal(a.children, b.children, say_the_same);
}

class TreeBuilder : public YAML::EventHandler {
public:
  explicit TreeBuilder(const std::string& file) : file_(file), limit_(file) {}

  Node take() { return std::exchange(root_, {}); }

  void OnDocumentStart(const YAML::Mark& /*at*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& at, YAML::anchor_t anchor) override {
    add({.line = at.line + 1}, anchor);
  }
  void OnAlias(const YAML::Mark& at, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) { // it is still open, so it would hold itself
      throw InputError({"trainer-file-too-large", {{"file", file_}}});
    }
    limit_.spend_on_copy(found->second, open_.size());
    Node copy = found->second;
    copy.line = at.line + 1;
    add(std::move(copy), YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool is_null = trim(value).empty() || value == "None";
    add({.kind = is_null ? NodeKind::null : NodeKind::scalar,
         .text = std::string(trim(value)),
         .line = at.line + 1},
        anchor);
  }
  void OnSequenceStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    enter({.kind = NodeKind::list, .line = at.line + 1}, anchor);
  }
  void OnMapStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    enter({.kind = NodeKind::map, .line = at.line + 1}, anchor);
  }
  void OnSequenceEnd() override { leave(); }
  void OnMapEnd() override { leave(); }

private:
  using Places = std::map<std::string, std::size_t>; // of each key among a map's children

  void enter(Node node, YAML::anchor_t anchor) {
    limit_.spend(0, open_.size());
    open_.emplace_back(std::move(node), anchor);
  }

  void leave() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == NodeKind::map) {
      node.children = members_of(std::move(node.children));
    }
    add(std::move(node), anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    limit_.spend(sizeof(Node) + node.text.size(), open_.size());
    if (anchor != YAML::NullAnchor) {
      limit_.spend_on_copy(node, open_.size());
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
    } else {
      open_.back().first.children.push_back(std::move(node));
    }
  }

  // From keys and values in turn. A map's own keys win over merged ones, and earlier merges win.
  [[nodiscard]] std::vector<Node> members_of(std::vector<Node> events) const {
    std::vector<Node> members;
    std::vector<Node> merged;
    Places places;
    for (std::size_t at = 0; at + 1 < events.size(); at += 2) {
      Node& value = events[at + 1];
      value.key = events[at].text;
      value.line = events[at].line;
      if (value.key == "<<" && value.kind == NodeKind::list) {
        std::ranges::move(value.children, std::back_inserter(merged));
      } else if (value.key == "<<") {
        merged.push_back(std::move(value));
      } else if (const auto [place, is_new] = places.emplace(value.key, members.size()); is_new) {
        members.push_back(std::move(value));
      } else if (const Node& first = members[place->second]; !say_the_same(first, value)) {
        throw InputError(
            {"trainer-key-twice",
             {{"file", file_}, {"key", value.key}, {"first", first.line}, {"line", value.line}}});
      }
    }
    for (Node& other : merged) {
      if (other.kind != NodeKind::map) {
        throw InputError({"trainer-bad-merge", {{"file", file_}, {"line", other.line}}});
      }
      for (Node& member : other.children) {
        if (places.emplace(member.key, members.size()).second) {
          members.push_back(std::move(member));
        }
      }
    }
    return members;
  }

  std::string file_;
  SizeLimit limit_;
  std::vector<std::pair<Node, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node root_;
};

// The library takes some such lines for keys of the top level, which would change their meaning.
void refuse_tabs(const std::string& text, const std::string& file) {
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.starts_with('\t') && !trim(line).empty() && !trim(line).starts_with('#')) {
      throw InputError({"trainer-tab", {{"file", file}, {"line", number}}});
    }
  }
}

} // namespace

void SizeLimit::spend(std::size_t bytes, std::size_t depth) {
  spent_ += bytes;
  if (spent_ > max_tree_bytes || depth > max_nesting) {
    throw InputError({"trainer-file-too-large", {{"file", file_}}});
  }
}

void SizeLimit::spend_on_copy(const Node& node, std::size_t depth) {
  spend(sizeof(Node) + node.key.size() + node.text.size(), depth);
  for (const Node& child : node.children) {
    spend_on_copy(child, depth + 1);
  }
}

Node load_tree(const std::filesystem::path& path) {
  const std::string file = path.string();
  std::string text = replaced(replaced(read_text(path, max_file_bytes), "\r\n", "\n"), "\r", "\n");
  // Before a last line feed, the library lets an unclosed quote swallow the rest of the file.
  text.erase(text.find_last_not_of(" \t\n") + 1);
  if (trim(text).starts_with('{')) {
    std::ranges::replace(text, '\t', ' '); // JSON may be indented with them
  }
  refuse_tabs(text, file);
  std::istringstream stream(text);
  TreeBuilder builder(file);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Node root = builder.take();
    parser.HandleNextDocument(builder);
    if (const Node second = builder.take(); second.kind != NodeKind::null) {
      throw InputError({"trainer-second-document", {{"file", file}, {"line", second.line}}});
    }
    return root;
  } catch (const YAML::Exception& error) {
    // After a colon, the library quotes the file.
    throw InputError({"trainer-not-yaml",
                      {{"file", file},
                       {"line", error.mark.line + 1},
                       {"problem", error.msg.substr(0, error.msg.find(':'))}}});
  }
}

Node* child_of(Node& map, std::string_view key) {
  const auto found = std::ranges::find(map.children, key, &Node::key);
  return map.kind == NodeKind::map && found != map.children.end() ? &*found : nullptr;
}

Node* node_at(Node& root, std::string_view path) {
  Node* node = &root;
  for (const std::string& key : split(path, '.')) {
    node = node != nullptr ? child_of(*node, key) : nullptr;
  }
  return node;
}

} // namespace advisor::trainers
