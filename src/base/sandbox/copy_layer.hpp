#pragma once

#include "changes.hpp"
#include "file_calls.hpp"

#include <unordered_map>

namespace advisor::sandboxing {

// Where there can be no overlay, this answers every call that names a file, from the host's files
// and the command's changes. No call that would change a file of the host's goes on to the kernel.
class CopyLayer : public FileLayer {
public:
  explicit CopyLayer(const Setup& setup) : setup_(setup), changes_(setup.scratch) {}

  Answer answer(Call& call, const FileCall& asked) override;

  Changes& changes() { return changes_; }

private:
  Entry look_up(const std::string& path) override;
  std::string as_seen(const std::string& real) override;

  Answer look(Call& call, const FileCall& asked, const std::string& path);
  Answer list(Call& call, const std::string& folder);
  Answer open(Call& call, const FileCall& asked, const std::string& path);
  Answer change(Call& call, const FileCall& asked, const std::string& path);
  Answer make(Call& call, const FileCall& asked, const std::string& path);
  Answer use_socket(Call& call, const FileCall& asked, const std::string& path);

  struct Listed {
    std::uint64_t position = 0;
    std::string name;
    unsigned char type = 0;
  };

  const Setup& setup_;
  Changes changes_;
  bool diverged_ = false; // the kernel would not find by this call's name what we found
  std::unordered_map<std::string, Entry> host_folders_;
  std::string listed_folder_;
  std::vector<Listed> listed_;
  int sockets_ = 0;
};

} // namespace advisor::sandboxing
