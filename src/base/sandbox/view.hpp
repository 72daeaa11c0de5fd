#pragma once

#include "mounts.hpp"
#include "system.hpp"

#include <map>
#include <set>

namespace advisor::sandboxing {

// A second tree of mounts that shows the host's files, each writable folder under an overlay. It is
// the command's root. Its methods take paths as the command sees them, which are also the host's.
class View {
public:
  // The host's mounts must be frozen. `places` are where the command is likely to work.
  View(const Setup& setup, std::vector<Mount> mounts, std::vector<std::string> places);

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string inside(const std::string& path) const { return root_ + path; }

  // Folders that are writable on the host, and could not be overlaid.
  [[nodiscard]] const std::vector<std::string>& read_only() const { return read_only_; }
  [[nodiscard]] bool is_host_mount(const std::string& path) const;

  // An overlay cannot copy a file or a folder whose owner or group our user namespace lacks.
  [[nodiscard]] bool is_foreign(const struct stat& status) const;

  // Lets the folder be changed though it, or one above it, is foreign.
  void open_up(const std::string& folder);

  // Whether `open_up` mounted it. What lies beneath such a mount can be neither moved nor removed.
  [[nodiscard]] bool was_opened_up(const std::string& path) const { return late_.contains(path); }
  [[nodiscard]] bool is_bound_file(const std::string& path) const { return bound_.contains(path); }

  // Takes away our mount at that path. False if there is none.
  bool unmount(const std::string& path);

private:
  void place(const std::string& path);
  bool overlay(const std::string& path);
  bool rebuild(const std::string& path);
  void mirror(const std::string& from, const std::string& to) const;
  void make_devices();
  void make_proc() const;
  void show_scratch() const;
  std::string new_layer(const std::string& path);
  [[nodiscard]] std::vector<std::string> mounts_just_below(const std::string& path) const;

  const Setup& setup_;
  std::vector<Mount> mounts_;
  std::vector<std::string> places_;
  std::string root_;
  int layers_ = 0;
  std::optional<uid_t> foreign_user_; // what an unmapped id reads as, if there are any
  std::optional<gid_t> foreign_group_;
  std::map<std::string, std::string> uppers_; // of each folder we mounted; empty if no overlay
  std::set<std::string> bound_;
  std::set<std::string> late_;
  std::vector<std::string> read_only_;
};

} // namespace advisor::sandboxing
