#include "learning.hpp"

#include "advisor/advice/calibrate.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/workload/evidence.hpp"

#include <algorithm>

namespace advisor {
namespace {

// The rate is of all of the machine's GPUs, so what was seen must be too.
std::optional<Finding> why_not_of_machine(const JobActivity& seen, const Instance& instance) {
  const auto gpus =
      static_cast<double>(std::max(seen.gpus.size(), seen.host ? seen.host->trainers.size() : 0));
  if (gpus > std::max(instance.gpus, 1.0) ||
      (gpus < instance.gpus && (seen.host || seen.unused_gpus > 0))) {
    return Finding{"other-gpu-count", {{"seen", gpus}, {"named", instance.gpus}}};
  }
  return std::nullopt;
}

std::optional<Finding> why_not_calibrated(const RunFacts& run, const MachineRequest& machine,
                                          const Verdict& verdict) {
  const auto stage = stage_of(verdict);
  const bool trains_on_cpu = run.seen.host && run.seen.host->uses_gpu == false &&
                             !verdict.gpu_share && (!stage || stage == Stage::gpu);
  if (trains_on_cpu || machine.instance->gpu.empty()) {
    return Finding{"no-gpu-to-price"};
  }
  if (verdict.cause == Cause::swap || stage == Stage::transfer) {
    return Finding{"cause-not-modelled"};
  }
  if (stage == Stage::fetch && machine.storage == nullptr) {
    return Finding{"storage-not-named"};
  }
  return std::nullopt;
}

// Unlike a rate, this does not depend on how many CPUs the workers were let have.
std::optional<KnownCpuTime> cpu_time_seen(const HostActivity& host, const Instance& instance,
                                          double node_samples_per_s, const Catalog& catalog) {
  constexpr double least_cpus = 0.005;
  if (worker_cpus_of(host) < least_cpus) {
    return std::nullopt;
  }
  const double ms = 1e3 * worker_cpus_of(host) / node_samples_per_s;
  if (std::ranges::count(catalog.cpus, instance.cpu.name, &HostCpu::name) == 0) {
    return KnownCpuTime{"", ms};
  }
  HostCpu seen = instance.cpu;
  seen.threads_per_core = host.cpu.allowed > host.cpu.cores ? 2 : 1;
  const double threads =
      std::clamp<double>(host.cpu.used + host.cpu.used_by_others, 1, host.cpu.allowed);
  return KnownCpuTime{seen.name, ms * core_equivalents(threads, host.cpu.allowed, seen) / threads};
}

Profile with_cpu_time(Profile profile, const KnownCpuTime& time) {
  profile = without_assumed_input(std::move(profile));
  profile.cpu_time = time;
  forget_cpu_runs(profile.corrections);
  return profile;
}

Instance as_the_job_had_it(Instance instance, const RunFacts& run, const Verdict& verdict) {
  if (const auto& host = run.seen.host) {
    const double cpus =
        verdict.cause == Cause::other_programs ? host->cpu.used : usable_cpus(host->cpu);
    instance.vcpus = std::min(instance.vcpus, std::max(cpus, 0.01));
  }
  return instance;
}

Finding stage_rates(const Candidate& predicted, double observed_per_s, bool is_estimated) {
  std::vector<Finding> rates;
  for (const Stage stage : {Stage::fetch, Stage::cpu, Stage::gpu, Stage::sync}) {
    if (const auto rate = rate_of(predicted, stage)) {
      rates.push_back({"stage-rate", {{"stage", stage}, {"low", rate->low}, {"high", rate->high}}});
    }
  }
  return {"rate-against-prediction",
          {{"estimated", is_estimated},
           {"rate", observed_per_s},
           {"unit", predicted.unit},
           {"stages", rates}}};
}

// What the job is predicted to do while it keeps the GPUs that busy.
double rate_at_utilization(const Candidate& predicted, double gpu_share) {
  const double per_busy_s = predicted.samples_per_s.mid / predicted.gpu_utilization.value_or(1);
  return std::min(gpu_share * per_busy_s, rate_of(predicted, Stage::gpu).value_or(Range{}).mid);
}

// Without a model, only a lone GPU that nothing held up has shown its rate.
void keep_gpu_rate(const RunFacts& run, const Verdict& verdict, const Instance& instance,
                   double samples_per_s, const Profile& given, Learnt& learnt) {
  if (verdict.cause == Cause::model && verdict.gpu_share && run.nodes * instance.gpus == 1) {
    Profile profile = learnt.profile.value_or(given);
    replace_observation(profile.observations,
                        {instance.gpu, GpuRate{samples_per_s}, circumstances_of(profile)});
    learnt.profile = profile;
  }
}

// Says so where the stage that it came to is not one that can be believed.
bool accept(const Calibrated& result, const MachineRequest& machine, const Verdict& verdict,
            Learnt& learnt) {
  const Stage stage = result.changes.back().stage;
  if (std::ranges::count(verdict.possible, stage) == 0) {
    learnt.findings.push_back({"prediction-disagrees", {{"stage", stage}}});
    return false;
  }
  if (stage == Stage::fetch && machine.storage == nullptr) {
    learnt.findings.push_back(Finding{"storage-not-named"});
    return false;
  }
  const auto& storage = result.before.storage;
  const bool assumes_storage = storage && machine.storage == nullptr;
  if (assumes_storage || (!machine.workers && stage != Stage::gpu)) {
    learnt.findings.push_back(
        with_severity({"setup-assumed",
                       {{"tier", assumes_storage ? storage->tier : ""},
                        {"workers", machine.workers ? 0 : result.before.loader_workers}}},
                      stage_of(verdict) ? Severity::note : Severity::warning));
  }
  learnt.stage = stage;
  return true;
}

// It asks only for what is not known yet.
Finding two_stages_fit(const RunFacts& run, const MachineRequest& machine, const Verdict& verdict) {
  return {"two-stages-fit",
          {{"watched", run.seen.host.has_value()},
           {"gpu_share", verdict.gpu_share.has_value()},
           {"workers", run.seen.host || machine.workers},
           {"storage", machine.storage != nullptr}}};
}

// `learnt.profile` is set only if it has the CPU time that was seen.
void add_calibration(const RunFacts& run, MachineRequest machine, const Verdict& verdict,
                     const Profile& start, const Catalog& catalog, const Calibration& calibration,
                     Learnt& learnt) {
  const auto& host = run.seen.host;
  const auto stage = stage_of(verdict);
  const double all_vcpus = machine.instance->vcpus;
  const Instance as_run = as_the_job_had_it(*machine.instance, run, verdict);
  machine.instance = &as_run;
  if (host && !machine.workers) {
    machine.workers = workers_of(*host);
  }
  const Candidate predicted = predict_machine(resolve_job(start, catalog, calibration), machine);
  const double per_s = run.samples_per_s
                           ? *run.samples_per_s
                           : rate_at_utilization(predicted, verdict.gpu_share.value_or(1));
  learnt.rate_is_estimated = !run.samples_per_s;
  if (!host || !stage) {
    learnt.evidence.push_back(stage_rates(predicted, per_s, learnt.rate_is_estimated));
  }
  if (!has_input_stages(start) && verdict.possible.front() < Stage::gpu &&
      (stage || verdict.gpu_share)) {
    learnt.findings.push_back(Finding{"input-not-described"});
    return;
  }
  Calibrated result = calibrate(start, catalog, calibration, machine,
                                {per_s, verdict.gpu_share > 0 ? verdict.gpu_share : std::nullopt,
                                 stage, stage && !run.limit});
  if (!accept(result, machine, verdict, learnt)) {
    return;
  }
  // How a job fared under a quota says nothing about its loader that the CPU time does not.
  if (learnt.profile && as_run.vcpus < all_vcpus) {
    result.profile.corrections.cpu = start.corrections.cpu;
    result.profile.corrections.cpu_workers = start.corrections.cpu_workers;
  }
  result.after.vcpus_per_node = all_vcpus;
  learnt.profile = result.profile;
  learnt.today = result.after;
}

} // namespace

bool has_gpu_work(const Profile& profile) {
  return profile.model || std::ranges::any_of(profile.observations, shows<GpuRate>) ||
         std::ranges::any_of(profile.observations, shows<TraceSummary>);
}

Learnt learn_from(const RunFacts& run, const Verdict& verdict, const Profile& given,
                  const Catalog& catalog, const Calibration& calibration) {
  const auto& host = run.seen.host;
  // A watched job's own CPU use says more than an estimated rate would.
  const bool can_estimate = !host && verdict.gpu_share && has_gpu_work(given);
  if (!run.machine || (!run.samples_per_s && !can_estimate) || verdict.possible.empty()) {
    return {};
  }
  const MachineRequest& machine = *run.machine;
  if (const auto why = why_not_of_machine(run.seen, *machine.instance)) {
    return {.findings = {*why}};
  }
  Learnt learnt;
  const double per_s = run.samples_per_s.value_or(0);
  if (const auto time = host && machine.placement == Placement::cpu
                            ? cpu_time_seen(*host, *machine.instance, per_s / run.nodes, catalog)
                            : std::nullopt) {
    learnt.profile = with_cpu_time(given, *time);
    learnt.evidence.push_back({"cpu-time-seen", {{"ms", time->ms}}});
  }
  if (!has_gpu_work(given)) {
    keep_gpu_rate(run, verdict, *machine.instance, per_s, given, learnt);
  } else if (const auto why = why_not_calibrated(run, machine, verdict)) {
    learnt.findings.push_back(*why);
  } else {
    try {
      add_calibration(run, machine, verdict, learnt.profile.value_or(given), catalog, calibration,
                      learnt);
    } catch (const InputError& error) { // what was seen still stands
      learnt.findings.push_back(error.finding().code == "two-explanations"
                                    ? two_stages_fit(run, machine, verdict)
                                    : Finding{"not-priced", {{"why", error.finding()}}});
    }
  }
  return learnt;
}

} // namespace advisor
