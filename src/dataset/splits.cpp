#include "splits.hpp"

#include <algorithm>
#include <utility>

namespace advisor {
namespace {

constexpr std::array sorts = {&Tree::images, &Tree::masks, &Tree::media, &Tree::others};
constexpr std::size_t paths_to_decide = 256;

std::set<std::string> stems_in(const Tree& tree, Split split, const Roots& roots) {
  std::set<std::string> stems;
  for (const FileGroup* group : {&tree.images, &tree.masks, &tree.media}) {
    for (std::size_t i = 0; i < group->sample.size() && i < paths_to_decide; ++i) {
      if (auto stem = split_stem(roots.below(group->sample[i].path), split)) {
        stems.insert(std::move(*stem));
      }
    }
  }
  return stems;
}

} // namespace

Splits split_up(Listing listing, const Roots& roots) {
  Splits splits;
  const std::array trees = {&splits.training, &splits.validation, &splits.test};
  for (std::size_t i = 0; i < group_count; ++i) {
    Tree& tree = *trees.at(i / sort_count);
    tree.*sorts.at(i % sort_count) = std::move(listing.groups.at(i));
    static_cast<Walked&>(tree) = listing;
  }
  const std::set<std::string> trained = stems_in(splits.training, Split::training, roots);
  for (const Split split : {Split::validation, Split::test}) {
    Tree& tree = *trees.at(static_cast<std::size_t>(split));
    if (std::ranges::none_of(stems_in(tree, split, roots),
                             [&](const std::string& stem) { return trained.contains(stem); })) {
      for (const auto sort : {&Tree::images, &Tree::masks, &Tree::media}) {
        splits.training.*sort =
            merged(std::move(splits.training.*sort), std::exchange(tree.*sort, {}));
      }
    }
  }
  const auto filled =
      std::ranges::count_if(trees, [](const Tree* tree) { return !is_empty(*tree); });
  for (Tree* tree : trees) {
    tree->has_sisters = filled > 1;
  }
  return splits;
}

bool is_empty(const Tree& tree) {
  return std::ranges::all_of(sorts, [&](auto sort) { return (tree.*sort).sample.empty(); });
}

} // namespace advisor
