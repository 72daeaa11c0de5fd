#pragma once

// A YAML or JSON file as a tree, with its aliases and merges expanded.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace advisor::trainers {

enum class NodeKind : std::uint8_t { null, scalar, list, map };

struct Node {
  NodeKind kind = NodeKind::null;
  std::string key; // in the map above it
  std::string text;
  int line = 0;
  std::vector<Node> children;
  bool is_read = false;   // a reader has accounted for all of it
  bool is_opened = false; // a reader has looked inside it
};

inline constexpr std::size_t max_nesting = 32;

// A few lines of aliases can stand for gigabytes, so every node and every copy is paid for.
class SizeLimit {
public:
  explicit SizeLimit(std::string file) : file_(std::move(file)) {}

  // Both throw an InputError once the tree is too large or too deep.
  void spend(std::size_t bytes, std::size_t depth);
  void spend_on_copy(const Node& node, std::size_t depth);

private:
  std::string file_;
  std::size_t spent_ = 0;
};

// Tags are ignored, so none can build an object. Throws an InputError that names the line.
Node load_tree(const std::filesystem::path& path);

// Null if there is none. A path has dots between its keys.
Node* child_of(Node& map, std::string_view key);
Node* node_at(Node& root, std::string_view path);

// OmegaConf's ${a.b}. What names no key, such as a variable of the environment, stays as it is.
void interpolate(Node& root, const std::string& file);

} // namespace advisor::trainers
