#include "output_guard.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/json.hpp"
#include "advisor/dataset/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace advisor::cli {
namespace {

namespace fs = std::filesystem;

// By the kind of a JSON result, by the key of one that has no kind, or by a file's ending.
constexpr auto writers = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"profile", "profile"},      {"plan", "recommend"},
     {"candidate", "predict"},    {"sweep", "predict"},
     {"diagnosis", "diagnose"},   {"diff", "diff"},
     {"checks", "doctor"},        {"feeds", "catalog update"},
     {"models", "models"},        {"instances", "catalog list"},
     {"gpus", "catalog list"},    {"cpus", "catalog list"},
     {"storage", "catalog list"}, {"regions", "catalog list"},
     {"advisor", "export"},       {"AutoScalingGroupName", "export"},
     {".html", "report"},         {".md", "report"},
     {".csv", "report"},          {".yaml", "export"},
     {".yml", "export"},          {".sh", "export"},
     {".env", "export"}});

std::string_view writer_family(const Command& command) {
  return command.name == "calibrate" ? "profile" : std::string_view(command.name);
}

// The command whose JSON the file holds; empty for any other file.
std::string_view json_writer(const fs::path& file) try {
  const JsonView json = JsonView::load(file);
  const auto* found = std::ranges::find_if(writers, [&](const auto& writer) {
    return json.find("kind") ? json["kind"].text() == writer.first
                             : json.find(writer.first).has_value();
  });
  return found == writers.end() ? "" : found->second;
} catch (const InputError&) {
  return "";
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  std::error_code ignored;
  const fs::path place = fs::weakly_canonical(fs::absolute(file, ignored), ignored);
  for (fs::path above = place; above.has_relative_path();) {
    above = above.parent_path();
    if (is_same_file(above, folder)) {
      return true;
    }
  }
  return false;
}

// People keep results beside their data, so only what could be a sample or its label is data.
bool is_among_data(const fs::path& output, const Texts& patterns) {
  const bool is_result = output.extension() == ".txt" || !json_writer(output).empty();
  return std::ranges::any_of(local_data_paths(patterns), [&](const std::string& path) {
    std::error_code ignored;
    const fs::path folder = fs::absolute(output, ignored).parent_path();
    // A sample may be a link that leads out of the folder.
    return is_same_file(output, path) ||
           (!is_result && (lies_in(output, path) || lies_in(folder / "entry", path)));
  });
}

bool reads(const Flag& flag, const fs::path& output) {
  const Texts values = values_of(flag);
  if (key_of(flag) == "data") {
    return !values.empty() && is_among_data(output, values);
  }
  const auto is_output = [&](const std::string& word) { return is_same_file(word, output); };
  return std::ranges::any_of(values, [&](const std::string& value) {
    return (key_of(flag).ends_with("-cmd") && std::ranges::any_of(split(value, ' '), is_output)) ||
           (names_path(flag) && is_same_file(value, output)) ||
           (may_name_path(flag) && value.find_first_of("./") != std::string::npos &&
            is_same_file(value.substr(0, value.rfind(':')), output)) ||
           (may_name_path(flag) && is_same_file(fs::path(value) / "config.json", output));
  });
}

} // namespace

void guard_output(const Command& command, const Text& config) {
  std::vector<Flag> flags = flags_of(command);
  const auto output_flag = std::ranges::find(flags, "output", key_of);
  const Text output = output_flag == flags.end() ? Text() : *std::get<Text*>(output_flag->target);
  if (!output || output == "-") {
    return;
  }
  flags.erase(output_flag);
  Text config_file = config;
  flags.push_back(config_flag(&config_file));
  std::error_code ignored;
  for (const Flag& flag : fs::is_regular_file(*output, ignored) ? flags : std::vector<Flag>()) {
    const bool is_updated = key_of(flag) == "profile" && writer_family(command) == "profile";
    if (!is_updated && reads(flag, *output)) {
      throw InputError(
          fmt::format("-o {} would overwrite {}. Name another file.", *output,
                      flag.names.starts_with('-') ? "what " + flag.names + " reads" : "the plan"));
    }
  }
  check_writable(*output);
}

void guard_configured_output(const fs::path& output, const fs::path& folder, const Command& command,
                             bool for_this_command) {
  if (output == "-") {
    return;
  }
  if (!lies_in(output, folder.empty() ? "." : folder)) {
    throw InputError(fmt::format("output leads to {}, outside this file's folder. Name a file "
                                 "inside it, or give -o on the command line.",
                                 output.string()));
  }
  if (std::error_code ignored;
      !fs::is_regular_file(output, ignored) || fs::is_empty(output, ignored)) {
    return;
  }
  std::string_view writer = json_writer(output);
  const std::string extension = lower(output.extension().string());
  // Any command prints plain text, so only its own table may name such a file.
  if (writer.empty() && for_this_command &&
      (extension.empty() || extension == ".txt" || extension == ".log")) {
    return;
  }
  if (const auto* ending =
          std::ranges::find(writers, extension, [](const auto& entry) { return entry.first; });
      writer.empty() && ending != writers.end()) {
    writer = ending->second;
  }
  if (writer != writer_family(command)) {
    throw InputError(fmt::format("output would replace {}, which {}. Give this command a file "
                                 "of its own under [{}], or give -o.",
                                 output.string(),
                                 writer.empty() ? "this command may not have written"
                                                : fmt::format("`advisor {}` wrote", writer),
                                 join(split(command.name, ' '), ".")));
  }
}

} // namespace advisor::cli
