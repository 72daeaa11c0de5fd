#include "loader_run.hpp"

#include "../host/tree_usage.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/base/python_helper.hpp"
#include "advisor/probe/machine.hpp"
#include "advisor/probe/reference.hpp"
#include "advisor/probe/steady_rate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <span>
#include <utility>

namespace advisor {
namespace {

constexpr double shortest_window_s = 1;
constexpr double longest_window_s = 5;
constexpr int least_cycles = 3;
constexpr double seconds_between_looks = 0.2;
constexpr double seconds_between_memory_looks = 0.6;
constexpr std::size_t max_arrivals = 2'000'000;

std::vector<std::string> arguments_of(const UserLoader& loader, int workers, int batch_size) {
  if (loader.command.empty()) {
    return helper_command(loader.python, "run_loader.py",
                          {loader.file, loader.function, std::to_string(workers),
                           std::to_string(batch_size), loader.counts_units ? "units" : "samples"});
  }
  const std::string command =
      replaced(replaced(loader.command, "{workers}", std::to_string(workers)), "{batch_size}",
               std::to_string(batch_size));
  return {"env", "PYTHONUNBUFFERED=1", "/bin/sh", "-c", command};
}

struct Look {
  double seconds = 0;
  double samples = 0; // delivered by then
  TreeUsage usage;
  double everyones_cpu_s = 0;
  double reference_ms = 0; // one run of the reference photo
};

// What one run has shown so far.
struct Record {
  std::vector<BatchArrival> arrivals;
  std::vector<Look> looks;
  std::vector<TreeMemory> memory;
  std::vector<double> allocated_gib;
  double allocated_seen_at = 0;
  double samples = 0;
  double bytes = 0;
  double items = 0;
  std::optional<double> total_samples;
  bool restarting = false;
  ReferenceTimer reference;
};

// Any line that is not "batch SAMPLES [BYTES [ITEMS]]", "total SAMPLES" or "restart" is the
// program's own.
void take_line(const std::string& line, double now, Record& record) {
  const std::vector<std::string> words = split(line, ' ');
  std::vector<double> numbers;
  for (std::size_t i = 1; i < words.size(); ++i) {
    numbers.push_back(decimal_number(words[i]).value_or(-1));
    if (numbers.back() < 0 || numbers.back() > 1e15) {
      return;
    }
  }
  if (line == "restart") {
    record.restarting = true;
  } else if (words[0] == "total" && numbers.size() == 1 && numbers[0] >= 1) {
    record.total_samples = numbers[0];
  } else if (words[0] == "batch" && !numbers.empty() && numbers.size() <= 3) {
    record.arrivals.push_back({now, numbers[0], std::exchange(record.restarting, false)});
    record.samples += numbers[0];
    numbers.resize(3);
    record.bytes += numbers[1];
    record.items += numbers[2];
  }
}

// It stalls the workers, so it is done in the warm-up and after the timing only.
void weigh_pages(const std::vector<ProcessStatus>& tree, Record& record) {
  if (const TreeMemory memory = memory_of(tree); memory.total_gib > 0) { // not yet ended
    record.memory.push_back(memory);
  }
}

// At the end of a cycle, so that as much work is half done at one look as at another.
bool look(const RunningLoader& loader, std::size_t seen_before, int workers, double now,
          Record& record) {
  const auto cycle = static_cast<std::size_t>(workers);
  if (record.arrivals.size() / cycle == seen_before / cycle ||
      (!record.looks.empty() && now < record.looks.back().seconds + seconds_between_looks)) {
    return false;
  }
  const std::vector<ProcessStatus> tree = loader.tree();
  record.looks.push_back({now, record.samples, usage_of(tree), occupied_cpu_seconds()});
  record.reference.run(1);
  record.looks.back().reference_ms = total_ms(record.reference.runs().back().ms);
  if (record.looks.size() == 1) {
    weigh_pages(tree, record);
  }
  if (now > record.allocated_seen_at + seconds_between_memory_looks) {
    record.allocated_seen_at = now;
    if (const double allocated_gib = allocated_gib_of(tree); allocated_gib > 0) {
      record.allocated_gib.push_back(allocated_gib);
    }
  }
  return true;
}

// The first look falls in the warm-up. Past it, allocators wobble, but a leak rises every time.
bool is_growing(const std::vector<double>& allocated_gib) {
  constexpr double least_step_gib = 2.0 / 1024;
  if (allocated_gib.size() < 4) {
    return false;
  }
  const auto last =
      std::span(allocated_gib).last(std::min<std::size_t>(allocated_gib.size() - 1, 5));
  const auto levels_off = [](double before, double after) {
    return after < before + least_step_gib;
  };
  return std::ranges::adjacent_find(last, levels_off) == last.end();
}

// What happened from one look to another.
Look between(const Look& first, const Look& last) {
  Look span{.seconds = last.seconds - first.seconds,
            .samples = last.samples - first.samples,
            .everyones_cpu_s = last.everyones_cpu_s - first.everyones_cpu_s,
            .reference_ms = last.reference_ms};
  for (const auto counter : usage_counters) {
    span.usage.*counter = last.usage.*counter - first.usage.*counter;
  }
  return span;
}

LoaderInterval interval_of(const Look& span) {
  return {span.seconds, span.samples, span.usage.cpu_s + span.usage.queued_s,
          (span.everyones_cpu_s - span.usage.cpu_s) / span.seconds, span.reference_ms};
}

// The timed part of a run: past the warm-up, and without any passing slowdown.
struct CalmPart {
  Look total;
  std::vector<BatchArrival> arrivals;
  double disturbance = 0;
};

CalmPart calm_part(const Record& record) {
  const std::vector<Look>& looks = record.looks;
  const std::size_t warm = (looks.size() + 1) / 4;
  std::vector<LoaderInterval> intervals;
  for (std::size_t i = 1; i < looks.size(); ++i) {
    intervals.push_back(interval_of(between(looks[i - 1], looks[i])));
  }
  const Slowdown slowdown = find_slowdown(intervals, static_cast<double>(cpus_of(0).size()));
  CalmPart calm{.arrivals = record.arrivals, .disturbance = slowdown.disturbance};
  Look start = looks[warm]; // moved on by each interval that is left out
  for (std::size_t i = 1; i < looks.size(); ++i) {
    if (slowdown.passing[i - 1]) {
      start = i > warm ? between(between(looks[i], looks[i - 1]), start) : start;
      for (BatchArrival& batch : calm.arrivals) {
        batch.slowed |= batch.seconds > looks[i - 1].seconds && batch.seconds <= looks[i].seconds;
      }
    }
  }
  calm.total = between(start, looks.back());
  return calm;
}

// Whether the workers queued for CPUs that other programs held. That wait is not the loader's own.
bool was_crowded(const Look& total, int workers) {
  constexpr double least_queued = 0.15; // of a worker's time
  constexpr double least_taken = 0.3;   // CPUs
  return total.everyones_cpu_s - total.usage.cpu_s > least_taken * total.seconds &&
         total.usage.queued_s > least_queued * workers * total.seconds;
}

LoaderRun summarize(const Record& record, const Look& total, const SteadyRate& rate, int workers) {
  const double samples = std::max(total.samples, 1e-9);
  const auto per_sample = [&](double TreeUsage::* used) {
    return std::max(0.0, total.usage.*used) / samples;
  };
  const double cpu_ms = 1e3 * per_sample(&TreeUsage::cpu_s);
  const double main_process_ms = std::min(cpu_ms, 1e3 * per_sample(&TreeUsage::main_process_cpu_s));
  const double main_thread_ms = std::min(cpu_ms, 1e3 * per_sample(&TreeUsage::main_thread_cpu_s));
  // Workers are processes or threads; either way, the rest of the time is the main share.
  const bool processes = cpu_ms - main_process_ms > main_process_ms - main_thread_ms;
  const auto batches = static_cast<double>(record.arrivals.size());
  LoaderRun run{.workers = workers,
                .samples_per_s = rate.samples_per_s,
                .relative_error = rate.relative_error,
                .cpu_ms = cpu_ms,
                .main_ms = processes ? main_process_ms : main_thread_ms,
                .read_bytes = per_sample(&TreeUsage::read_bytes),
                .batch_samples = record.samples / batches,
                .batch_items =
                    record.items > 0 ? std::optional(record.items / batches) : std::nullopt,
                .batch_bytes = record.bytes / batches,
                .memory_growing = is_growing(record.allocated_gib)};
  const double main_read_bytes = per_sample(&TreeUsage::main_read_bytes);
  if (processes && run.read_bytes > main_read_bytes) { // what it reads is the workers' pipes
    run.read_bytes -= main_read_bytes;
  }
  for (const TreeMemory& memory : record.memory) {
    run.memory_gib = std::max(run.memory_gib, memory.total_gib);
    if (processes) {
      run.worker_gib = std::max(run.worker_gib.value_or(0), memory.workers_private_gib / workers);
    }
  }
  return run;
}

[[noreturn]] void report_failure(const UserLoader& loader, const ChildProcess& child, int workers,
                                 int code) {
  if (code == (loader.command.empty() ? helper_bad_usage : shell_not_found)) {
    const char* field = loader.command.empty() ? "loader" : "loader-cmd";
    throw InputError(
        {"bad-loader", {{"field", field}, {"output", trim(child.error_tail())}}, field});
  }
  throw Failure({"loader-failed",
                 {{"workers", workers},
                  {"code", code},
                  {"hint", interpreter_hint(child)},
                  {"output", last_words(child)}}});
}

Finding explain_shortfall(const UserLoader& loader, ChildProcess& child, std::size_t batches,
                          int workers) {
  if (child.exit_code()) {
    return Finding{"loader-ended-early",
                   {{"batches", batches}, {"workers", workers}, {"output", last_words(child)}}};
  }
  // The helper and its forked workers answer with every thread's stack.
  std::vector<ProcessStatus> asked =
      loader.command.empty() ? child.tree() : std::vector<ProcessStatus>{};
  asked.resize(std::min<std::size_t>(asked.size(), 3));
  for (const ProcessStatus& process : asked) {
    ::kill(process.pid, SIGUSR1);
    for (const TimeUp answered = after_seconds(0.1); !answered();) {
      child.read_lines(0.02);
    }
  }
  return Finding{"loader-timed-out",
                 {{"batches", batches}, {"workers", workers}, {"output", last_words(child)}}};
}

} // namespace

RunResult time_batches(const RunningLoader& loader, int workers, RunLimits limits) {
  const double start = wall_seconds();
  const double throttled_before = throttled_periods("/");
  Record record;
  bool enough = false;
  while (!enough && !loader.has_ended() && wall_seconds() < limits.end) {
    const std::size_t seen = record.arrivals.size();
    const std::vector<std::string> lines = loader.read_lines(limits.end - wall_seconds());
    const double now = wall_seconds();
    for (const std::string& line : lines) {
      take_line(line, now, record);
    }
    if (look(loader, seen, workers, now, record)) {
      const double first = record.arrivals.front().seconds;
      const double window_s =
          std::clamp(start + limits.share_s - first, shortest_window_s, longest_window_s);
      enough = now > first + window_s &&
               steady_rate(record.arrivals, workers).value_or(SteadyRate{}).cycles >= least_cycles;
    }
    enough = enough || record.arrivals.size() > max_arrivals;
  }

  const auto rate = steady_rate(record.arrivals, workers);
  const bool stuck =
      rate && !enough && !loader.has_ended() &&
      wall_seconds() - record.arrivals.back().seconds > 1 + 3 * rate->seconds / rate->cycles;
  if (!rate || record.looks.size() < 2 || stuck) {
    return {.batches = record.arrivals.size()};
  }
  weigh_pages(loader.tree(), record);
  const CalmPart calm = calm_part(record);
  LoaderRun run =
      summarize(record, calm.total, steady_rate(calm.arrivals, workers).value_or(*rate), workers);
  run.disturbance = calm.disturbance;
  const bool crowded = was_crowded(calm.total, workers);
  run.throttled = crowded || throttled_periods("/") > throttled_before;
  return {run,
          {},
          record.arrivals.size(),
          record.arrivals.front().seconds - start,
          record.total_samples,
          rate->includes_restarts,
          crowded};
}

RunResult run_loader(const UserLoader& loader, int workers, int batch_size, RunLimits limits) {
  ChildProcess child(arguments_of(loader, workers, batch_size));
  RunResult result =
      time_batches({[&](double timeout_s) { return child.read_lines(timeout_s); },
                    [&] { return child.tree(); }, [&] { return child.exit_code().has_value(); }},
                   workers, limits);
  if (const int code = child.exit_code().value_or(0); code != 0) {
    report_failure(loader, child, workers, code);
  }
  if (!result.run) {
    result.why_not = explain_shortfall(loader, child, result.batches, workers);
  }
  return result;
}

} // namespace advisor
