#include "bucket_walk.hpp"

#include "advisor/base/threads.hpp"
#include "advisor/base/units.hpp"
#include "advisor/dataset/bucket.hpp"
#include "input_file.hpp"
#include "key_filter.hpp"
#include "media_files.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t requests_at_once = 16;
constexpr int pages_before_sampling = 20;
constexpr std::size_t folders_to_sample_from = 32;
constexpr std::size_t max_held_files = 2000;
constexpr std::uint64_t first_range_bytes = 1U << 20U;
constexpr std::uint64_t most_held_media_bytes = 2U << 20U;

// What lies under one prefix.
struct Listed {
  Tally tally;
  std::vector<std::string> folders;
  DatasetSummary skips;
  bool started = false;
  bool complete = false;
};

// How many folders each listed one stands for. It stands for its siblings if it can, since those of
// train/ are nothing like those of val/.
std::vector<double> weights_of(const std::vector<std::string>& folders,
                               const std::vector<Listed>& listed) {
  struct Count {
    double all = 0;
    double started = 0;
  };
  const auto parent = [](const std::string& folder) {
    return folder.substr(0, folder.rfind('/', folder.size() - 2) + 1);
  };
  Count total;
  std::map<std::string, Count> siblings;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    for (Count* count : {&total, &siblings[parent(folders[i])]}) {
      count->all += 1;
      count->started += listed[i].started ? 1 : 0;
    }
  }
  const bool each_seen =
      std::ranges::all_of(siblings, [](const auto& entry) { return entry.second.started > 0; });
  std::vector<double> weights;
  weights.reserve(folders.size());
  for (const std::string& folder : folders) {
    const Count& count = each_seen ? siblings[parent(folder)] : total;
    weights.push_back(count.all / count.started);
  }
  return weights;
}

class Lister {
public:
  Lister(Bucket& bucket, KeyFilter& filter, const Roots& roots, const ScanLimits& limits)
      : bucket_(bucket), filter_(filter), roots_(roots), limits_(limits) {}

  // Empty if it would take more than a few requests.
  std::optional<Listing> list_briefly() {
    int pages = 0;
    for (const std::string& prefix : filter_.prefixes()) {
      add(list(prefix, false, [&] { return ++pages >= pages_before_sampling; }), 1);
      if (!listing_.complete) {
        return std::nullopt;
      }
    }
    return finish();
  }

  // Pages come one after another, but folders can be listed side by side, and sampled.
  Listing list_by_folder() {
    std::vector<std::string> folders = filter_.prefixes();
    while (!folders.empty() && folders.size() < folders_to_sample_from) {
      for (const Listed& level : list_each(std::exchange(folders, {}), true)) {
        add(level, 1);
        countable_ = countable_ && level.complete;
        folders.insert(folders.end(), level.folders.begin(), level.folders.end());
      }
    }
    std::ranges::sort(folders, {}, [](const std::string& name) { return hash_of(0, name); });
    const std::vector<Listed> leaves = list_each(folders, false);
    const std::vector<double> weights = weights_of(folders, leaves);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      add(leaves[i], weights[i]);
      countable_ = countable_ && (leaves[i].complete || !leaves[i].started);
    }
    if (!countable_ && !limits_.size_is_given) {
      throw InputError(
          {"listing-timed-out",
           {{"url", bucket_.url_of(filter_.prefixes().front())}, {"seen", seen_.load()}}});
    }
    return finish();
  }

private:
  std::vector<Listed> list_each(const std::vector<std::string>& prefixes, bool by_folder) {
    std::vector<Listed> listed(prefixes.size());
    on_threads(
        requests_at_once, prefixes.size(),
        [&](std::size_t i) {
          // One that has started may run a little over, or large folders would be left out.
          if (by_folder || i < requests_at_once || !limits_.stop_counting()) {
            listed[i] = list(prefixes[i], by_folder,
                             by_folder ? limits_.stop_counting : limits_.stop_checking);
          }
        },
        [&] { limits_.progress(in_words({"listing-objects", {{"objects", seen_.load()}}})); });
    return listed;
  }

  Listed list(const std::string& prefix, bool by_folder, const TimeUp& stop) {
    Listed listed{.started = true};
    BucketPage page;
    do {
      page = bucket_.list(prefix, by_folder, page.next);
      for (const BucketObject& object : page.objects) {
        count(object, listed);
      }
      std::ranges::copy_if(
          page.folders, std::back_inserter(listed.folders),
          [&](const std::string& folder) { return folder.size() > prefix.size(); });
      listed.complete = page.next.empty();
    } while (!listed.complete && !stop());
    return listed;
  }

  void count(const BucketObject& object, Listed& listed) {
    if (!filter_.takes(object.key)) {
      return;
    }
    seen_ += 1;
    const std::string url = bucket_.url_of(object.key);
    if (object.archived || object.bytes == 0) {
      add_skipped(listed.skips, url,
                  object.archived ? in_words({"object-archived"}) : "empty file");
      return;
    }
    const std::size_t group = group_of({}, roots_.below(url), url);
    listed.tally.count(group, std::string_view(url).substr(0, url.rfind('/')), object.bytes);
    samples_.at(group).offer(hash_of(0, object.key),
                             [&] { return SampleRef{url, object.bytes, {}, &bucket_}; });
  }

  void add(const Listed& listed, double weight) {
    total_.add(listed.tally, weight);
    add_skipped(listing_.skips, listed.skips);
    listing_.complete = listing_.complete && listed.complete;
  }

  Listing finish() {
    fill_groups(total_, samples_, listing_);
    listing_.hold = hold_objects;
    listing_.files_seen = seen_;
    return std::move(listing_);
  }

  Bucket& bucket_;
  KeyFilter& filter_;
  const Roots& roots_;
  const ScanLimits& limits_;
  GroupSamples samples_;
  Tally total_;
  std::atomic<double> seen_ = 0;
  bool countable_ = true;
  Listing listing_;
};

std::pair<std::string, std::string> bucket_and_key(const std::string& url) {
  const std::string rest = url.substr(bucket_scheme.size());
  const auto slash = rest.find('/');
  return {rest.substr(0, slash), slash == std::string::npos ? "" : rest.substr(slash + 1)};
}

bool names_bucket(const std::string& pattern) { return lower(pattern).starts_with(bucket_scheme); }

bool holds_any(Bucket& bucket, const std::string& prefix) {
  const BucketPage page = bucket.list(prefix, true, "");
  return !page.objects.empty() || !page.folders.empty();
}

// A name means a folder, else an object, else a pattern, else the start of some objects' names.
KeyFilter filter_for(Bucket& bucket, const std::vector<std::string>& patterns) {
  KeyFilter filter;
  for (const std::string& pattern : patterns) {
    const std::string key = bucket_and_key(pattern).second;
    const std::string folder = key.empty() || key.ends_with('/') ? key : key + "/";
    const bool plain = key.find_first_of("*?[{") == std::string::npos;
    if (plain && patterns.size() > requests_at_once) { // too many to ask about
      filter.add_name(key);
      continue;
    }
    if (holds_any(bucket, folder)) {
      filter.add_start(folder);
    } else if (const BucketPage page = bucket.list(key, true, "");
               std::ranges::count(page.objects, key, &BucketObject::key) > 0) {
      filter.add_name(key);
    } else if (plain && !page.folders.empty()) {
      throw InputError({"not-a-prefix",
                        {{"pattern", pattern}, {"folder", bucket.url_of(page.folders.front())}},
                        "data"});
    } else if (plain) {
      filter.add_start(key);
    } else {
      filter.add_pattern(key);
    }
  }
  return filter;
}

} // namespace

std::shared_ptr<Bucket> open_bucket(const std::vector<std::string>& patterns, double time_limit_s) {
  if (std::ranges::none_of(patterns, names_bucket)) {
    return nullptr;
  }
  for (const std::string& pattern : patterns) {
    if (!names_bucket(pattern) || !names_bucket(patterns[0]) ||
        bucket_and_key(pattern).first != bucket_and_key(patterns[0]).first) {
      throw InputError({"data-in-several-places", {}, "data"});
    }
  }
  const auto [name, key] = bucket_and_key(patterns[0]);
  return std::make_shared<Bucket>(name, read_aws_settings(),
                                  key.substr(0, key.find_first_of("*?[{")), time_limit_s);
}

Listing walk_bucket(Bucket& bucket, const std::vector<std::string>& patterns, const Roots& roots,
                    const ScanLimits& limits) {
  KeyFilter filter = filter_for(bucket, patterns);
  std::optional<Listing> listing = Lister(bucket, filter, roots, limits).list_briefly();
  if (!listing) {
    listing = Lister(bucket, filter, roots, limits).list_by_folder();
  }
  if (const auto missing = filter.first_unmatched(); missing && listing->complete) {
    throw InputError({"empty-prefix", {{"url", bucket.url_of(*missing)}}, "data"});
  }
  return std::move(*listing);
}

void hold_objects(FileGroup& group, const ScanLimits& limits) {
  std::vector<SampleRef>& sample = group.sample;
  std::size_t count = 0;
  std::atomic<std::size_t> held_bytes = 0;
  while (count < std::min(sample.size(), max_held_files) &&
         held_bytes < EvenSample::max_held_bytes && (count == 0 || !limits.stop_checking())) {
    const std::size_t batch = std::min(2 * requests_at_once, sample.size() - count);
    on_threads(requests_at_once, batch, [&](std::size_t i) {
      SampleRef& file = sample[count + i];
      try {
        Bytes bytes;
        InputFile(file).read(0, first_range_bytes, bytes);
        const bool is_media = looks_like_media(bytes);
        if (bytes.size() < file.bytes &&
            (looks_like_image(bytes) || (is_media && file.bytes <= most_held_media_bytes))) {
          InputFile(file).read(0, file.bytes, bytes);
        }
        held_bytes += bytes.size();
        if (!is_media || bytes.size() == file.bytes) { // of a long one, only parts are read
          file.held = std::move(bytes);
        }
      } catch (const BadSample&) {
        return; // the check that follows names it
      } catch (const OutOfTime&) {
        file.bucket = nullptr;
      }
    });
    count += batch;
    limits.progress(in_words({"downloading-files", {{"files", count}}}));
  }
  sample.resize(count);
  std::erase_if(sample, [](const SampleRef& late) { return late.bucket == nullptr; });
  if (count > 0 && sample.empty()) {
    throw OutOfTime(Finding{"bucket-timed-out"});
  }
}

} // namespace advisor
