#include "naming.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cctype>

namespace advisor {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) {
  return std::ranges::any_of(words, [&](std::string_view known) {
    return std::ranges::equal(word, known,
                              [](unsigned char a, char b) { return std::tolower(a) == b; });
  });
}

// Calls `take` with each word, until it returns true. TrainImages is two, and so is trainannot.
template <class Take> void for_each_word(std::string_view name, Take take) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  for (const auto* end = name.begin(); end != name.end();) {
    const auto* start = std::find_if(end, name.end(), is_letter);
    end = std::find_if_not(start, name.end(), is_letter);
    std::string_view word(start, end);
    for (const std::string_view first : {"train", "val", "test"}) {
      if (word.size() > first.size() && is_among(word.substr(0, first.size()), {first}) &&
          is_among(word.substr(first.size()),
                   {"a", "b", "set", "data", "images", "annot", "labels", "masks", "list"})) {
        if (take(word.substr(0, first.size()))) {
          return;
        }
        word.remove_prefix(first.size());
      }
    }
    if (!word.empty() && take(word)) {
      return;
    }
  }
}

std::optional<Split> split_of_word(std::string_view word) {
  if (is_among(word, {"train", "training", "trainval"})) {
    return Split::training;
  }
  if (is_among(word, {"val", "valid", "validation", "dev", "eval", "testval"})) {
    return Split::validation;
  }
  return is_among(word, {"test", "testing"}) ? std::optional(Split::test) : std::nullopt;
}

bool is_mask_word(std::string_view word) {
  return is_among(word, {"mask",
                         "masks",
                         "label",
                         "labels",
                         "annotation",
                         "annotations",
                         "ann",
                         "annot",
                         "gt",
                         "gtfine",
                         "gtcoarse",
                         "groundtruth",
                         "segmentation",
                         "segmentations",
                         "segmentationclass",
                         "segmentationclassaug",
                         "segmentationobject",
                         "trimaps",
                         "panoptic",
                         "pixelmaps"});
}

bool is_mask_ending(std::string_view word) {
  return is_mask_word(word) ||
         is_among(word, {"seg", "labelids", "labeltrainids", "instanceids", "color"});
}

// "train" in a name overrules the others.
std::optional<Split> split_of_name(std::string_view name) {
  std::optional<Split> found;
  for_each_word(name, [&](std::string_view word) {
    if (const auto split = split_of_word(word); split && (!found || *split < *found)) {
      found = split;
    }
    return false;
  });
  return found;
}

std::string_view without_extension(std::string_view name) {
  return name.substr(0, name.rfind('.'));
}

} // namespace

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string extension_of(std::string_view path) {
  std::string name = lower(file_name_of(path));
  name.resize(name.size() - (name.ends_with(".gz") ? 3 : 0));
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(dot + 1);
}

Sort sort_by_name(std::string_view path) {
  const std::string_view extension = path.substr(path.rfind('.') + 1);
  if (is_among(extension,
               {"jpg", "jpeg", "jfif", "png", "webp", "tif", "tiff", "bmp", "ppm", "pgm"})) {
    return Sort::image;
  }
  return is_among(extension,
                  {"wav", "flac", "mp3", "ogg", "oga",  "opus", "m4a", "aac",  "aif", "aiff", "sph",
                   "mp4", "m4v",  "mov", "mkv", "webm", "avi",  "mpg", "mpeg", "flv", "wmv"})
             ? Sort::media
             : Sort::other;
}

bool names_images(std::string_view folder) {
  bool found = false;
  for_each_word(folder, [&](std::string_view word) {
    return found = is_among(word, {"image", "images", "img", "imgs", "jpegimages", "leftimg"});
  });
  return found;
}

Place place_within(Place above, std::string_view path) {
  for (const std::string& name : split(path, '/')) {
    above.split = above.split ? above.split : split_of_name(name);
    above.masks = above.masks && !names_images(name);
    for_each_word(name, [&](std::string_view word) {
      return above.masks = above.masks || is_mask_word(word);
    });
  }
  return above;
}

std::size_t group_of(const Place& folder, std::string_view path) {
  const std::string_view name = file_name_of(path);
  const Place place = name.size() == path.size()
                          ? folder
                          : place_within(folder, path.substr(0, path.size() - name.size()));
  const Split split = place.split ? *place.split : split_of_name(name).value_or(Split::unnamed);
  Sort sort = sort_by_name(name);
  if (sort == Sort::image) {
    const std::string_view stem = without_extension(name);
    const std::size_t ending = stem.find_last_of("_-.");
    const bool ends_as_mask =
        ending != std::string_view::npos && is_mask_ending(stem.substr(ending + 1));
    sort = place.masks || ends_as_mask ? Sort::mask : sort;
  }
  return static_cast<std::size_t>(split) * sort_count + static_cast<std::size_t>(sort);
}

std::size_t group_of(const Place& folder, std::string_view below, std::string_view path) {
  return below.empty() ? static_cast<std::size_t>(sort_by_name(path)) : group_of(folder, below);
}

std::optional<SplitName> split_name_in(std::string_view path, Split split) {
  std::optional<SplitName> found;
  for (const std::string& name : advisor::split(path, '/')) {
    for_each_word(name, [&](std::string_view word) {
      if (!found && split_of_word(word) == split) {
        const auto at = static_cast<std::size_t>(word.data() - name.data());
        found = {without_digits(lower(name.substr(0, at))),
                 without_digits(lower(name.substr(at + word.size())))};
      }
      return found.has_value();
    });
  }
  return found;
}

std::string pairing_name(std::string_view path) {
  std::string_view name = without_extension(file_name_of(path));
  for (std::size_t at = 0; (at = name.find_last_of("_-.")) != std::string_view::npos;) {
    const std::string_view ending = name.substr(at + 1);
    if (!is_mask_ending(ending) && !is_among(ending, {"leftimg8bit", "image", "img", "sat", "l"})) {
      break;
    }
    name = name.substr(0, at);
  }
  return lower(name);
}

std::string without_digits(std::string path) {
  std::erase_if(path, [](char c) { return c >= '0' && c <= '9'; });
  return path;
}

Roots::Roots(const std::vector<std::string>& patterns) : are_several_(patterns.size() > 1) {
  const auto add = [&](std::string root) {
    root.erase(root.find_last_not_of('/') + 1);
    roots_.insert(std::move(root));
  };
  for (const std::string& pattern : patterns) {
    add(pattern); // a real name may hold such characters
    if (const std::size_t wild = pattern.find_first_of("*?[{"); wild != std::string::npos) {
      add(pattern.substr(0, pattern.rfind('/', wild) + 1));
    }
  }
}

std::string_view Roots::below(std::string_view path) const {
  for (std::size_t end = path.find_last_not_of('/') + 1; end != 0 && end != std::string_view::npos;
       end = path.rfind('/', end - 1)) {
    if (roots_.contains(path.substr(0, end))) {
      return path.substr(std::min(path.find_first_not_of('/', end), path.size()));
    }
  }
  return roots_.contains("") ? path : file_name_of(path);
}

} // namespace advisor
