// A kernel that runs once a step cuts the run into pieces that are all made of the same kernels.
// One that runs once a layer cuts it into pieces that each lack most of them.

#include "advisor/base/statistics.hpp"
#include "advisor/probe/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace advisor {
namespace {

constexpr std::size_t most_kernels = 200'000; // the latest of them are enough
constexpr std::size_t most_markers = 300;
constexpr std::size_t least_steps = 3;
constexpr std::size_t least_names =
    4; // initializing weights or tuning repeats too, with fewer kinds
// Lengths and mixes go by the kernels' time. With gradient accumulation, the batches of one update
// then look alike, though the last launches the optimizer's many short kernels too.
constexpr double length_tolerance = 0.35;
constexpr double least_likeness = 0.7;
constexpr double nearly_as_alike = 0.85;

using Cuts = std::vector<std::size_t>; // places among the kernels

struct Rhythm {
  Cuts cuts;
  double likeness = 0;
};

// The work done before each kernel, and after the last. NCCL's time is mostly waiting, and is none.
std::vector<double> work_before(const Timeline& timeline) {
  std::vector<double> work = {0};
  for (const GpuEvent& kernel : timeline.kernels) {
    work.push_back(work.back() +
                   (timeline.names[kernel.name].starts_with("nccl") ? 0 : kernel.duration_us));
  }
  return work;
}

// The longest stretch in which the cuts lie evenly.
Cuts even_stretch(const Cuts& cuts, const std::vector<double>& work) {
  std::vector<double> lengths;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    lengths.push_back(work[cuts[i]] - work[cuts[i - 1]]);
  }
  const double usual = median(lengths);
  Cuts best;
  for (std::size_t first = 0, last = 0; first < lengths.size(); first = ++last) {
    while (last < lengths.size() && std::abs(lengths[last] / usual - 1) <= length_tolerance) {
      ++last;
    }
    if (last - first + 1 >= best.size()) {
      best.assign(cuts.begin() + static_cast<std::ptrdiff_t>(first),
                  cuts.begin() + static_cast<std::ptrdiff_t>(last + 1));
    }
  }
  return best;
}

// How much the mix of kernels between the cuts overlaps with the mix of the whole run, from 0 to 1.
double likeness(const Cuts& cuts, const std::deque<GpuEvent>& kernels,
                const std::vector<double>& work, const std::vector<double>& mix) {
  constexpr std::size_t pieces_compared = 8;
  const std::size_t pieces = std::min(cuts.size() - 1, pieces_compared);
  double overlap = 0;
  for (std::size_t piece = cuts.size() - pieces; piece < cuts.size(); ++piece) {
    std::vector<double> unmatched = mix;
    for (std::size_t i = cuts[piece - 1]; i < cuts[piece]; ++i) {
      const double share = (work[i + 1] - work[i]) / (work[cuts[piece]] - work[cuts[piece - 1]]);
      double& left = unmatched[kernels[i].name];
      overlap += std::min(left, share);
      left = std::max(0.0, left - share);
    }
  }
  return overlap / static_cast<double>(pieces);
}

bool is_varied(const Cuts& cuts, const std::deque<GpuEvent>& kernels) {
  std::set<std::uint32_t> names;
  for (std::size_t i = cuts[1]; i < cuts[2] && names.size() < least_names; ++i) {
    names.insert(kernels[i].name);
  }
  return names.size() == least_names;
}

std::vector<Rhythm> rhythms_of(const Timeline& timeline) {
  const std::deque<GpuEvent>& kernels = timeline.kernels;
  // Tuning tries kernels that training never runs, so the mix is that of the later half.
  std::vector<double> mix(timeline.names.size());
  std::map<std::uint32_t, Cuts> places;
  const std::size_t half = kernels.size() / 2;
  const std::vector<double> work = work_before(timeline);
  const double later_work = std::max(work.back() - work[half], 1e-9);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    mix[kernels[i].name] += i >= half ? (work[i + 1] - work[i]) / later_work : 0;
    places[kernels[i].name].push_back(i);
  }
  std::vector<Rhythm> rhythms;
  for (const auto& [name, cuts] : places) {
    if (const Cuts even = cuts.size() > least_steps ? even_stretch(cuts, work) : Cuts{};
        even.size() > least_steps && 5 * (even.back() - even.front()) > kernels.size() &&
        rhythms.size() < most_markers && is_varied(even, kernels)) {
      rhythms.push_back({even, likeness(even, kernels, work, mix)});
    }
  }
  return rhythms;
}

} // namespace

void keep_steady_steps(Timeline& timeline) {
  std::deque<GpuEvent>& kernels = timeline.kernels;
  std::ranges::sort(kernels, {}, &GpuEvent::start_us);
  kernels.erase(kernels.begin(),
                kernels.end() - std::min<std::ptrdiff_t>(std::ssize(kernels), most_kernels));
  timeline.steps.clear();
  std::vector<Rhythm> rhythms = rhythms_of(timeline);
  const double best =
      rhythms.empty() ? 0 : std::ranges::max(rhythms, {}, &Rhythm::likeness).likeness;
  if (best < least_likeness) {
    return;
  }
  // Logging every tenth step is as even as the steps themselves, and slower.
  std::erase_if(rhythms,
                [&](const Rhythm& rhythm) { return rhythm.likeness < nearly_as_alike * best; });
  Cuts cuts =
      std::ranges::max(rhythms, {}, [](const Rhythm& rhythm) { return rhythm.cuts.size(); }).cuts;
  // The first steps run while clocks rise and the loader's queue is still full.
  const std::size_t warm_up = std::min(cuts.size() / 4, cuts.size() - 1 - least_steps);
  for (std::size_t i = warm_up + 1; i < cuts.size(); ++i) {
    timeline.steps.push_back({kernels[cuts[i - 1]].start_us, kernels[cuts[i]].start_us});
  }
  const auto outside = [&](const GpuEvent& event) {
    return event.start_us < timeline.steps.front().start_us ||
           event.start_us >= timeline.steps.back().end_us;
  };
  std::erase_if(kernels, outside);
  std::erase_if(timeline.copies, outside);
}

} // namespace advisor
