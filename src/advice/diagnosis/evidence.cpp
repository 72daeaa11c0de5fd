#include "evidence.hpp"

#include "advisor/catalog/lookup.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr double worth_a_mention = 0.05;

// Zero leaves its part of a sentence out.
double if_notable(double share) { return share >= worth_a_mention ? share : 0; }

Finding time_spent(const TimeShares& time) {
  return {"time-spent",
          {{"running", time.running},
           {"queued", if_notable(time.queued)},
           {"storage", if_notable(time.storage)},
           {"asleep", 1 - active_share(time)}}};
}

Finding gpu_evidence(const RunFacts& run, double mean) {
  const std::vector<GpuActivity>& gpus = run.seen.gpus;
  if (run.gpu_utilization) {
    return {"gpu-as-stated", {{"share", mean}}};
  }
  const auto [least, most] = std::ranges::minmax(gpus, {}, &GpuActivity::utilization);
  return {"gpu-as-seen",
          {{"several", gpus.size() > 1},
           {"gpus", gpus.size()},
           {"share", mean},
           {"least", least.utilization},
           {"most", most.utilization},
           {"readings", least.readings},
           {"stalled", if_notable(least.stalled_share)},
           {"left_out", least.readings_left_out}}};
}

void add_host_evidence(const HostActivity& host, const TrainerActivity& trainer,
                       std::vector<Finding>& evidence) {
  evidence.push_back({"trainer-as-seen",
                      {{"seconds", host.seconds},
                       {"pid", std::to_string(trainer.pid)},
                       {"ranks", host.trainers.size() > 1 ? host.trainers.size() : 0},
                       {"time", time_spent(trainer.time)}}});
  if (trainer.workers > 0) {
    evidence.push_back({"workers-as-seen",
                        {{"workers", trainer.workers}, {"time", time_spent(trainer.worker_time)}}});
  } else {
    const bool has_threads = active_share(trainer.thread_time) > 0;
    evidence.push_back(
        {"no-workers-seen", {{"threads", has_threads}, {"time", time_spent(trainer.thread_time)}}});
  }
  if (if_notable(trainer.pinning_share) > 0) {
    evidence.push_back({"pinning-as-seen", {{"share", trainer.pinning_share}}});
  }
  const CpuActivity& cpu = host.cpu;
  evidence.push_back({"cpus-as-seen",
                      {{"used", cpu.used},
                       {"usable", usable_cpus(cpu)},
                       {"others", if_notable(cpu.used_by_others / cpu.allowed) * cpu.allowed},
                       {"throttled", if_notable(cpu.throttled_share.value_or(0))}}});
  const DiskActivity& disk = host.disk;
  constexpr double least_mib_s = 0.01;
  if (const double read_mib_s =
          std::max(disk.read_mib_s.value_or(0), disk.fetched_mib_s.value_or(0));
      read_mib_s >= least_mib_s) {
    const bool waited = if_notable(std::max(trainer.worker_time.storage, trainer.time.storage)) > 0;
    evidence.push_back({"reads-as-seen",
                        {{"mib_s", read_mib_s},
                         {"fetched", disk.fetched_mib_s >= least_mib_s ? disk.fetched_mib_s : 0},
                         {"mount", printable(disk.mount)},
                         {"type", printable(disk.file_system)},
                         {"pressure", waited ? disk.pressure : 0}}});
  }
  const MemoryActivity& memory = host.memory;
  evidence.push_back({"memory-as-seen",
                      {{"used", memory.used_gib * gib},
                       {"limit", memory.limit_gib * gib},
                       {"cache", memory.page_cache_gib * gib},
                       {"swapped", memory.swapped_gib * gib},
                       {"pressure", if_notable(memory.pressure.value_or(0))}}});
}

void add_host_findings(const HostActivity& host, const Verdict& verdict,
                       const TrainerActivity& trainer, std::vector<Finding>& findings) {
  if (constexpr double short_s = 10; host.seconds < short_s) {
    findings.push_back(
        with_severity({"watched-briefly", {{"seconds", host.seconds}}}, Severity::note));
  }
  if (constexpr double nearly_all = 0.9;
      host.memory.used_gib > nearly_all * host.memory.limit_gib) {
    findings.push_back({"memory-nearly-full", {{"limit", host.memory.limit_gib * gib}}});
  }
  if (trainer.idle_workers > 0 && stage_of(verdict) != Stage::gpu) {
    findings.push_back({"workers-without-work", {{"workers", trainer.idle_workers}}});
  }
  if (stage_of(verdict) == Stage::cpu && trainer.worker_time.storage >= 4 * worth_a_mention) {
    findings.push_back({"storage-matters-too", {{"share", trainer.worker_time.storage}}});
  }
  if (constexpr double nearly_tied = 0.7; stage_of(verdict) == Stage::gpu && trainer.workers > 0 &&
                                          active_share(trainer.worker_time) >= nearly_tied) {
    findings.push_back(with_severity(Finding{"input-nearly-limits"}, Severity::note));
  }
}

void add_gpu_findings(const RunFacts& run, const Verdict& verdict, std::vector<Finding>& findings) {
  const std::vector<GpuActivity>& gpus = run.seen.gpus;
  const std::size_t trainers = run.seen.host ? run.seen.host->trainers.size() : 0;
  const double rented = run.machine ? run.machine->instance->gpus : 0;
  if (verdict.cause == Cause::model && (gpus.size() > 1 || trainers > 1 || rented > 1)) {
    findings.push_back(with_severity(Finding{"busy-includes-sync"}, Severity::note));
  }
  if (run.seen.unused_gpus > 0) {
    findings.push_back({"gpus-unused", {{"gpus", run.seen.unused_gpus}}});
  }
  if (gpus.empty()) {
    return;
  }
  const auto [least, most] = std::ranges::minmax(gpus, {}, &GpuActivity::utilization);
  if (constexpr double far_apart = 0.2; most.utilization - least.utilization > far_apart) {
    findings.push_back({"gpus-uneven", {{"gpu", least.id}}});
  }
  if (trainers == 1 && gpus.size() > 1) {
    findings.push_back({"gpus-share-a-process", {{"gpus", gpus.size()}}});
  }
  if (constexpr int enough = 10; least.readings < enough && trainers == 0) {
    findings.push_back({"few-readings", {{"readings", least.readings}}});
  }
}

void check_machine(const JobActivity& seen, const Instance& named, const Catalog& catalog,
                   std::vector<Finding>& findings) {
  if (seen.host && !named.offers.empty() && seen.host->cpu.online != named.vcpus) {
    findings.push_back(
        {"other-cpus-than-named",
         {{"online", seen.host->cpu.online}, {"instance", named.name}, {"vcpus", named.vcpus}}});
  }
  if (!seen.gpus.empty()) {
    const GpuActivity& first = seen.gpus.front();
    if (const Gpu* gpu = match_device(catalog, first.name, first.memory_gib.value_or(0));
        gpu != nullptr && gpu->id != named.gpu) {
      findings.push_back({"other-gpu-than-named", {{"seen", first.name}, {"named", named.gpu}}});
    }
  }
}

} // namespace

std::optional<double> mean_utilization(const RunFacts& run) {
  if (run.gpu_utilization || run.seen.gpus.empty()) {
    return run.gpu_utilization;
  }
  double sum = 0;
  for (const GpuActivity& gpu : run.seen.gpus) {
    sum += gpu.utilization;
  }
  return sum / static_cast<double>(run.seen.gpus.size());
}

std::vector<Finding> evidence_of(const RunFacts& run, const Verdict& verdict) {
  std::vector<Finding> evidence;
  if (run.limit) {
    evidence.push_back(Finding{"stage-as-stated"});
  }
  if (const auto mean = mean_utilization(run)) {
    evidence.push_back(gpu_evidence(run, *mean));
  }
  if (run.seen.host && verdict.trainer != nullptr) {
    add_host_evidence(*run.seen.host, *verdict.trainer, evidence);
  }
  return evidence;
}

std::vector<Finding> side_findings(const RunFacts& run, const Verdict& verdict,
                                   const Catalog& catalog) {
  std::vector<Finding> findings = run.seen.findings;
  if (run.gpu_utilization) { // the user has made up for it
    std::erase_if(findings, [](const Finding& each) {
      return each.code == "gpu-not-seen" || each.code == "no-gpu-open";
    });
  }
  if (run.seen.host && verdict.trainer != nullptr) {
    add_host_findings(*run.seen.host, verdict, *verdict.trainer, findings);
  }
  add_gpu_findings(run, verdict, findings);
  if (run.machine) {
    check_machine(run.seen, *run.machine->instance, catalog, findings);
  }
  return findings;
}

} // namespace advisor
