#include "job_paths.hpp"

#include "command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace advisor {
namespace {

bool names_output(const std::string& key) {
  const std::string name = fold(key);
  return std::ranges::any_of(
             split("out out*dir output* save* project *rootdir workdir logdir expdir result* "
                   "c*kp*tdir c*kp*tsdir modeldir",
                   ' '),
             [&](const std::string& pattern) { return matches_pattern(pattern, name); }) &&
         !names_data(key);
}

bool is_staged(const JobSource& source, const std::string& key, const std::string& path,
               bool has_data) {
  return has_data && names_data(key) && path == source.data;
}

} // namespace

void ask_for_outside_paths(Deployment& job) {
  const JobSource& source = job.source();
  std::set<std::string> outside;
  for (const auto& [key, path] : source.paths) {
    if (is_outside(path) && path != source.data) { // the data is asked for apart
      outside.insert(path);
    }
  }
  for (const Start& start :
       trainers_in(job.runs_own_command() ? std::string_view(job.command()) : "")) {
    for (const std::string_view word : start.arguments) {
      if (const std::string path = literal_of(word).value_or("");
          is_outside(path) && path.ends_with(".py")) {
        outside.insert(path);
      }
    }
  }
  if (outside.empty()) {
    return;
  }
  const std::string text = fmt::format("the job reads {}, outside its working folder",
                                       join({outside.begin(), outside.end()}, " and "));
  if (job.runs_own_command() && job.options().setup.empty() && job.options().image.empty()) {
    throw InputError(text + ". Give a --setup CMD that installs the job and puts that there, or an "
                            "--image that has it.",
                     "setup");
  }
  job.note(text + ", so the machines must have that.");
}

Entries path_entries(const JobSource& source, bool has_data) {
  Entries entries;
  for (const auto& [key, path] : source.paths) {
    if (is_staged(source, key, path, has_data)) {
      entries.push_back({key, R"("$ADVISOR_DATA")"});
    } else if (!is_outside(path)) {
      entries.push_back({key, json_text(path)});
    }
  }
  return entries;
}

std::string with_programs_by_name(const std::string& command) {
  std::vector<ScriptEdit> edits;
  for (const Start& start : trainers_in(command)) {
    const std::string path = literal_of(start.program).value_or("");
    if (const std::size_t slash = path.rfind('/'); slash != std::string::npos) {
      const std::string name = path.substr(slash + 1);
      edits.push_back({start.program, name.starts_with("python") ? "python" : shell_word(name)});
    }
  }
  return edited(command, edits);
}

std::string with_outputs_inside(Deployment& job, const std::string& command,
                                std::string& preparing) {
  return with_path_replaced(
      command, "output/", [&](const std::string& key, const std::string& path) {
        if (!names_output(key) || !is_outside(path)) {
          return std::optional<std::string>();
        }
        const std::filesystem::path last =
            std::filesystem::path(path.substr(0, path.find_last_not_of("/.") + 1)).filename();
        job.note(
            fmt::format("{} is not kept, so the script writes to output/{}.", path, last.string()));
        preparing += fmt::format(
            "mkdir -p {}\n", shell_word("output/" + (last.has_extension() ? "" : last.string())));
        return std::optional(last.string());
      });
}

std::string with_staged_data(Deployment& job, const std::string& command) {
  std::string own = job.source().data;
  own.erase(own.find_last_not_of('/') + 1);
  std::string result = with_path_replaced(
      command, R"("$ADVISOR_DATA")", [&](const std::string& key, const std::string& path) {
        // A bare word after another flag, as in `--name data`, is no path.
        const bool may_be = key.empty() || names_data(key) || path.find('/') != std::string::npos;
        return may_be && !own.empty() && (path == own || path.starts_with(own + "/"))
                   ? std::optional(path.substr(own.size()))
                   : std::nullopt;
      });
  const bool is_in_a_file = std::ranges::any_of(job.source().paths, [&](const auto& each) {
    return is_staged(job.source(), each.first, each.second, true);
  });
  if (!is_in_a_file && result.find("ADVISOR_DATA") == std::string::npos) {
    job.note("nothing that advisor can change names the data, so the job must find it in "
             "$ADVISOR_DATA by itself.");
  }
  return result;
}

} // namespace advisor
