#include "configs.hpp"

#include "advisor/base/text.hpp"
#include "advisor/dataset/image.hpp"
#include "bytes.hpp"
#include "input_file.hpp"

#include <algorithm>

namespace advisor {
namespace {

// From the YAML at the top of its README, where each is named twice.
std::set<std::string> configs_on_card(const Tree& tree, const Roots& roots) try {
  constexpr std::size_t most_card_bytes = 1U << 20U;
  const auto card = std::ranges::find_if(tree.others.sample, [&](const SampleRef& file) {
    return roots.below(file.path) == "README.md";
  });
  Bytes bytes;
  if (card != tree.others.sample.end()) {
    InputFile(*card).read(0, most_card_bytes, bytes);
  }
  std::set<std::string> names;
  for (const std::string& line : split(as_chars(bytes), '\n')) {
    if (constexpr std::string_view key = "- config_name:"; trim(line).starts_with(key)) {
      names.emplace(trim(trim(line).substr(key.size())));
    }
  }
  return names;
} catch (const BadSample&) {
  return {};
}

// The folder above the name of its split, and whether there is such a name.
std::pair<std::string, bool> config_folder_of(std::string_view path) {
  std::string folder;
  for (const std::string& name : split(path, '/')) {
    if (place_within({}, name).split) {
      return {folder, true};
    }
    folder += (folder.empty() ? "" : "/") + name;
  }
  return {std::string(folder_of(path)), false};
}

} // namespace

void refuse_several_configs(const Tree& training, const Roots& roots) {
  if (!roots.is_one_path() ||
      training.images.files + training.media.files > training.others.files) {
    return;
  }
  std::set<std::string> folders;
  bool are_split_tables = true;
  for (const SampleRef& file :
       named_with(training.others, {"parquet", "arrow", "jsonl", "json", "tar"}).sample) {
    const std::string extension = extension_of(file.path);
    const auto [folder, has_split] = config_folder_of(roots.below(file.path));
    const std::string_view name = file_name_of(file.path);
    const bool describes = name == "state.json" || name == "dataset_info.json";
    if (extension != "json" || (has_split && !describes)) {
      folders.insert(folder);
      are_split_tables =
          are_split_tables && has_split && (extension == "parquet" || extension == "arrow");
    }
  }
  if (folders.size() < 2) {
    return;
  }
  // Without a card, folders such as part1/ or day=monday/ are partitions of one.
  const bool are_parts = std::ranges::all_of(folders, [&](const std::string& folder) {
    return folder.find('=') != std::string::npos ||
           without_digits(folder) == without_digits(*folders.begin());
  });
  const std::size_t on_card = configs_on_card(training, roots).size();
  if (on_card > 1 || (on_card == 0 && are_split_tables && !are_parts)) {
    folders.erase("");
    constexpr std::size_t most_named = 5;
    std::vector<std::string> named(folders.begin(), folders.end());
    named.resize(std::min(named.size(), most_named));
    throw InputError({"several-configs", {{"folders", named}}, "data"});
  }
}

} // namespace advisor
