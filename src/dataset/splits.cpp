#include "splits.hpp"

#include <algorithm>
#include <utility>

namespace advisor {
namespace {

constexpr std::array sorts = {&Tree::images, &Tree::masks, &Tree::media, &Tree::others};
constexpr std::array loose_sorts = {&Tree::images, &Tree::masks, &Tree::media};
constexpr std::size_t paths_to_decide = 256;

// Unless they must be `whole`, only by what comes first: train-clean goes with dev-other.
std::set<SplitName> split_names_in(const Tree& tree, Split split, const Roots& roots, bool whole) {
  std::set<SplitName> names;
  for (const auto sort : loose_sorts) {
    const std::vector<SampleRef>& sample = (tree.*sort).sample;
    for (std::size_t i = 0; i < sample.size() && i < paths_to_decide; ++i) {
      if (const auto name = split_name_in(roots.below(sample[i].path), split)) {
        names.insert({name->before, whole ? name->after : ""});
      }
    }
  }
  return names;
}

FileCount loose_in(const Tree& tree) {
  FileCount count;
  for (const auto sort : loose_sorts) {
    count.add(tree.*sort);
  }
  return count;
}

void move_loose(Tree& from, Tree& to) {
  for (const auto sort : loose_sorts) {
    to.*sort = merged(std::move(to.*sort), std::exchange(from.*sort, {}));
  }
}

void note_left_out(const FileGroup& group, Splits& splits) {
  if (!group.sample.empty()) {
    splits.warnings.push_back(
        {"outside-the-splits",
         {{"files", group.files},
          {"path", std::ranges::min(group.sample, {}, &SampleRef::path).path}},
         "data"});
  }
}

// Tables and shards of no split, beside those of a training split, are as IMDB's "unsupervised".
void leave_out_other_parts(FileGroup& unnamed, Splits& splits) {
  for (const std::string_view kind : {"parquet", "arrow", "jsonl", "tar"}) {
    const FileGroup extra = named_with(unnamed, {kind});
    if (extra.files > 0 && named_with(splits.training.others, {kind}).files > 0) {
      note_left_out(extra, splits);
      unnamed.add(extra, -1);
      std::erase_if(unnamed.sample,
                    [&](const SampleRef& file) { return extension_of(file.path) == kind; });
    }
  }
}

} // namespace

Splits split_up(Listing listing, const Roots& roots) {
  Splits splits;
  Tree unnamed;
  const std::array trees = {&splits.training, &splits.validation, &splits.test, &unnamed};
  for (std::size_t i = 0; i < group_count; ++i) {
    Tree& tree = *trees.at(i / sort_count);
    tree.*sorts.at(i % sort_count) = std::move(listing.groups.at(i));
    static_cast<Walked&>(tree) = listing;
  }
  // Among other folders, one may be a class: then nothing but the word may differ.
  const bool whole = loose_in(unnamed).files > 0;
  const std::set<SplitName> trained =
      split_names_in(splits.training, Split::training, roots, whole);
  // As in VoxCeleb, which trains on "dev".
  const bool are_all = !whole && loose_in(splits.training).files == 0 &&
                       loose_in(splits.validation).files > 0 && loose_in(splits.test).files > 0;
  bool has_splits = false;
  for (const Split split : {Split::validation, Split::test}) {
    Tree& tree = *trees.at(static_cast<std::size_t>(split));
    if (std::ranges::any_of(split_names_in(tree, split, roots, whole),
                            [&](const SplitName& name) { return trained.contains(name); })) {
      has_splits = true;
    } else if (!are_all) {
      move_loose(tree, splits.training);
    }
  }
  if (has_splits && !roots.are_several()) { // or one of them may be what lies outside
    splits.training.masks = merged(std::move(splits.training.masks), std::move(unnamed.masks));
    note_left_out(unnamed.media.files > unnamed.images.files ? unnamed.media : unnamed.images,
                  splits);
  } else {
    move_loose(unnamed, splits.training);
  }
  if (splits.validation.others.files + splits.test.others.files > 0 && !roots.are_several()) {
    leave_out_other_parts(unnamed.others, splits);
  }
  splits.training.others = merged(std::move(splits.training.others), std::move(unnamed.others));
  const bool has_sisters = !is_empty(splits.validation) || !is_empty(splits.test);
  for (Tree* tree : trees) {
    tree->has_sisters = has_sisters;
  }
  return splits;
}

bool is_empty(const Tree& tree) {
  return std::ranges::all_of(sorts, [&](auto sort) { return (tree.*sort).sample.empty(); });
}

} // namespace advisor
