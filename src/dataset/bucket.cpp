#include "advisor/dataset/bucket.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <algorithm>

namespace advisor {
namespace {

constexpr double timeout_s = 60;
constexpr long stall_s = 5;
constexpr std::size_t max_page_bytes = 16U << 20U;
constexpr std::size_t max_name_bytes = 255;
constexpr std::string_view hash_of_no_body =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

// Such a name can stand in a host's name without changing which host is meant.
bool is_plain(std::string_view name) {
  return !name.empty() && name.size() <= max_name_bytes && url_encoded(name) == name;
}

// An error's other fields repeat the key id and the session token.
std::string error_field(const HttpReply& reply, const char* name) {
  pugi::xml_document document;
  document.load_buffer(reply.body.data(), reply.body.size());
  const std::string value = document.child("Error").child_value(name);
  return is_plain(value) ? value : "";
}

std::string region_named_by(const HttpReply& reply) {
  const auto header = reply.headers.find("x-amz-bucket-region");
  return header != reply.headers.end() && is_plain(header->second) ? header->second
                                                                   : error_field(reply, "Region");
}

// With its parameters in order, as the signature wants them.
std::string list_target(const std::string& prefix, bool by_folder, const std::string& page,
                        std::string_view most = "1000") {
  return fmt::format("?{}{}list-type=2&max-keys={}{}",
                     page.empty() ? "" : "continuation-token=" + url_encoded(page) + "&",
                     by_folder ? "delimiter=%2F&" : "", most,
                     prefix.empty() ? "" : "&prefix=" + url_encoded(prefix));
}

} // namespace

BucketPage parse_bucket_page(std::string_view xml) {
  pugi::xml_document document;
  const bool parsed =
      document.load_buffer(xml.data(), xml.size(),
                           pugi::parse_cdata | pugi::parse_escapes | pugi::parse_ws_pcdata_single);
  const pugi::xml_node root = document.child("ListBucketResult");
  BucketPage page;
  const bool truncated = root.child("IsTruncated").text().as_bool();
  page.next = truncated ? root.child_value("NextContinuationToken") : "";
  if (!parsed || !root || (truncated && page.next.empty())) {
    throw Failure(Finding{"not-a-listing"});
  }
  for (const pugi::xml_node object : root.children("Contents")) {
    const std::string_view storage = object.child_value("StorageClass");
    page.objects.push_back(
        {object.child_value("Key"),
         static_cast<std::uint64_t>(whole_number(object.child_value("Size")).value_or(0)),
         storage == "GLACIER" || storage == "DEEP_ARCHIVE"});
  }
  for (const pugi::xml_node folder : root.children("CommonPrefixes")) {
    page.folders.emplace_back(folder.child_value("Prefix"));
  }
  return page;
}

Bucket::Bucket(std::string name, AwsSettings settings, const std::string& prefix,
               double time_limit_s)
    : name_(std::move(name)), settings_(std::move(settings)), client_(timeout_s, time_limit_s) {
  settings_.region = settings_.region.empty() ? "us-east-1" : settings_.region;
  if (!is_plain(name_)) {
    throw InputError({"bad-bucket-name", {}, "data"});
  }
  if (!is_plain(settings_.region)) {
    throw InputError({"bad-aws-region", {{"region", settings_.region}}});
  }
  const std::string target = list_target(prefix, false, "", "1");
  HttpReply reply = get(target, max_page_bytes);
  if (const std::string region = region_named_by(reply);
      !region.empty() && region != settings_.region) {
    settings_.region = region;
    reply = get(target, max_page_bytes);
  }
  if (reply.status != 200) {
    refuse(reply, url_of(prefix));
  }
}

BucketPage Bucket::list(const std::string& prefix, bool by_folder, const std::string& page) {
  const HttpReply reply = get(list_target(prefix, by_folder, page), max_page_bytes);
  if (reply.status != 200) {
    refuse(reply, url_of(prefix));
  }
  return parse_bucket_page(reply.body);
}

void Bucket::read(const std::string& url, std::uint64_t offset, std::uint64_t count, Bytes& bytes) {
  bytes.clear();
  if (count == 0) {
    return;
  }
  const HttpReply reply = get(url_encoded(url.substr(url_of("").size()), "/"), count,
                              fmt::format("Range: bytes={}-{}", offset, offset + count - 1));
  if (reply.status == 404 || reply.status == 416) {
    throw BadSample(Finding{"object-changed"});
  }
  if (reply.status != 206 && (reply.status != 200 || offset > 0)) {
    refuse(reply, url);
  }
  bytes_read_ += reply.body.size();
  bytes.assign(reply.body.begin(), reply.body.end());
  bytes.resize(std::min<std::uint64_t>(bytes.size(), count));
}

std::string Bucket::url_of(std::string_view key) const {
  return fmt::format("{}{}/{}", bucket_scheme, name_, key);
}

HttpReply Bucket::get(const std::string& target, std::size_t max_bytes, const std::string& range) {
  const std::string& region = settings_.region;
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate does not cover a name with dots in it.
  const std::string root = !is_on_aws() ? fmt::format("{}/{}", settings_.endpoint, name_)
                           : name_.find('.') != std::string::npos
                               ? fmt::format("https://{}/{}", host, name_)
                               : fmt::format("https://{}.{}", name_, host);
  HttpRequest request{.url = fmt::format("{}/{}", root, target),
                      .max_bytes = max_bytes,
                      .stall_s = stall_s,
                      .as_stored = true};
  if (!range.empty()) {
    request.headers.push_back(range);
  }
  if (!settings_.key_id.empty()) {
    request.signer = {settings_.key_id, settings_.secret, region};
    request.headers.push_back(fmt::format("x-amz-content-sha256: {}", hash_of_no_body));
    if (!settings_.session_token.empty()) {
      request.headers.push_back("x-amz-security-token: " + settings_.session_token);
    }
  }
  try {
    return client_.get(request);
  } catch (const Unreachable& error) {
    throw Failure({"bucket-unreachable", {{"url", url_of("")}, {"cause", error.what()}}});
  }
}

void Bucket::refuse(const HttpReply& reply, const std::string& url) const {
  const Finding answer{
      "bucket-answers",
      {{"url", url}, {"code", error_field(reply, "Code")}, {"status", reply.status}}};
  if (reply.status == 404) {
    throw InputError({"no-such-bucket", {{"answer", answer}}, "data"});
  }
  if (reply.status != 400 && reply.status != 401 && reply.status != 403) {
    throw Failure({"bucket-failed", {{"answer", answer}}, "data"});
  }
  if (settings_.key_id.empty()) {
    throw InputError({"bucket-needs-credentials", {{"answer", answer}}, "data"});
  }
  throw InputError({"bucket-refuses-credentials", {{"answer", answer}}, "data"});
}

} // namespace advisor
