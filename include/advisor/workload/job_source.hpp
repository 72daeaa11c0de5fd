#pragma once

// What a job was read from, so that an export can run the same. It holds no file's contents, and no
// secret that `without_secrets` knows.

#include "advisor/base/json.hpp"

#include <map>

namespace advisor {

// Whose settings a file or a command line holds. A script's are its own.
enum class Dialect : std::uint8_t {
  axolotl,
  llamafactory,
  llamafactory_v1,
  trl,
  transformers,
  torchtune,
  ultralytics,
  script,
  accelerate,
  deepspeed
};
constexpr auto spellings(Dialect /*tag*/) {
  return std::to_array<std::string_view>({"axolotl", "llamafactory", "llamafactory-v1", "trl",
                                          "transformers", "torchtune", "ultralytics", "script",
                                          "accelerate", "deepspeed"});
}

struct SourceFile {
  std::string path; // as it was typed, or as another file led to it
  Dialect dialect = Dialect::script;
};

using TextsByKey = std::map<std::string, std::string, std::less<>>;

TextsByKey read_texts_by_key(const JsonView& json, std::string_view key); // which may be absent

struct JobSource {
  std::string command;
  std::vector<SourceFile> files;
  std::string data;   // the one path or address of it, where that is known
  std::string output; // the folder that a trainer's file writes to
  // What it runs with by itself: a recipe's keys, and epochs, input_size, workers, ranks and
  // keep_checkpoints. A job that counts steps has those, and step_samples for the size of one.
  // A Lightning script has devices and nodes, and a file may have distributed_type, plugins or
  // method.
  TextsByKey own;
  TextsByKey paths;            // the local files that a trainer's file names, by their dotted keys
  TextsByKey changes;          // of those, by flags
  TextsByKey options;          // the counts and switches that its argument parser had, by flag
  bool is_one_process = false; // nothing in the script joins other GPUs
};

// Null if it has none.
const SourceFile* file_in(const JobSource& source, Dialect dialect);
const SourceFile* trainer_file_in(const JobSource& source);

// Whether a flag or a key is named for the training data.
bool names_data(std::string_view key);

// Whether a path leads out of the working folder, which is all that a machine gets.
inline bool is_outside(std::string_view path) {
  return path.starts_with('/') || path.starts_with('~') || path.starts_with("..");
}

// Each token, key or password in a shell command becomes a variable.
std::string without_secrets(std::string_view command);

// Those that a command reads and does not set, less those that every node has.
std::vector<std::string> variables_read_by(std::string_view command);

JobSource read_job_source(const JsonView& json);
Json to_json(const JobSource& source);

} // namespace advisor
