#include "advisor/workload/trace.hpp"

namespace advisor {

bool has_gpu_steps(const TraceSummary& trace) { return trace.steps > 0 && trace.compute_ms > 0; }

bool is_host_bound(const TraceSummary& trace) { return trace.least_host_ms > trace.compute_ms; }

double unhindered_step_ms(const TraceSummary& trace) {
  // CUPTI alone barely slows the host, so the short gaps that it shows are the job's own.
  const bool host_counts = is_host_bound(trace) || trace.recorder == "cupti";
  return host_counts ? std::max(trace.host_ms, trace.compute_ms) : trace.compute_ms;
}

Precision precision_shown(const TraceSummary& trace, Precision stated) {
  const Precision shown = trace.precision.value_or(stated);
  const bool says_less =
      shown == Precision::bf16 && formats_of(stated).products == NumberFormat::bf16;
  return says_less ? stated : shown;
}

TraceSummary read_trace_summary(const JsonView& json) {
  const int steps = json["steps"].integer();
  const auto per_step = [&](std::string_view key) { return steps > 0 ? json[key].number() : 0; };
  const auto size = [](const JsonView& value) { return value.integer(1, max_batch); };
  return {.recorder = json["recorder"].text(),
          .gpu = json.text_or_empty("gpu"),
          .gpu_memory_gib = json.number_or("gpu_memory_gib", 0),
          .steps = steps,
          .ranks = json["ranks"].integer(1),
          .step_ms = per_step("step_ms"),
          .kernel_ms = per_step("kernel_ms"),
          .compute_ms = per_step("compute_ms"),
          .matrix_ms = per_step("matrix_ms"),
          .nccl_ms = per_step("nccl_ms"),
          .copy_ms = per_step("copy_ms"),
          .idle_ms = per_step("idle_ms"),
          .longest_gap_ms = per_step("longest_gap_ms"),
          .loader_wait_ms = json.optional_number("loader_wait_ms"),
          .kernels = per_step("kernels"),
          .host_ms = per_step("host_ms"),
          .least_host_ms = per_step("least_host_ms"),
          .gradient_bytes = json.optional_number("gradient_bytes"),
          .batch = json.optional("batch", size),
          .batches_per_step = json["batches_per_step"].number(1),
          .image_side = json.optional("image_side", size),
          .precision = json.optional("precision",
                                     [](const JsonView& name) { return name.name<Precision>(); }),
          .layout = json["layout"].name<Layout>(),
          .dropped_records = json["dropped_records"].count(),
          .warnings = json.findings()};
}

Json to_json(const TraceSummary& trace) {
  const auto per_step = [&](double value) { return trace.steps > 0 ? Json(value) : Json(); };
  const Json limit = has_gpu_steps(trace) ? Json(is_host_bound(trace) ? "host" : "gpu") : Json();
  return Json::object(
      {{"recorder", trace.recorder},
       {"gpu", Json::text_or_null(trace.gpu)},
       {"gpu_memory_gib", trace.gpu_memory_gib > 0 ? Json(trace.gpu_memory_gib) : Json()},
       {"steps", trace.steps},
       {"ranks", trace.ranks},
       {"step_ms", per_step(trace.step_ms)},
       {"kernel_ms", per_step(trace.kernel_ms)},
       {"compute_ms", per_step(trace.compute_ms)},
       {"matrix_ms", per_step(trace.matrix_ms)},
       {"nccl_ms", per_step(trace.nccl_ms)},
       {"copy_ms", per_step(trace.copy_ms)},
       {"idle_ms", per_step(trace.idle_ms)},
       {"longest_gap_ms", per_step(trace.longest_gap_ms)},
       {"loader_wait_ms", trace.loader_wait_ms},
       {"kernels", per_step(trace.kernels)},
       {"host_ms", per_step(trace.host_ms)},
       {"least_host_ms", per_step(trace.least_host_ms)},
       {"limited_by", limit},
       {"gradient_bytes", trace.gradient_bytes},
       {"batch", trace.batch},
       {"batches_per_step", trace.batches_per_step},
       {"image_side", trace.image_side},
       {"precision", trace.precision},
       {"layout", trace.layout},
       {"dropped_records", trace.dropped_records},
       {"warnings", trace.warnings},
       {"findings", findings_json(trace.warnings)}});
}

} // namespace advisor
