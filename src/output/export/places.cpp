#include "places.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/shell_words.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::string_view installing_rclone =
    R"(command -v rclone >/dev/null || $(command -v sudo) sh -c 'apt-get -qq update && apt-get -qq install -y rclone ca-certificates' || { echo "advisor: this job needs rclone, to copy from and to its buckets" >&2; exit 1; }
)";

bool is_plain_name(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_/") == std::string::npos;
}

std::string scheme_of(const Place& place) { return place.top.substr(0, place.top.find(':')); }

std::string azure_account_of(const Place& place) {
  const std::string rest = place.top.substr(place.top.find("://") + 3);
  return fold(rest.substr(0, rest.find('.')));
}

std::string remote_of(const Place& place) {
  const std::string scheme = scheme_of(place);
  return scheme == "https" ? "azure_" + azure_account_of(place) : "advisor_" + scheme;
}

} // namespace

Place parse_place(std::string_view text, std::string_view flag) {
  const std::string url(trim(text));
  if (url.empty() || lower(url) == "none") {
    return {url.empty() ? Place::Kind::unstated : Place::Kind::none};
  }
  if (url.starts_with('/')) {
    return folder_at(url);
  }
  const std::size_t scheme_end = std::min(url.find(':'), url.size());
  const std::string scheme = lower(url.substr(0, scheme_end));
  const std::vector<std::string> parts =
      split(url.substr(std::min(scheme_end + 1, url.size())), '/');
  const bool is_azure =
      scheme == "https" && !parts.empty() && parts.front().ends_with(".blob.core.windows.net");
  const auto top = std::min<std::ptrdiff_t>(std::ssize(parts), is_azure ? 2 : 1);
  const std::string name = join({parts.begin(), parts.begin() + top}, "/");
  const bool is_known =
      is_azure ? top == 2 : scheme == "s3" || scheme == "gs" || scheme == "r2" || scheme == "pvc";
  // SkyPilot would fill in a `$` in a bucket's name.
  if (!is_known || !is_plain_name(name) || std::ranges::count(parts, "..") > 0) {
    throw InputError(
        fmt::format("{}: '{}' is not a bucket. Give s3://BUCKET, gs://BUCKET, "
                    "r2://BUCKET or https://ACCOUNT.blob.core.windows.net/CONTAINER, "
                    "with a folder if you like. On Kubernetes pvc:CLAIM works too, and "
                    "so does a /folder that the machines have, or none.",
                    flag, url),
        std::string(flag.substr(2)));
  }
  Place place = scheme == "pvc" ? Place{Place::Kind::claim, name}
                                : Place{Place::Kind::bucket, scheme + "://" + name};
  std::for_each(parts.begin() + top, parts.end(),
                [&](const std::string& part) { place.inside += "/" + part; });
  return place;
}

bool Place::names_a_file() const {
  const std::string path = lower(kind == Kind::folder ? top : inside);
  return std::ranges::any_of(
      split("json jsonl ndjson parquet arrow csv tsv txt gz zst tar tgz zip bin npy h5 yaml yml py",
            ' '),
      [&](const std::string& ending) { return path.ends_with("." + ending); });
}

Place folder_at(std::string path) { return {Place::Kind::folder, std::move(path)}; }

std::string as_word(const Place& place) {
  if (place.kind != Place::Kind::bucket) {
    return shell_word(place.top + place.inside);
  }
  return shell_word(fmt::format("{}:{}{}", remote_of(place),
                                place.top.substr(place.top.rfind('/') + 1), place.inside));
}

// Variables name each remote, since the rclone of older systems takes no settings in a path.
std::string reaching(const Place& place) {
  if (place.kind != Place::Kind::bucket) {
    return "";
  }
  const std::string scheme = scheme_of(place);
  const std::string settings =
      scheme == "s3"
          ? R"(TYPE=s3 PROVIDER=${provider:-AWS} ENV_AUTH=true NO_CHECK_BUCKET=true ENDPOINT="${AWS_ENDPOINT_URL-}")"
      : scheme == "gs" ? "TYPE=gcs ENV_AUTH=true BUCKET_POLICY_ONLY=true"
      : scheme == "r2"
          ? R"(TYPE=s3 PROVIDER=Other ENV_AUTH=true PROFILE=r2 )"
            R"(SHARED_CREDENTIALS_FILE="$HOME/.cloudflare/r2.credentials" )"
            R"x(ENDPOINT="https://$(cat<"$HOME/.cloudflare/accountid").r2.cloudflarestorage.com")x"
          : "TYPE=azureblob ENV_AUTH=true ACCOUNT=" + azure_account_of(place);
  std::string remote = remote_of(place);
  std::ranges::transform(remote, remote.begin(), [](unsigned char c) { return std::toupper(c); });
  std::string line = scheme == "s3" ? "provider=${AWS_ENDPOINT_URL:+Other}\n" : "";
  line += "export RCLONE_CONFIG=/dev/null";
  for (const std::string& setting : split(settings, ' ')) {
    line += fmt::format(" RCLONE_CONFIG_{}_{}", remote, setting);
  }
  // Few roles may make a bucket, so rclone tries only where that is meant.
  const std::string making =
      place.is_new ? fmt::format("RCLONE_CONFIG_{}_NO_CHECK_BUCKET=false rclone mkdir {} || exit\n",
                                 remote, as_word(place))
                   : "";
  return fmt::format("{}{}\n{}", installing_rclone, line, making);
}

} // namespace advisor
