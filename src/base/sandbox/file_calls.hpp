#pragma once

// The many system calls that name a file, in one form.

#include "calls.hpp"

#include <fcntl.h>

namespace advisor::sandboxing {

enum class Verb : std::uint8_t {
  // These only look.
  stat,
  statx,
  access,
  read_link,
  list,
  working_folder,
  consult, // any other: it is run, or its attributes or its file system are read
  // These may need a file or a folder to be writable.
  enter,
  open,
  truncate,
  set_mode,
  set_owner,
  set_times,
  set_attribute,
  make_folder,
  make_node,
  make_symlink,
  link,
  remove,
  rename,
  bind,
  connect,
};

struct Name {
  int folder = AT_FDCWD; // a descriptor of the caller's
  std::string path;      // empty for that descriptor itself
  bool follow = true;    // a link at its end
};

struct FileCall {
  Verb verb = Verb::consult;
  Name name;
  Name second;           // the new name, of a rename or a link
  int flags = 0;         // O_ of an open, RENAME_ of a rename, and otherwise AT_
  int path_argument = 0; // which it is
  int rest = 0;          // the first argument after the name and an open's flags
};

inline constexpr int writing_flags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;

enum class Watch : std::uint8_t { writes, reads_too };
std::vector<Trap> file_traps(Watch watch);

// Empty if it names no file. Sockets' calls are read elsewhere.
std::optional<FileCall> read_file_call(Call& call);

// What stands between the command and the host's files.
class FileLayer {
public:
  FileLayer() = default;
  FileLayer(const FileLayer&) = delete;
  FileLayer& operator=(const FileLayer&) = delete;
  FileLayer(FileLayer&&) = delete;
  FileLayer& operator=(FileLayer&&) = delete;
  virtual ~FileLayer() = default;

  virtual Answer answer(Call& call, const FileCall& asked) = 0;

protected:
  struct Entry {
    mode_t type = 0; // zero if there is none
    std::string target;
  };

  // The path that the name leads to, as the command sees it. Its last part need not exist. Throws
  // as `checked`. What has no path, such as a pipe, keeps its name in /proc.
  std::string resolve(const Call& call, const Name& name);

  static Entry entry_at(const std::string& real);

private:
  virtual Entry look_up(const std::string& path) = 0;

  // The command's name for a path that /proc gave us.
  virtual std::string as_seen(const std::string& real) = 0;
};

} // namespace advisor::sandboxing
