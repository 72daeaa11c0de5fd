#pragma once

// An S3 bucket, or one in a store that speaks S3's protocol.

#include "advisor/base/http.hpp"
#include "advisor/dataset/image.hpp"

#include <atomic>

namespace advisor {

inline constexpr std::string_view bucket_scheme = "s3://";

struct AwsSettings {
  std::string key_id; // empty for a public bucket
  std::string secret;
  std::string session_token;
  std::string region;
  std::string endpoint; // empty for AWS itself
};

// From the AWS environment variables, then its profile files. Throws an InputError.
AwsSettings read_aws_settings();

// A section of one of those files, by key. Sub-sections are left out.
std::optional<std::map<std::string, std::string>> ini_section(std::string_view text,
                                                              std::string_view name);

struct BucketObject {
  std::string key;
  std::uint64_t bytes = 0;
  bool archived = false;
};

struct BucketPage {
  std::vector<BucketObject> objects;
  std::vector<std::string> folders;
  std::string next; // empty on the last page
};

// Of a ListObjectsV2 reply. Throws a Failure.
BucketPage parse_bucket_page(std::string_view xml);

// Several threads may use it at once. A refusal throws an InputError, and a broken connection a
// Failure. No message holds a credential.
class Bucket {
public:
  // Makes one request under `prefix`, to find the bucket's region and check access.
  // Past `time_limit_s`, every request throws OutOfTime.
  Bucket(std::string name, AwsSettings settings, const std::string& prefix, double time_limit_s);

  // With `by_folder`, what lies deeper is summed up as folders.
  BucketPage list(const std::string& prefix, bool by_folder, const std::string& page);

  // `url` is one that `url_of` gave. Throws BadSample if the object has gone.
  void read(const std::string& url, std::uint64_t offset, std::uint64_t count, Bytes& bytes);

  [[nodiscard]] std::string url_of(std::string_view key) const;
  [[nodiscard]] const std::string& region() const { return settings_.region; }
  [[nodiscard]] bool is_on_aws() const { return settings_.endpoint.empty(); }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

private:
  HttpReply get(const std::string& target, std::size_t max_bytes, const std::string& range = "");
  [[noreturn]] void refuse(const HttpReply& reply, const std::string& url) const;

  std::string name_;
  AwsSettings settings_;
  HttpClient client_;
  std::atomic<std::uint64_t> bytes_read_ = 0;
};

} // namespace advisor
