#include "advisor/catalog/feeds/download.hpp"

#include "advisor/base/date.hpp"
#include "advisor/base/http.hpp"
#include "advisor/base/threads.hpp"
#include "feed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

namespace advisor {
namespace {

using feeds::Feed;

constexpr std::size_t downloads_at_once = 8;
constexpr std::size_t max_feed_bytes = 64U << 20U;
constexpr int max_unreachable = 3; // past this, a feed's other regions are not waited for

// The requests of one feed, from several threads.
class Site {
public:
  explicit Site(double timeout_s) : client_(timeout_s) {}

  std::string get(const std::string& url) {
    if (unreachable_ >= max_unreachable) {
      throw Failure(Finding{"feed-not-tried"});
    }
    try {
      HttpReply reply = client_.get({url, max_feed_bytes});
      if (reply.status != 200) {
        unreachable_ += static_cast<int>(reply.status == 429 || reply.status >= 500);
        throw Failure(fmt::format("{} answers HTTP {}", shown_url(url), reply.status));
      }
      return std::move(reply.body);
    } catch (const Unreachable&) {
      ++unreachable_;
      throw;
    }
  }

  std::string get_once(const std::string& url) {
    std::unique_lock lock(mutex_);
    const std::shared_future<std::string> reply =
        shared_
            .try_emplace(url, std::async(std::launch::deferred, [this, url] { return get(url); }))
            .first->second;
    lock.unlock();
    return reply.get();
  }

private:
  HttpClient client_;
  std::atomic<int> unreachable_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::string>> shared_;
};

struct Job {
  const Feed* feed = nullptr;
  const Cloud* cloud = nullptr;
  std::string region;
  std::shared_ptr<Site> site;
};

std::vector<std::string> wanted_regions(const Cloud& cloud, const DownloadOptions& options) {
  std::vector<std::string> regions = regions_of(cloud);
  std::erase_if(regions,
                [&](const std::string& region) { return !is_wanted(region, options.regions); });
  return regions;
}

std::vector<Job> plan_jobs(const std::vector<Feed>& all, const Catalog& catalog,
                           const DownloadOptions& options) {
  std::vector<Job> jobs;
  std::map<const Feed*, std::shared_ptr<Site>> sites;
  for (const Cloud& cloud : catalog.clouds) {
    const std::vector<std::string> regions = wanted_regions(cloud, options);
    for (const Feed& feed : all) {
      if (regions.empty() || std::ranges::count(options.clouds, cloud.name) == 0 ||
          !feed.serves(cloud)) {
        continue;
      }
      const auto site =
          sites.try_emplace(&feed, std::make_shared<Site>(options.timeout_s)).first->second;
      for (const std::string& region : feed.by_region ? regions : std::vector<std::string>(1)) {
        jobs.push_back({&feed, &cloud, region, site});
      }
    }
  }
  return jobs;
}

std::string base_url(const Feed& feed, const DownloadOptions& options) {
  const auto chosen = options.base_urls.find(feed.name);
  return chosen != options.base_urls.end()
             ? chosen->second
             : (options.mirror.empty() ? feed.host : options.mirror) + feed.path;
}

Download run(const Job& job, const Catalog& catalog, const DownloadOptions& options) {
  Download download{job.feed->name, job.cloud->name, job.region, job.feed->proves_sale};
  download.credit = job.feed->credit;
  const feeds::Request request{*job.cloud,
                               job.region,
                               base_url(*job.feed, options),
                               today(),
                               [&](const std::string& url) { return job.site->get(url); },
                               [&](const std::string& url) { return job.site->get_once(url); },
                               catalog};
  try {
    read_feed(*job.feed, request, download);
  } catch (const Error& error) {
    // A parser's advice on what to do is meant for a user's own file.
    download.failure = in_words({"feed-failed", {{"cause", error.finding()}}});
    download.quotes.clear();
  }
  return download;
}

} // namespace

std::vector<std::string> feed_names() {
  std::vector<std::string> names;
  for (const Feed& feed : feeds::all_feeds()) {
    names.push_back(feed.name);
  }
  return names;
}

std::vector<Download> download_prices(const Catalog& catalog, const DownloadOptions& options) {
  const std::vector<Feed> all = feeds::all_feeds();
  const std::vector<Job> jobs = plan_jobs(all, catalog, options);
  std::vector<Download> downloads(jobs.size());
  std::atomic<std::size_t> done = 0;
  on_threads(
      downloads_at_once, jobs.size(),
      [&](std::size_t i) {
        downloads[i] = run(jobs[i], catalog, options);
        ++done;
      },
      [&] {
        options.progress(
            in_words({"downloading-prices", {{"done", done.load()}, {"all", jobs.size()}}}));
      });
  return downloads;
}

} // namespace advisor
