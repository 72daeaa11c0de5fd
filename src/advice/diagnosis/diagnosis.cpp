#include "advisor/advice/diagnosis.hpp"

#include "advisor/workload/profile.hpp"
#include "evidence.hpp"
#include "fixes.hpp"
#include "learning.hpp"
#include "priced.hpp"

#include <algorithm>

namespace advisor {
namespace {

double saved_by(const Fix& fix) { return fix.saving_share.value_or(Saving{}).mid; }
double speedup_of(const Fix& fix) { return fix.speedup.value_or(Range{1, 1, 1}).mid; }

bool pays(const Fix& fix) { return !fix.saving_share || saved_by(fix) >= least_saving_share; }

bool is_as_good(const Fix& kept, const Fix& other) {
  constexpr double clearly_faster = 1.2;
  const bool may_gain_nothing = kept.free && kept.speedup.value_or(Range{}).low <= 1;
  return !may_gain_nothing && saved_by(kept) + least_saving_share / 3 >= saved_by(other) &&
         clearly_faster * speedup_of(kept) > speedup_of(other);
}

// After the fixes that keep the machine come the best few others, each cheaper or clearly faster
// than all before it. The best with today's GPU is among them, since it rests on the least
// guessing.
void keep_the_best(std::vector<Fix>& fixes, const std::string& todays_gpu) {
  std::erase_if(fixes, [](const Fix& fix) { return !fix.free && !pays(fix); });
  const auto moved =
      std::ranges::stable_partition(fixes, [](const Fix& fix) { return fix.instance.empty(); });
  std::vector<Fix> machines(moved.begin(), moved.end());
  fixes.erase(moved.begin(), moved.end());
  const auto is_beaten = [&](const Fix& other) {
    return std::ranges::any_of(fixes, [&](const Fix& kept) { return is_as_good(kept, other); });
  };
  std::erase_if(machines, is_beaten);
  std::ranges::stable_sort(machines, std::greater(), saved_by);
  const auto surest = std::ranges::find_if(
      machines, [&](const Fix& fix) { return !fix.candidate || fix.candidate->gpu == todays_gpu; });
  const std::size_t most = fixes.size() + most_machines_shown;
  for (auto machine = machines.begin(); machine != machines.end(); ++machine) {
    const std::size_t held_back = machine < surest && surest != machines.end() ? 1 : 0;
    if (machine == surest || (fixes.size() + held_back < most && !is_beaten(*machine))) {
      fixes.push_back(*machine);
    }
  }
}

// What the user could add to have other machines priced, or to have more of them.
std::optional<Finding> what_prices_need(const RunFacts& run, const Profile& profile,
                                        const Verdict& verdict) {
  std::vector<Finding> needs;
  const bool has_price = run.machine && run.machine->offer != nullptr;
  if (!has_price) {
    needs.push_back(Finding{"needs-instance"});
  }
  if (!has_gpu_work(profile)) {
    needs.push_back(Finding{"needs-model"});
  }
  if (!run.samples_per_s) {
    needs.push_back(Finding{"needs-rate"});
  }
  if (!samples_of(profile)) {
    needs.push_back(Finding{"needs-length"});
  }
  if (needs.empty() || verdict.possible.empty()) {
    return std::nullopt;
  }
  const bool instance_is_enough =
      !has_price && verdict.gpu_share && run.seen.host && workers_of(*run.seen.host) > 0 &&
      (stage_of(verdict) == Stage::cpu || stage_of(verdict) == Stage::gpu);
  return with_severity(
      {"prices-need", {{"needs", needs}, {"instance_is_enough", instance_is_enough}}},
      Severity::note);
}

std::string date_of_prices(const RunFacts& run, const std::vector<Fix>& fixes) {
  std::string oldest;
  if (run.machine && run.machine->offer != nullptr) {
    oldest = origin_of(*run.machine->cloud, *run.machine->offer, run.machine->market).as_of;
  }
  for (const Fix& fix : fixes) {
    oldest = earlier_date(oldest, fix.candidate ? fix.candidate->price_as_of : "");
  }
  return oldest;
}

// Its hours and dollars would look measured, and are not.
void keep_only_ratios(Diagnosis& diagnosis) {
  diagnosis.current.reset();
  diagnosis.profile.reset();
  for (Fix& fix : diagnosis.suggestions) {
    fix.saving_range_usd.reset();
    fix.candidate.reset();
  }
}

void append(std::vector<Finding>& to, const std::vector<Finding>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

} // namespace

Diagnosis diagnose(const RunFacts& run, const Profile& profile, const Catalog& catalog,
                   const Calibration& calibration) {
  Verdict verdict = verdict_of(run);
  const Learnt learnt = learn_from(run, verdict, profile, catalog, calibration);
  if (learnt.stage && !stage_of(verdict)) {
    verdict = with_stage(verdict, *learnt.stage);
  } else if (!learnt.evidence.empty() && has_gpu_work(profile)) { // the job was given already
    std::erase_if(verdict.would_decide,
                  [](const Finding& each) { return each.code == "give-the-job"; });
  }

  std::vector<Fix> fixes = free_fixes(run, verdict, catalog, calibration);
  std::vector<Finding> findings = side_findings(run, verdict, catalog);
  append(findings, learnt.findings);
  const bool is_priced = run.machine && learnt.profile && learnt.today && !learnt.today->misfit;
  if (is_priced) {
    // A faster GPU would only wait longer for the main thread.
    const bool same_gpu = learnt.rate_is_estimated || verdict.cause == Cause::main_thread;
    add_priced_fixes(resolve_job(*learnt.profile, catalog, calibration), *run.machine,
                     *learnt.today, same_gpu ? OtherGpus::left_out : OtherGpus::searched, fixes);
  } else {
    std::ranges::move(other_hosts(run, verdict, catalog, calibration), std::back_inserter(fixes));
  }
  if (learnt.today && learnt.today->misfit) {
    findings.push_back({"predicted-not-to-fit", {{"why", learnt.today->misfit}}});
  }
  keep_the_best(fixes, run.machine ? run.machine->instance->gpu : "");
  if (is_priced && !learnt.rate_is_estimated && std::ranges::all_of(fixes, &Fix::free)) {
    findings.push_back(with_severity(Finding{"nothing-cheaper"}, Severity::note));
  }
  if (const auto needs = what_prices_need(run, profile, verdict)) {
    findings.push_back(*needs);
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);

  Diagnosis diagnosis{.bottleneck = stage_of(verdict),
                      .cause = verdict.cause,
                      .possible = verdict.possible,
                      .summary = verdict.summary,
                      .gpu_utilization = mean_utilization(run),
                      .samples_per_s = run.samples_per_s,
                      .evidence = evidence_of(run, verdict),
                      .would_decide = verdict.would_decide,
                      .suggestions = fixes,
                      .current = is_priced ? learnt.today : std::nullopt,
                      .prices_as_of = date_of_prices(run, fixes),
                      .host = run.seen.host,
                      .gpus = run.seen.gpus,
                      .findings = {findings},
                      .profile = learnt.profile};
  append(diagnosis.evidence, learnt.evidence);
  if (learnt.rate_is_estimated) {
    keep_only_ratios(diagnosis);
  }
  return diagnosis;
}

} // namespace advisor
