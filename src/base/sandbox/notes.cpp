#include "notes.hpp"

#include "system.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace advisor::sandboxing {
namespace {

// A command may try again without end. Its refusals are the kinds from `host` on.
constexpr off_t most_note_bytes = 1U << 20U;

char mark_of(Note kind) { return static_cast<char>('a' + static_cast<int>(kind)); }

} // namespace

Notes::Notes() : file_(::memfd_create("advisor-notes", MFD_CLOEXEC)) {
  must(file_.get(), "memfd_create");
  ::fcntl(file_.get(), F_SETFL, O_APPEND);
}

void Notes::add(Note kind, std::string_view subject) const {
  if (kind < Note::host || ::lseek(file_.get(), 0, SEEK_END) < most_note_bytes) {
    const std::string note = mark_of(kind) + std::string(subject.substr(0, subject.find('\0')));
    [[maybe_unused]] const ssize_t written = ::write(file_.get(), note.c_str(), note.size() + 1);
  }
}

std::vector<std::string> Notes::all(Note kind) const {
  std::string text(static_cast<std::size_t>(::lseek(file_.get(), 0, SEEK_END)), '\0');
  std::vector<std::string> subjects;
  if (::pread(file_.get(), text.data(), text.size(), 0) <= 0) {
    return subjects;
  }
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view note = &text[at];
    if (note.starts_with(mark_of(kind)) && std::ranges::count(subjects, note.substr(1)) == 0) {
      subjects.emplace_back(note.substr(1));
    }
    at += note.size() + 1;
  }
  return subjects;
}

} // namespace advisor::sandboxing
