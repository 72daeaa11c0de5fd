#include "results.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace advisor {
namespace {

constexpr const char* results_mount = "/results";

// The first write shows that the bucket can be written, before any training is paid for. Files are
// told by their change time, which a move or an unpacking cannot set back. The clock is coarse, so
// the command starts a second after the mark.
constexpr std::string_view copying_script = R"(export ADVISOR_RESULTS={folder}/"$SKYPILOT_TASK_ID"
copies=$ADVISOR_RESULTS/node-$SKYPILOT_NODE_RANK
mkdir -p "$copies" && echo running >"$copies.status" && began=$(mktemp) && sleep 1 || exit
(
{script}
)
status=$?
for try in $(seq 30); do
  find . -type f -cnewer "$began" -exec cp --parents -t "$copies" {{}} + && break
  [ "$try" = 30 ] && status=1 || sleep 60
done
echo "exit $status" >"$copies.status"
{wait}exit $status
)";

// SkyPilot kills the other nodes' scripts as soon as one fails, and they may still be copying.
constexpr std::string_view waiting_script =
    R"([ $status = 0 ] || timeout 30m sh -c 'while grep -qx running "$0"/node-*.status; do sleep 2; done' "$ADVISOR_RESULTS"
)";

struct ResultsPlace {
  Json storage;       // as SkyPilot's file_mounts take it
  std::string folder; // in the bucket, with a slash before each part
  std::string words;
};

// A bucket's name must be new to the whole cloud. This one is the same at each export, so that
// buckets do not pile up, and differs by region, so that no copy pays to leave one.
ResultsPlace made_bucket(const Candidate& row) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const std::string name = fmt::format(
      "advisor-results-{:016x}",
      digest_of(fmt::format("{} {} {} {} {}", read_small_file("/etc/machine-id").value_or(""),
                            host.data(), ::getuid(), row.cloud, row.region)));
  return {Json::object({{"name", name}, {"persistent", true}}), "",
          fmt::format("the bucket {}, which SkyPilot makes", name)};
}

// SkyPilot mounts only the top of a bucket, and would fill in a `$` in its name.
ResultsPlace given_bucket(const std::string& url) {
  const std::size_t scheme_end = std::min(url.find("://"), url.size());
  const std::string scheme = lower(url.substr(0, scheme_end));
  std::vector<std::string> parts = split(url.substr(std::min(scheme_end + 3, url.size())), '/');
  std::erase(parts, "");
  const bool is_azure =
      scheme == "https" && !parts.empty() && parts.front().ends_with(".blob.core.windows.net");
  const auto top = std::min<std::ptrdiff_t>(std::ssize(parts), is_azure ? 2 : 1);
  const std::string bucket = join({parts.begin(), parts.begin() + top}, "/");
  const bool is_known =
      is_azure ? top == 2 : (scheme == "s3" || scheme == "gs" || scheme == "r2") && top == 1;
  if (!is_known || std::ranges::count(parts, "..") > 0 ||
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_/") != std::string::npos) {
    throw InputError(fmt::format("--results: '{}' is not a bucket. Give s3://BUCKET, gs://BUCKET, "
                                 "r2://BUCKET or https://ACCOUNT.blob.core.windows.net/CONTAINER, "
                                 "with a folder if you like, or none.",
                                 url),
                     "results");
  }
  ResultsPlace place{Json::object({{"source", scheme + "://" + bucket}}), "", url};
  std::for_each(parts.begin() + top, parts.end(),
                [&](const std::string& part) { place.folder += "/" + part; });
  return place;
}

} // namespace

KeptResults keeping_results(Deployment& job, const std::string& script, bool deletes_machines) {
  const std::string given(trim(job.options().results));
  if (lower(given) == "none" || (given.empty() && !deletes_machines)) {
    return {{}, script};
  }
  job.require(script, "--command", "what makes the results that --results keeps");
  ResultsPlace place = given.empty() ? made_bucket(job.row()) : given_bucket(given);
  job.note(fmt::format("when the command ends, what it wrote in its working folder is copied to "
                       "{}. The plan's bill leaves that storage out.{}",
                       place.words,
                       given.empty() ? " Give --results to name a bucket of your own, or --results "
                                       "none if the command keeps its results itself."
                                     : ""));
  const std::string folder = fmt::format("{}{}/{}", results_mount, place.folder, job.name());
  return {Json::object({{results_mount, place.storage.set("mode", "MOUNT")}}),
          fmt::format(copying_script, fmt::arg("folder", shell_quoted(folder)),
                      fmt::arg("script", script),
                      fmt::arg("wait", job.row().nodes > 1 ? waiting_script : ""))};
}

} // namespace advisor
