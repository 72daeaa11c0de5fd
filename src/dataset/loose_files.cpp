#include "loose_files.hpp"

#include "image_folder.hpp"
#include "input_file.hpp"
#include "media_files.hpp"

#include <algorithm>

namespace advisor {
namespace {

// Recordings with no extension, or with one that we do not know.
bool others_are_media(const Tree& tree) {
  constexpr std::size_t files_to_decide = 5;
  const auto first =
      std::span(tree.others.sample).first(std::min(tree.others.sample.size(), files_to_decide));
  return tree.images.files + tree.media.files == 0 &&
         2 * std::ranges::count_if(first, [](const SampleRef& file) {
           Bytes head;
           try {
             InputFile(file).read(0, 16, head);
           } catch (const BadSample&) {
             return false;
           }
           return looks_like_media(head);
         }) > std::ssize(first);
}

} // namespace

Dataset check_loose_files(Tree tree, const ScanLimits& limits) {
  if (others_are_media(tree)) {
    std::swap(tree.media, tree.others);
  }
  // A video may have a thumbnail or two, and a set of images a video about it.
  const bool is_media =
      tree.media.files > 0 && 3 * tree.media.files >= tree.images.files &&
      (tree.media.bytes >= tree.images.bytes || tree.media.files > tree.images.files);
  if (is_media) {
    if (tree.hold) {
      tree.hold(tree.media, limits);
    }
    return check_media_files(tree, limits);
  }
  if (!tree.hold) {
    return check_image_folder(tree, limits);
  }
  for (FileGroup* group : {&tree.images, &tree.masks, &tree.others}) {
    tree.hold(*group, limits);
  }
  // What is held has been paid for, and takes no time to check.
  return check_image_folder(tree, {.frames = limits.frames});
}

} // namespace advisor
