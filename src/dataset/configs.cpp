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
    if (extension != "json" || has_split) { // others only describe a table
      folders.insert(folder);
      are_split_tables =
          are_split_tables && has_split && (extension == "parquet" || extension == "arrow");
    }
  }
  if (folders.size() > 1 && (are_split_tables || configs_on_card(training, roots).size() > 1)) {
    folders.erase("");
    constexpr std::size_t most_named = 5;
    std::vector<std::string> named(folders.begin(), folders.end());
    named.resize(std::min(named.size(), most_named));
    throw InputError({"several-configs", {{"folders", named}}, "data"});
  }
}

} // namespace advisor
