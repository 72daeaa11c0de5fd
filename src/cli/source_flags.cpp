#include "source_flags.hpp"

#include "advisor/base/shell_words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::cli {
namespace {

// A path that is there, after a flag or a key that is named for data.
std::string data_named_in(std::string_view command) {
  for (const ShellWords& words : commands_in(command)) {
    std::string flag;
    for (const std::string_view word : words) {
      const std::string text = literal_of(word).value_or("");
      const std::size_t equals = text.find('=');
      const std::string name = equals != std::string::npos ? text.substr(0, equals) : flag;
      const std::string path = text.substr(equals + 1); // all of it, without one
      flag = text.starts_with('-') ? text : "";
      std::error_code ignored;
      if (names_data(name) && std::filesystem::exists(path, ignored)) {
        return path;
      }
    }
  }
  return "";
}

// A machine gets the working folder under another name, and nothing above it.
std::string from_here(const std::string& path) {
  const std::filesystem::path whole = std::filesystem::absolute(path).lexically_normal();
  const std::string inside = whole.lexically_relative(std::filesystem::current_path()).string();
  return inside.starts_with("..") ? whole.string() : inside;
}

std::string with_paths_from_here(const std::string& command) {
  const std::string here = std::filesystem::current_path().string() + "/";
  std::vector<ScriptEdit> edits;
  for (const ShellWords& words : commands_in(command)) {
    for (const std::string_view word : words) {
      const std::string text = literal_of(word).value_or("");
      const std::size_t value = text.find('=') + 1;
      if (text.substr(value).starts_with(
              here)) { // "./" keeps a program from being sought on the PATH
        edits.push_back(
            {word, shell_word(text.substr(0, value) + "./" + text.substr(value + here.size()))});
      }
    }
  }
  return edited(command, edits);
}

// Of a trainer's file, if it names just one.
std::string data_among(const TextsByKey& paths) {
  std::vector<std::string> found;
  for (const auto& [key, path] : paths) {
    if (names_data(key)) {
      found.push_back(path);
    }
  }
  return found.size() == 1 ? found.front() : "";
}

// Beside a script, a flag may only say what could not be read, and then it changes nothing.
bool file_settles(const JobSource& source, std::string_view key) {
  const SourceFile* file = trainer_file_in(source);
  return file != nullptr && source.command.empty() &&
         (file->dialect != Dialect::transformers || key == "sharding");
}

bool is_usual(std::string_view key, const std::string& value) {
  const auto field = std::ranges::find(recipe_fields(), key, &RecipeField::key);
  return field != recipe_fields().end() && field->get({}) == value;
}

TextsByKey typed_settings(const WorkloadFlags& typed, const Profile& profile) {
  TextsByKey settings;
  for (const auto& [key, text] : typed.model.recipe) {
    if (states(typed.model, key)) {
      settings.emplace(key, recipe_field(key).get(profile.recipe).value_or(""));
    }
  }
  if (typed.epochs) {
    settings["epochs"] = fmt::format("{}", profile.epochs);
  }
  if (typed.model.input_size) {
    settings["input_size"] = std::to_string(input_size_of(profile));
  }
  if (typed.keep_checkpoints && profile.kept_checkpoints) {
    settings["keep_checkpoints"] = std::to_string(*profile.kept_checkpoints);
  }
  return settings;
}

} // namespace

void settle_source(const WorkloadFlags& typed, std::optional<JobSource> read, Profile& profile) {
  if (read) {
    profile.source = std::move(read);
    JobSource& fresh = *profile.source;
    fresh.command =
        without_secrets(with_paths_from_here(typed.evidence.train_command.value_or("")));
    for (SourceFile& file : fresh.files) {
      file.path = from_here(file.path);
    }
    for (auto& [key, path] : fresh.paths) {
      path = path.starts_with('~') ? path : from_here(path);
    }
    fresh.data = fresh.files.empty() ? data_named_in(fresh.command) : data_among(fresh.paths);
  }
  // A bucket's address is worth keeping by itself, since an export can stage from it.
  const bool has_data = typed.data.size() == 1 && without_secrets(typed.data[0]) == typed.data[0];
  if (has_data && !profile.source && typed.data[0].starts_with("s3://")) {
    profile.source.emplace();
  }
  if (!profile.source) {
    return;
  }
  JobSource& source = *profile.source;
  if (has_data && data_named_in(source.command).empty() && data_among(source.paths).empty()) {
    source.data = typed.data[0];
  }
  if (source.command.empty() && source.files.empty()) {
    source.data = typed.data.empty() && !typed.dataset ? source.data
                  : has_data                           ? typed.data[0]
                                                       : "";
    return;
  }
  if (typed.model.model && trainer_file_in(source) != nullptr) {
    source.changes["model"] = *typed.model.model;
  }
  for (const auto& [key, value] : typed_settings(typed, profile)) {
    const auto own = source.own.find(key);
    if (own != source.own.end() ? own->second != value
                                : !is_usual(key, value) && file_settles(source, key)) {
      source.changes[key] = value;
    } else {
      source.changes.erase(key);
    }
  }
}

} // namespace advisor::cli
