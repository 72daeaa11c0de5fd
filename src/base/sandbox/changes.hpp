#pragma once

#include "scratch.hpp"
#include "system.hpp"

#include <map>

namespace advisor::sandboxing {

// An overlay that needs no mount: the command's changes, kept at the same paths under the scratch
// folders. Paths have no links in them. Its methods throw as `checked`.
class Changes {
public:
  explicit Changes(const Scratch& scratch);

  enum class State : std::uint8_t {
    host,   // unchanged, whether it exists or not
    merged, // a folder of the host's in which something has changed
    own,    // it lies in the scratch folders alone, as does all below it
    gone
  };
  [[nodiscard]] State state_of(const std::string& path) const;

  // Where it is to be read. For a merged folder, that is the host's.
  [[nodiscard]] std::string located(const std::string& path) const;
  [[nodiscard]] std::string kept_at(const std::string& path) const;

  // The inverse of `kept_at`. Any other path stays as it is.
  [[nodiscard]] std::string standing_for(const std::string& real) const;

  // The scratch folders themselves, which the command uses as they are.
  [[nodiscard]] bool is_scratch(std::string_view path) const;

  // With the type of each, as DT_ numbers.
  [[nodiscard]] std::map<std::string, unsigned char> listing(const std::string& folder) const;

  // Where an existing file or folder can be changed.
  std::string copy(const std::string& path, Contents contents = Contents::kept);

  // `make` creates the entry at the path that it is given.
  void create(const std::string& path, const std::function<long(const char*)>& make);

  void remove(const std::string& path, bool as_folder);
  void rename(const std::string& from, const std::string& to, unsigned flags);

private:
  void merge(const std::string& folder);
  void prepare_folder_of(const std::string& path);
  void copy_whole(const std::string& path);
  void check_removable(const std::string& path, bool as_folder) const;
  void record(const std::string& path, State state);

  const Scratch& scratch_;
  std::string disk_;
  std::string memory_;
  std::map<std::string, State, std::less<>> states_;
};

} // namespace advisor::sandboxing
