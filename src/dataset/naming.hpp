#pragma once

// What a path says of a file. Names only suggest: splits.cpp and pairing.cpp look for more proof.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

enum class Split : std::uint8_t { training, validation, test, unnamed };

// Sampling each apart keeps a million label files from crowding out the images, and lets the share
// of each that is usable be judged on its own.
enum class Sort : std::uint8_t { image, mask, media, other };

inline constexpr std::size_t sort_count = 4;
inline constexpr std::size_t group_count = 4 * sort_count;

// What the folders above a file say. The outermost that names a split decides it.
struct Place {
  std::optional<Split> split;
  bool masks = false;

  auto operator<=>(const Place&) const = default;
};

// After going down `path`, of one name or several.
Place place_within(Place above, std::string_view path);

// Below `group_count`: the split, times `sort_count`, plus the sort.
std::size_t group_of(const Place& folder, std::string_view path);

// The same, of a file that `--data` may name itself. Then nothing is `below`, and it is trained on.
std::size_t group_of(const Place& folder, std::string_view below, std::string_view path);

Sort sort_by_name(std::string_view path);

// What stands around the word that names a split, without digits: "seg_" and "" in seg_test/1.jpg.
struct SplitName {
  std::string before;
  std::string after;

  auto operator<=>(const SplitName&) const = default;
};
std::optional<SplitName> split_name_in(std::string_view path, Split split);

bool names_images(std::string_view folder);

std::string_view folder_of(std::string_view path);
std::string_view file_name_of(std::string_view path);
std::string extension_of(std::string_view path); // in lower case, under any ".gz"

// In lower case, without its extension and such endings as "_mask": what an image and its mask
// share.
std::string pairing_name(std::string_view path);

std::string without_digits(std::string path);

// What `--data` names. A split that is named there is meant to be trained on, so only what lies
// below counts. A glob names the folder that it starts in.
class Roots {
public:
  explicit Roots(const std::vector<std::string>& patterns);

  [[nodiscard]] std::string_view below(std::string_view path) const;
  [[nodiscard]] bool names(std::string_view path) const { return below(path).empty(); }
  [[nodiscard]] bool are_several() const { return are_several_; }
  [[nodiscard]] bool is_one_path() const { return roots_.size() == 1; } // and no glob

private:
  bool are_several_;
  std::set<std::string, std::less<>> roots_;
};

} // namespace advisor
