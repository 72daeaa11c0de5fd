// The runners-up of a ranking are mostly the winner's own machine in other sizes. These are the
// choices that someone who will not take the winner would want to see.

#include "other_choices.hpp"

#include "advisor/search/search.hpp"

#include <algorithm>
#include <array>

namespace advisor {
namespace {

constexpr int most_choices = 3;
constexpr double much_faster = 2;
constexpr double much_cheaper = 0.75;
constexpr double about_the_same_bill = 1.15;
constexpr double dearest_speed = 5; // times the winner's bill

bool is_large_cloud(const std::string& name) {
  constexpr auto names = std::to_array<std::string_view>({"aws", "azure", "gcp"});
  return std::ranges::count(names, name) > 0;
}

bool is_same_kind(const Configuration& a, const Configuration& b) {
  return a.cloud == b.cloud && a.instance->gpu == b.instance->gpu;
}

// Of the job; or of a sample, where it has no length.
double usd_for_work(const Outcome& mid) {
  return mid.hours > 0 ? mid.usd : mid.usd / mid.samples_per_s;
}

double pace_of(const Outcome& mid) { return mid.hours > 0 ? 1 / mid.hours : mid.samples_per_s; }

// A set-up points into the search that found it, so each is evaluated as it is taken.
class Picker {
public:
  Picker(const Job& job, SearchCache& cache, SearchRequest request, const Setup& winner)
      : job_(job), cache_(cache), request_(std::move(request)), winner_(winner) {
    request_.exhaustive = false;
  }

  // The next best of other kinds, and the best on a large cloud.
  void add_rivals(std::size_t count) {
    const std::vector<std::string>& clouds = request_.filters.clouds;
    bool wants_large = !is_large_cloud(winner_.config.cloud->name) &&
                       (clouds.empty() || std::ranges::any_of(clouds, is_large_cloud));
    Search search(job_, cache_, request_);
    for (const MachineType* next = search.next(); next != nullptr && next->best;
         next = search.next()) {
      const Configuration& config = next->best->config;
      const bool is_large = wants_large && is_large_cloud(config.cloud->name);
      if (is_new(config) && (is_large || choices_.size() < count)) {
        take(is_large                                               ? Contrast::large_cloud
             : config.instance->gpu != winner_.config.instance->gpu ? Contrast::another_gpu
                                                                    : Contrast::another_seller,
             config);
        wants_large = wants_large && !is_large;
      }
      if (!wants_large && choices_.size() >= count) {
        break;
      }
    }
  }

  // The cheapest that is much faster. One that a cheaper machine keeps up with is no choice.
  void add_faster() {
    SearchRequest request = request_;
    const Outcome& ours = winner_.standing.mid;
    if (ours.hours > 0) {
      request.target.deadline_hours = winner_.tested.hours / much_faster;
      request.ceiling = dearest_speed * ours.usd;
    } else {
      request.target.samples_per_s = much_faster * winner_.tested.samples_per_s;
    }
    double pace_to_beat = pace_of(ours);
    Search search(job_, cache_, request);
    for (const MachineType* next = search.next(); next != nullptr && next->best;
         next = search.next()) {
      const Configuration& config = next->best->config;
      const Outcome& mid = next->best->standing.mid;
      const double dearer = usd_for_work(mid) / usd_for_work(ours);
      if (dearer > dearest_speed) {
        break;
      }
      if (pace_of(mid) < 1.1 * pace_to_beat) {
        continue;
      }
      if (is_new(config)) {
        take(Contrast::faster, config);
        break;
      }
      if (is_same_kind(config, winner_.config) && dearer <= about_the_same_bill) {
        more_gpus_ = {Contrast::more_gpus, evaluate(job_, config)};
      }
      pace_to_beat = pace_of(mid);
    }
  }

  // Where time is what is minimized.
  void add_cheaper() {
    SearchRequest request = request_;
    request.target.minimize = Objective::cost;
    Search search(job_, cache_, request);
    const double most = much_cheaper * usd_for_work(winner_.standing.mid);
    for (const MachineType* next = search.next();
         next != nullptr && next->best && usd_for_work(next->best->standing.mid) <= most;
         next = search.next()) {
      if (is_new(next->best->config)) {
        take(Contrast::cheaper, next->best->config);
        break;
      }
    }
  }

  // Past `count`, those that are merely next best make way for the others.
  std::vector<OtherChoice> finish(std::size_t count) {
    for (std::size_t i = choices_.size(); i-- > 0 && choices_.size() > count;) {
      if (choices_[i].contrast < Contrast::large_cloud) {
        choices_.erase(choices_.begin() + static_cast<std::ptrdiff_t>(i));
      }
    }
    choices_.resize(std::min(choices_.size(), count));
    if (more_gpus_) {
      choices_.push_back(*more_gpus_);
    }
    return std::move(choices_);
  }

private:
  [[nodiscard]] bool is_new(const Configuration& config) const {
    return !is_same_kind(config, winner_.config) &&
           std::ranges::none_of(choices_, [&](const OtherChoice& choice) {
             return choice.candidate.cloud == config.cloud->name &&
                    choice.candidate.gpu == config.instance->gpu;
           });
  }

  void take(Contrast contrast, const Configuration& config) {
    choices_.push_back({contrast, evaluate(job_, config)});
  }

  const Job& job_;
  SearchCache& cache_;
  SearchRequest request_;
  const Setup& winner_;
  std::vector<OtherChoice> choices_;
  std::optional<OtherChoice> more_gpus_;
};

} // namespace

std::vector<OtherChoice> other_choices(const Job& job, SearchCache& cache,
                                       const SearchRequest& request, const Setup& winner) {
  const auto count = static_cast<std::size_t>(std::clamp(request.top - 1, 0, most_choices));
  if (count == 0) {
    return {};
  }
  Picker picker(job, cache, request, winner);
  picker.add_rivals(count);
  if (request.target.minimize == Objective::cost) {
    picker.add_faster();
  } else {
    picker.add_cheaper();
  }
  return picker.finish(count);
}

} // namespace advisor
