#include "explain.hpp"
#include "advisor/search/software.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

std::string explain_region(const Filters& filters, const Instance& instance) {
  const std::string where =
      filters.regions.empty() ? "the default regions" : join(filters.regions, ", ");
  if (filters.instances.empty()) {
    return fmt::format("no machine that passes the other filters is sold in {}; try --region any",
                       where);
  }
  std::vector<std::string> regions;
  regions.reserve(instance.offers.size());
  for (const Offer& offer : instance.offers) {
    regions.push_back(offer.region);
  }
  std::ranges::sort(regions);
  return fmt::format("{} is not sold in {}, only in {}; give one of those as --region",
                     instance.name, where, join(regions, ", "));
}

} // namespace

std::string explain_filter(const Job& job, const Filters& filters, const Entrant& entrant) {
  const Instance& instance = *entrant.instance;
  switch (entrant.stopped_by) {
  case Constraint::instance:
    return fmt::format("{} does not sell {}", join(filters.clouds, " or "),
                       join(filters.instances, " or "));
  case Constraint::gpu:
    if (filters.gpus.empty()) {
      return fmt::format("no machine that passes the filters has the {} GiB of GPU memory that the "
                         "job was measured with; give --model, or name a GPU with --gpu",
                         format_number(filters.least_gpu_gib));
    }
    return fmt::format("{} is sold with {}",
                       !filters.instances.empty() ? "no " + join(filters.instances, " or ")
                       : filters.clouds.empty()   ? "no machine"
                                                  : "no machine of " + join(filters.clouds, " or "),
                       join(filters.gpus, " or "));
  case Constraint::availability:
    return fmt::format("every machine that passes the filters is left out, such as {} ({})",
                       instance.name, why_excluded(*job.catalog, instance));
  case Constraint::region:
    return explain_region(filters, instance);
  case Constraint::market:
    return fmt::format("no machine that passes the other filters has a price in the {} market "
                       "there; try --market any",
                       name_of(filters.markets.front()));
  case Constraint::software: {
    const std::vector<Change> needed = builds_needed(*job.catalog, instance);
    return fmt::format("the stock x86 PyTorch runs on no machine that passes the filters, such as "
                       "{}; give --allow {} if your software does",
                       instance.name, needed.empty() ? "all" : name_of(needed.front()));
  }
  case Constraint::storage:
    return fmt::format("no machine that passes the other filters can have {}",
                       join(filters.storage, " or "));
  default:
    return "the catalog has no machine of that cloud";
  }
}

std::string explain_violation(const Job& job, const SearchRequest& request, const Setup& setup,
                              const Candidate& candidate) {
  const Target& target = request.target;
  const std::string surely = fmt::format("at {:g}% confidence", 100 * target.confidence);
  switch (setup.standing.violation.constraint) {
  case Constraint::throughput:
    return fmt::format("reaches {} {}/s {}, short of the {} asked for",
                       format_number(setup.tested.samples_per_s), candidate.unit, surely,
                       format_number(target.samples_per_s.value_or(0)));
  case Constraint::deadline:
    return fmt::format("needs {} {}, past the deadline of {}", format_hours(setup.tested.hours),
                       surely, format_hours(target.deadline_hours.value_or(0)));
  case Constraint::budget:
    return fmt::format("costs {} {}, over the budget of {}", format_usd(setup.tested.usd), surely,
                       format_usd(target.budget_usd.value_or(0)));
  default:
    if (setup.standing.violation.constraint == Constraint::global_batch &&
        setup.standing.violation.excess > 1) {
      return fmt::format("has a global batch of {}, above the limit of {}; lower --batch-size or "
                         "raise --max-global-batch",
                         format_number(global_batch_of(candidate)),
                         format_number(max_global_batch(job, request.filters)));
    }
    return "cannot run the job: " + candidate.misfit;
  }
}

std::string explain_loss(const Candidate& loser, const Candidate& winner, Objective objective) {
  std::string pace = fmt::format(
      "runs {} {}/s against {}, limited by its {} stage", format_number(loser.samples_per_s.mid),
      loser.unit, format_number(winner.samples_per_s.mid), name_of(loser.bottleneck));
  if (!loser.hours || !loser.cost_usd || !winner.cost_usd) {
    return pace;
  }
  const std::string time = fmt::format("{}, and takes {}", pace, format_hours(loser.hours->mid));
  return objective == Objective::time
             ? time
             : fmt::format("{}: its bill is {}, {} more", time, format_usd(loser.cost_usd->mid),
                           format_usd(loser.cost_usd->mid - winner.cost_usd->mid));
}

} // namespace advisor
