#pragma once

#include "file_calls.hpp"
#include "view.hpp"

namespace advisor::sandboxing {

// Does for the command what its overlays would refuse: to rename a folder, to change a file that is
// a mount or is foreign, and to move things between two overlays. It sees only writes, and protects
// nothing itself: without it those calls fail.
class OverlayLayer : public FileLayer {
public:
  OverlayLayer(const Setup& setup, View& view) : setup_(setup), view_(view) {}

  Answer answer(Call& call, const FileCall& asked) override;

private:
  Entry look_up(const std::string& path) override { return entry_at(view_.inside(path)); }
  std::string as_seen(const std::string& real) override;

  // Puts a copy that can be changed in the place of a file that cannot.
  void own(const std::string& path, Contents contents = Contents::kept);
  void prepare_to_change(const std::string& path, Contents contents);
  void prepare_folder_of(const std::string& path);
  void remove(const std::string& path, int flags);
  void rename(const std::string& from, const std::string& to, unsigned flags);
  void check_socket(const std::string& path) const;

  const Setup& setup_;
  View& view_;
  std::set<std::string> emptied_; // folders that the command was told it had removed
};

} // namespace advisor::sandboxing
