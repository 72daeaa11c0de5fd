#include "tree.hpp"

#include <set>

namespace advisor::trainers {
namespace {

class Interpolator {
public:
  Interpolator(Node& root, const std::string& file) : root_(&root), limit_(file) {}

  // False where the node is being resolved already: it refers to itself.
  bool resolve(Node& node) {
    if (!under_way_.insert(&node).second) {
      return false;
    }
    limit_.spend(node.text.size() + 1, under_way_.size() / 2);
    for (Node& child : node.children) {
      resolve(child);
    }
    substitute(node);
    under_way_.erase(&node);
    return true;
  }

private:
  void substitute(Node& node) {
    for (std::size_t start = node.text.find("${"); start != std::string::npos;) {
      const std::size_t end = node.text.find('}', start);
      if (end == std::string::npos) {
        return;
      }
      limit_.spend(node.text.size() + root_->children.size(), 0);
      Node* target = node_at(*root_, node.text.substr(start + 2, end - start - 2));
      const bool is_known = target != nullptr && resolve(*target);
      if (is_known && end - start + 1 == node.text.size()) {
        limit_.spend_on_copy(*target, under_way_.size() / 2);
        node.kind = target->kind;
        node.text = target->text;
        node.children = target->children;
        target->is_read = true;
        return;
      }
      const bool is_text = is_known && target->kind == NodeKind::scalar;
      if (is_text) {
        limit_.spend(target->text.size(), 0);
        node.text.replace(start, end - start + 1, target->text);
        target->is_read = true;
      }
      start = node.text.find("${", is_text ? start + target->text.size() : end);
    }
  }

  Node* root_;
  SizeLimit limit_;
  std::set<const Node*> under_way_;
};

} // namespace

void interpolate(Node& root, const std::string& file) { Interpolator(root, file).resolve(root); }

} // namespace advisor::trainers
