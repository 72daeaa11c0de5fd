#pragma once

// Files are handed to another program where their library is large or optional, or where bad input
// can crash it. The program is given four more arguments, each a file:
//
//   JOB      a record a file, ended by a zero byte: "BYTES START_S LENGTH_S PATH"
//   SCRATCH  the bytes that it last asked for
//   ANSWERS  a pipe, on which each line that it prints is answered with a 64-bit number
//   OUTPUT   for what is too large for a line
//
// It prints "ready", and then a line of JSON for each file in turn. A file with no PATH is in a
// bucket or in our memory: "read OFFSET COUNT" is answered with how much of it is in SCRATCH.

#include "advisor/base/json.hpp"
#include "advisor/dataset/dataset.hpp"

namespace advisor {

struct Reply {
  std::optional<JsonView> json;
  std::string problem; // in place of that, for a file that cannot be used
  std::string output;
};

struct Reader {
  std::vector<std::string> command;
  Finding if_absent; // thrown, with a detail "output", if it does not get ready
};

// Calls `take` with each file's index and reply, until it returns false or `stop` is true. The time
// does not stop it before the first sound reply, unless many files were bad. In later `rounds` over
// the files, the index counts on.
void read_in_process(const Reader& reader, std::span<const SampleRef> files, const TimeUp& stop,
                     const std::function<bool(std::size_t, const Reply&)>& take,
                     std::size_t rounds = 1);

// Throws a Failure if it was not built.
Reader media_reader(std::string_view task, SampleKind kind, const ClipSettings& clip = {},
                    int short_side = 0);

} // namespace advisor
