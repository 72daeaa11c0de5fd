#pragma once

// Where data, code or results lie, as the user names it.

#include <cstdint>
#include <string>
#include <string_view>

namespace advisor {

struct Place {
  enum class Kind : std::uint8_t { unstated, none, bucket, folder, claim };
  Kind kind = Kind::unstated;
  std::string top;     // a bucket's URL, a claim's name, or the whole of a folder's path
  std::string inside;  // with a slash before each part
  bool is_new = false; // the bucket may have to be made

  [[nodiscard]] bool is_somewhere() const { return kind > Kind::none; }
  [[nodiscard]] bool names_a_file() const; // by its ending, since nothing here looks into a bucket
};

// A bucket's URL, "none", a folder from the root, or pvc:NAME. Throws an InputError that names
// `flag`.
Place parse_place(std::string_view text, std::string_view flag);

Place folder_at(std::string path);

// A shell word for `cp`, or for rclone if it is a bucket. rclone finds the machine's credentials.
std::string as_word(const Place& place);

// Shell lines that install rclone if need be, and set it up for that bucket. Empty for a folder.
std::string reaching(const Place& place);

} // namespace advisor
