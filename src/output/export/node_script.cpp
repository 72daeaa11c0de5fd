#include "node_script.hpp"

#include "advisor/base/shell_words.hpp"
#include "job_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace advisor {
namespace {

// With the working folder go the models that the job downloads.
constexpr std::string_view moving_to_the_large_disk =
    R"x(if [ -d {0} ] && [ "$(stat -c %d .)" != "$(stat -c %d {0})" ]; then
  mkdir -p {0}/work && {{ [ "$PWD" = / ] || cp -a . {0}/work; }} && cd {0}/work || exit
  export HF_HUB_CACHE={0}/models
fi
)x";

bool streams_from_bucket(const Candidate& row) {
  return stores_on(row, StorageKind::object) && row.hours_by_phase.staging == 0;
}

bool is_on_each_node(const Candidate& row) {
  return !row.storage ||
         (row.storage->kind != StorageKind::file && row.storage->kind != StorageKind::object);
}

// Loose files cost a request each, so many are fetched at once, as the plan assumes.
std::string fetching(const Place& place, std::string_view folder) {
  return place.kind == Place::Kind::bucket
             ? fmt::format("rclone copy --transfers 64 --checkers 64 {} {} || exit\n",
                           as_word(place), folder)
             : fmt::format("if [ -d {0} ]; then cp -a {0}/. {1}; else cp {0} {1}; fi || exit\n",
                           as_word(place), folder);
}

std::string staging(Deployment& job, const NodeTerms& terms) {
  const Place& data = terms.data;
  const Candidate& row = job.row();
  if (data.kind == Place::Kind::bucket && streams_from_bucket(row) && !row.cloud.empty() &&
      terms.has_own_folder) {
    return fmt::format("export ADVISOR_DATA={}\n", shell_word(data.top + data.inside));
  }
  if (data.kind != Place::Kind::bucket && (terms.data_folder.empty() || !is_on_each_node(row))) {
    return fmt::format("export ADVISOR_DATA={}\n", as_word(data));
  }
  if (stores_on(row, StorageKind::file)) {
    throw InputError(
        fmt::format("--data-from: the plan reads from {}, a shared file system. Create it, "
                    "copy the data there, and give its folder or its claim as --data-from.",
                    row.storage.value_or(StorageReport{}).tier),
        "data-from");
  }
  if (!row.storage && !job.plan().workload.dataset) {
    job.note(
        "the plan did not measure the data, so its disk, time and bill leave the staging out.");
  }
  const std::string name =
      shell_word(std::filesystem::path(data.top + data.inside).filename().string());
  // A bucket has no folders, so a mistyped one copies nothing, without an error.
  return fmt::format(R"(export ADVISOR_DATA={0}
mkdir -p "$ADVISOR_DATA" || exit
{1}case $(ls -A "$ADVISOR_DATA") in
  '' | lost+found) echo "advisor: there is nothing in" {2} >&2; exit 1 ;;
  {3}) [ -d "$ADVISOR_DATA"/{3} ] || ADVISOR_DATA=$ADVISOR_DATA/{3} ;;
esac
)",
                     terms.data_folder, fetching(data, R"("$ADVISOR_DATA")"),
                     shell_word(data.top + data.inside), name);
}

void note_data(Deployment& job, const NodeTerms& terms) {
  const Candidate& row = job.row();
  if (row.hours_by_phase.conversion > 0) {
    job.note("pack the files into records first, as the plan does.");
  }
  if (terms.data.kind == Place::Kind::unstated && terms.has_own_folder && row.storage &&
      is_on_each_node(row)) {
    job.note(
        fmt::format("where is the data? Give --data-from URL to have it staged. Until then, your "
                    "command must copy it to {} on each node.",
                    terms.data_folder));
  } else if (terms.has_own_folder) {
    job.note_shared_storage();
  }
}

} // namespace

std::string node_script(Deployment& job, const NodeTerms& terms) {
  job.require(job.command(), "--command", "what trains the model");
  for (const Place* place : {&terms.code, &terms.data, &terms.keeping.place}) {
    if (place->kind == Place::Kind::claim) {
      throw InputError(fmt::format("pvc:{} is a claim of Kubernetes. Name a bucket, or export to "
                                   "kubernetes.",
                                   place->top));
    }
  }
  std::string script;
  for (const std::string& name : secrets_of(job)) {
    script += fmt::format(": \"${{{}:?the job needs this variable}}\"\n", name);
  }
  script += terms.first_lines;
  for (const Place* place : {&terms.code, &terms.data, &terms.keeping.place}) {
    const bool is_unread =
        place == &terms.data && streams_from_bucket(job.row()) && terms.has_own_folder;
    for (const std::string& line : split(is_unread ? "" : reaching(*place), '\n')) {
      script += script.find(line) == std::string::npos ? line + "\n" : "";
    }
  }
  if (!terms.work_disk.empty()) {
    script += fmt::format(moving_to_the_large_disk, terms.work_disk);
  }
  if (terms.code.is_somewhere()) {
    script += fetching(terms.code, ".");
  }
  if (terms.runs_setup && !job.options().setup.empty()) {
    script += fmt::format("{{\n{}\n}} || exit\n", job.options().setup);
  }
  if (terms.data.is_somewhere()) {
    script += staging(job, terms);
  }
  note_data(job, terms);
  const bool keeps = terms.keeping.place.is_somewhere();
  const JobCommand own =
      with_settings(job, {.has_data = terms.data.is_somewhere(),
                          .is_elsewhere = terms.has_own_folder,
                          .keeps_folder = keeps || (terms.has_own_folder && job.runs_own_command()),
                          .resumes = keeps && job.is_spot(),
                          .trial = terms.trial});
  if (!keeps && terms.has_own_folder) {
    job.note_checkpoints();
  }
  return script + keeping_results(job, terms.keeping, terms.rendezvous.node_rank,
                                  own.preparing + launching(job, own.command, terms.rendezvous));
}

Place data_place(Deployment& job) {
  const std::string& given = job.options().data;
  const std::string& own = job.source().data;
  if (trim(given).empty() && own.starts_with("s3://") &&
      own.find_first_of("*?[{") == std::string::npos) {
    return parse_place(own, "--data-from");
  }
  // One small file, or a trainer's text, goes along with the code.
  const bool is_staged = job.row().hours_by_phase.staging > 0;
  const bool goes_along =
      !is_staged && !is_outside(own) &&
      (folder_at(own).names_a_file() || trainer_file_in(job.source()) != nullptr);
  if (own.empty() ? !is_staged : goes_along) {
    return parse_place(given, "--data-from");
  }
  return asked_place(
      job, given, "--data-from",
      fmt::format("the bucket to stage {} from, or none if the command finds it by itself",
                  own.empty() ? "the data" : own));
}

Place asked_place(const Deployment& job, const std::string& given, std::string_view flag,
                  std::string_view what) {
  if (job.runs_own_command()) {
    job.require(std::string(trim(given)), flag, what);
  }
  return parse_place(given, flag);
}

std::vector<std::string> secrets_of(const Deployment& job) {
  // The user's own command may get its variables in any way.
  std::vector<std::string> names =
      job.runs_own_command() ? variables_read_by(job.command()) : std::vector<std::string>();
  for (const std::string& name : job.options().secrets) {
    if (!matches_pattern("[a-z_]*", name) || matches_pattern("*[!a-z0-9_]*", name)) {
      throw InputError(
          "--secret takes the name of a variable, such as HF_TOKEN, and not its value.", "secret");
    }
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

} // namespace advisor
