#include "advisor/workload/loader_probe.hpp"

#include <algorithm>

namespace advisor {
namespace {

LoaderRun read_run(const JsonView& json) {
  const double cpu_ms = json["cpu_ms"].number(0, 1e9);
  return {.workers = json["workers"].integer(1, 65536),
          .samples_per_s = json["samples_per_s"].positive(),
          .relative_error = json["relative_error"].number(0, 10),
          .cpu_ms = cpu_ms,
          .main_ms = json["main_ms"].number(0, cpu_ms),
          .read_bytes = json["read_bytes"].number(),
          .batch_samples = json["batch_samples"].positive(),
          .batch_items =
              json.optional("batch_items", [](const JsonView& n) { return n.positive(); }),
          .batch_bytes = json.number_or("batch_bytes", 0),
          .memory_gib = json["memory_gib"].number(),
          .worker_gib = json.optional_number("worker_gib"),
          .memory_growing = json["memory_growing"].flag(),
          .throttled = json["throttled"].flag(),
          .disturbance = read_disturbance(json)};
}

Json run_json(const LoaderRun& run) {
  return Json::object({{"workers", run.workers},
                       {"samples_per_s", run.samples_per_s},
                       {"relative_error", run.relative_error},
                       {"cpu_ms", run.cpu_ms},
                       {"main_ms", run.main_ms},
                       {"read_bytes", run.read_bytes},
                       {"batch_samples", run.batch_samples},
                       {"batch_items", run.batch_items},
                       {"batch_bytes", run.batch_bytes > 0 ? Json(run.batch_bytes) : Json()},
                       {"memory_gib", run.memory_gib},
                       {"worker_gib", run.worker_gib},
                       {"memory_growing", run.memory_growing},
                       {"throttled", run.throttled},
                       {"disturbance", run.disturbance}});
}

} // namespace

LoaderProbe read_loader_probe(const JsonView& json) {
  LoaderProbe probe{.cpu_model = json["cpu_model"].text(),
                    .vcpus = json["vcpus"].positive(),
                    .threads_per_core = json["threads_per_core"].integer(1, 2),
                    .reference_ms = read_reference_times(json["reference_ms"]),
                    .batch_size = json["batch_size"].integer(1),
                    .runs = json.list("runs", read_run),
                    .warnings = json.findings(),
                    .disturbance = read_disturbance(json)};
  if (probe.runs.empty() || !std::ranges::is_sorted(probe.runs, {}, &LoaderRun::workers)) {
    json.fail({"unordered-runs"});
  }
  return probe;
}

Json to_json(const LoaderProbe& probe) {
  return Json::object({{"cpu_model", probe.cpu_model},
                       {"vcpus", probe.vcpus},
                       {"threads_per_core", probe.threads_per_core},
                       {"reference_ms", to_json(probe.reference_ms)},
                       {"batch_size", probe.batch_size},
                       {"runs", Json::array(probe.runs, run_json)},
                       {"disturbance", probe.disturbance},
                       {"warnings", probe.warnings},
                       {"findings", findings_json(probe.warnings)}});
}

} // namespace advisor
