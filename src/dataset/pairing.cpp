#include "pairing.hpp"

#include "advisor/base/text.hpp"
#include "input_file.hpp"

#include <algorithm>
#include <utility>

namespace advisor {
namespace {

// Of the files that `is_partner` picks, the share that are named as some image is. Both groups are
// samples, so only some of the pairs can show.
template <class Pick>
double paired_share(const FileGroup& images, const FileGroup& partners, Pick is_partner) {
  if (partners.sample.empty()) {
    return 0;
  }
  std::set<std::string> names;
  for (const SampleRef& image : images.sample) {
    names.insert(pairing_name(image.path));
  }
  double picked = 0;
  double paired = 0;
  for (const SampleRef& file : partners.sample) {
    if (is_partner(file)) {
      picked += 1;
      paired += names.contains(pairing_name(file.path)) ? 1 : 0;
    }
  }
  return paired == 0 ? 0
                     : paired / picked * images.files / static_cast<double>(images.sample.size());
}

// The files of classes such as mask/ and no_mask/ may be numbered alike, so more than names must
// fit.
bool look_like_masks(const Tree& tree) {
  const std::string_view image = tree.images.sample.front().path;
  const std::string_view mask = tree.masks.sample.front().path;
  const std::string_view folder = file_name_of(folder_of(image));
  const bool is_photo = extension_of(mask).starts_with("j");
  constexpr double nearly_all = 0.9;
  return names_images(folder) || names_images(file_name_of(folder_of(folder_of(image)))) ||
         pairing_name(mask) != lower(file_name_of(mask).substr(0, file_name_of(mask).rfind('.'))) ||
         (!is_photo && lower(folder).find("mask") == std::string::npos &&
          (tree.masks.files >= nearly_all * tree.images.files ||
           extension_of(image) != extension_of(mask)));
}

// As in case/images/a.png beside case/masks/, which holds one for each object.
bool have_a_folder_each(const Tree& tree) {
  std::set<std::string_view> cases;
  for (const SampleRef& image : tree.images.sample) {
    cases.insert(folder_of(folder_of(image.path)));
  }
  return cases.size() > 1 && cases.size() == tree.images.sample.size() &&
         std::ranges::any_of(tree.masks.sample, [&](const SampleRef& mask) {
           return cases.contains(folder_of(folder_of(mask.path)));
         });
}

bool is_coco_file(const SampleRef& file, bool can_open) {
  const std::string name = lower(file_name_of(file.path));
  if (!name.ends_with(".json")) {
    return false;
  }
  if (name.starts_with("instances_") || name.find("coco") != std::string::npos) {
    return true;
  }
  Bytes head;
  try {
    InputFile(file).read(0, can_open ? 4096 : 0, head);
  } catch (const BadSample&) {
    return false;
  }
  const std::string text(head.begin(), head.end());
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  return has(R"("categories")") || (has(R"("images")") && has(R"("file_name")"));
}

std::string box_layout(const Tree& tree) {
  constexpr double most = 0.5;
  const auto is_yolo_label = [](const SampleRef& file) {
    return file.path.ends_with(".txt") && file.path.find("labels/") != std::string::npos;
  };
  if (paired_share(tree.images, tree.others, is_yolo_label) > most) {
    return "yolo";
  }
  constexpr std::size_t few = 32; // a file for each image is no COCO
  const auto& others = tree.others.sample;
  return others.size() <= few &&
                 std::ranges::any_of(others,
                                     [&](const SampleRef& file) {
                                       return is_coco_file(file,
                                                           !tree.hold || file.bucket != nullptr);
                                     })
             ? "coco"
             : "";
}

} // namespace

void find_layout(Tree& tree) {
  constexpr double most = 0.5;
  const auto any = [](const SampleRef& /*file*/) { return true; };
  if (tree.images.sample.empty() || tree.masks.sample.empty() || !look_like_masks(tree) ||
      (paired_share(tree.images, tree.masks, any) < most && !have_a_folder_each(tree))) {
    tree.images = merged(std::move(tree.images), std::exchange(tree.masks, {}));
  } else {
    tree.layout = "masks";
  }
  if (tree.images.files == 0) {
    return;
  }
  tree.layout = tree.layout.empty() ? box_layout(tree) : tree.layout;
  if (!tree.layout.empty()) {
    tree.others = {};
  }
}

} // namespace advisor
