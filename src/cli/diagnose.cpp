#include "advisor/base/files.hpp"
#include "advisor/output/diagnosis.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/probe/live.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "output_guard.hpp"
#include "run_flags.hpp"
#include "search_flags.hpp"
#include "workload_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace advisor::cli {
namespace {

struct DiagnoseArgs {
  Text pid;
  Text seconds;
  Text gpu_log;
  Texts gpu_log_fields;
  RunFlags run;
  Text save;
  WorkloadFlags workload;
  MachineFlags machine;
  PriceFlags prices;
  OutputFlags output;
};

std::vector<FlagGroup> groups_of(DiagnoseArgs& flags) {
  FlagGroup run{
      "The running job",
      {{"--pid", "N", "Watch this process and its children from outside", &flags.pid},
       {"--seconds", "N", "For how long; default: 30", &flags.seconds},
       {"--gpu-log", "FILE", "From nvidia-smi --query-gpu --format=csv, or nvidia-smi dmon",
        &flags.gpu_log},
       {"--gpu-log-fields", "LIST", "Its columns, if it has no header", &flags.gpu_log_fields}}};
  std::ranges::move(describe(flags.run), std::back_inserter(run.flags));
  run.flags.push_back(
      {"--save", "FILE", "Write a profile with what the run showed, for recommend", &flags.save});
  std::vector<FlagGroup> groups = describe(
      flags.workload, {describe(flags.machine), describe(flags.prices), describe(flags.output)});
  groups.insert(groups.begin(), run);
  return groups;
}

bool names_a_machine(const MachineFlags& flags) {
  return flags.instance || flags.gpu || flags.local;
}

// --nodes says something of the run without a machine, and the others do not.
void warn_of_idle_flags(MachineFlags flags) {
  flags.nodes.reset();
  if (const Texts idle = settings_of({describe(flags)}); !idle.empty()) {
    print_warning(fmt::format("{} has no effect without --instance, --gpu or --local.",
                              join(flags_for(idle), " ")));
  }
}

void check_usage(const DiagnoseArgs& flags) {
  if (!flags.pid && !flags.gpu_log && !flags.run.gpu_util && !flags.run.observed) {
    throw InputError("say what to look at: --pid N for a job on this machine, --gpu-log FILE, or "
                     "--observed RATE and --gpu-util SHARE.");
  }
  if (flags.seconds && !flags.pid) {
    throw InputError("--seconds is how long to watch --pid N. Give that too.", "seconds");
  }
  if (!flags.gpu_log_fields.empty() && !flags.gpu_log) {
    throw InputError("--gpu-log-fields describes --gpu-log FILE. Give that too.", "gpu-log-fields");
  }
  if (flags.gpu_log && flags.run.gpu_util) {
    throw InputError("--gpu-log and --gpu-util both say how busy the GPU is. Give one of them.",
                     "gpu-util");
  }
  if (flags.machine.cpu_step_rate) {
    throw InputError("--cpu-step-rate is for `advisor predict`. Leave it out.", "cpu-step-rate");
  }
}

// The profile is held to the rules of `advisor profile -o`.
void check_save(DiagnoseArgs flags) {
  if (!flags.save) {
    return;
  }
  if (!flags.run.observed || !names_a_machine(flags.machine)) {
    throw InputError("--save keeps a rate with the machine that gave it. Give --observed, and "
                     "--instance or --gpu.",
                     "save");
  }
  const auto place = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  if (flags.save == "-" || (flags.output.path && place(*flags.save) == place(*flags.output.path))) {
    throw InputError("--save needs a file of its own, apart from the diagnosis.", "save");
  }
  flags.output.path = std::exchange(flags.save, {});
  try {
    guard_output({.name = "profile", .groups = groups_of(flags)}, {});
  } catch (const InputError&) {
    throw InputError("--save would overwrite a file that this command reads. Name another.",
                     "save");
  }
}

double seconds_to_watch(const Text& typed) {
  const std::string text = typed.value_or("30");
  const double seconds = parse_seconds(decimal_number(trim(text)) ? text + "s" : text, "--seconds");
  if (seconds < 1 || seconds > seconds_per_hour) {
    throw InputError(fmt::format("--seconds: '{}' is not from 1 to 3,600 seconds.", text),
                     "seconds");
  }
  return seconds;
}

// A log's GPUs stand in for those that NVML showed, or failed to.
JobActivity with_log(JobActivity watched, const JobActivity& logged) {
  std::erase_if(watched.findings, [](const Finding& each) {
    return each.code.starts_with("gpu-") || each.code == "no-gpu-open";
  });
  watched.findings.insert(watched.findings.end(), logged.findings.begin(), logged.findings.end());
  watched.gpus = logged.gpus;
  watched.unused_gpus = logged.unused_gpus;
  return watched;
}

std::optional<double> gpus_of(const RunFacts& run) {
  if (run.machine) {
    return run.nodes * std::max(run.machine->instance->gpus, 1.0);
  }
  const std::size_t seen =
      std::max(run.seen.gpus.size(), run.seen.host ? run.seen.host->trainers.size() : 0);
  return seen > 0 ? std::optional(run.nodes * static_cast<double>(seen)) : std::nullopt;
}

// Naming the stage takes no rate, so one that cannot be converted is an error only where it counts.
std::optional<double> rate_of(const TypedRate& rate, const Profile& profile, const RunFacts& run,
                              bool is_needed) try {
  return observed_per_s(rate, profile, gpus_of(run));
} catch (const InputError& error) {
  if (is_needed) {
    throw;
  }
  print_warning(error.what());
  return std::nullopt;
}

void save_profile(const std::string& path, const Diagnosis& diagnosis) {
  if (!diagnosis.profile) {
    throw InputError(
        fmt::format("{} was not written, since the run measured nothing that a profile "
                    "holds. The diagnosis says what is missing.",
                    path));
  }
  write_file(path, to_json(without_assumed_input(*diagnosis.profile)).dump());
  print_status(fmt::format("Saved. Search with `advisor recommend --profile {}{}`.\n",
                           shell_quoted(path),
                           has_gpu_work(*diagnosis.profile) ? "" : " --model NAME"));
}

Exit run_diagnose(const DiagnoseArgs& flags) {
  check_usage(flags);
  check_save(flags);
  constexpr int most_pids = 1 << 22;
  const int pid = flags.pid ? static_cast<int>(parse_count(*flags.pid, "--pid", 1, most_pids)) : 0;
  const double seconds = seconds_to_watch(flags.seconds);
  const StatedRun stated = parse_run(flags.run);
  RunFacts run{.gpu_utilization = stated.gpu_utilization,
               .limit = stated.limit,
               .nodes = static_cast<int>(
                   parse_count(flags.machine.nodes.value_or("1"), "--nodes", 1, max_nodes))};
  if (flags.pid) {
    check_watchable(pid);
  }
  if (flags.gpu_log) {
    run.seen = read_gpu_log(*flags.gpu_log, items_of(flags.gpu_log_fields, "--gpu-log-fields"));
  }
  auto [json, catalog, calibration] = Basics(flags.prices, flags.output);
  ChosenMachine machine;
  if (names_a_machine(flags.machine)) {
    machine = choose_machine(flags.machine, catalog);
    run.machine = machine.request;
  } else {
    warn_of_idle_flags(flags.machine);
  }
  // A second copy of the job on its GPU could run the first out of memory.
  WorkloadFlags workload = flags.workload;
  workload.evidence.rehearse |= flags.pid && workload.evidence.train_command;
  // Any probe ends before the watch begins, since it would compete with the job.
  Profile profile = build_profile(workload, catalog, Purpose::cpu_prediction, flags.save);
  if (has_gpu_work(profile)) {
    assume_input_keeps_up(profile, flags.workload.loader.loader.has_value());
  }
  if (stated.rate && run.machine) { // before the wait, in case it is refused
    run.samples_per_s = rate_of(*stated.rate, profile, run, has_gpu_work(profile) || flags.save);
  }
  if (flags.pid) {
    ProgressLine line;
    const JobActivity watched = watch_job(pid, seconds, line.callback());
    run.seen = flags.gpu_log ? with_log(watched, run.seen) : watched;
  }
  if (stated.rate && !run.machine) {
    run.samples_per_s = rate_of(*stated.rate, profile, run, false);
  }
  const Diagnosis diagnosis = diagnose(run, profile, catalog, calibration);
  if (!std::ranges::all_of(diagnosis.suggestions, &Fix::free) || diagnosis.current) {
    check_price_age(flags.prices, diagnosis.prices_as_of);
  }
  print_result(flags.output.path, json ? to_json(diagnosis).dump() : diagnosis_text(diagnosis));
  if (flags.save) {
    save_profile(*flags.save, diagnosis);
  }
  return Exit::done;
}

} // namespace

Command diagnose_command() {
  const auto flags = std::make_shared<DiagnoseArgs>();
  return {"diagnose",
          "What limits a running job, and the cheapest fix",
          {"diagnose --pid 4242", "diagnose --gpu-log gpu.csv",
           "diagnose --model resnet50 --dataset imagenet-1k --epochs 90 --instance g5.xlarge "
           "--workers 4 --observed 210 --gpu-util 30%"},
          groups_of(*flags),
          [flags] { return run_diagnose(*flags); },
          {"pid", "seconds", "gpu-log", "observed", "gpu-util", "profile", "model", "instance",
           "workers"}};
}

} // namespace advisor::cli
