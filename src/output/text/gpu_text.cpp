#include "advisor/base/plural.hpp"
#include "advisor/output/layout.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

namespace advisor {

std::string trace_lines(const TraceSummary& trace) {
  if (!has_gpu_steps(trace)) {
    return "";
  }
  const auto ms = [](double value) { return format_number(value) + " ms"; };
  std::string parts =
      fmt::format("kernels {}, of which NCCL {}; copies {}; idle {}", ms(trace.kernel_ms),
                  ms(trace.nccl_ms), ms(trace.copy_ms), ms(trace.idle_ms));
  parts += trace.loader_wait_ms ? "; waiting for the loader " + ms(*trace.loader_wait_ms)
                                : "; longest gap " + ms(trace.longest_gap_ms);
  const double step_ms = unhindered_step_ms(trace);
  const std::string rate =
      trace.batch
          ? fmt::format(", or {} samples/s at a batch of {}",
                        format_number(1e3 * *trace.batch * trace.batches_per_step / step_ms),
                        *trace.batch)
          : "; give --batch-size for a rate";
  return labelled("Trace",
                  fmt::format("{} steps of {} on {}: {}", trace.steps, ms(trace.step_ms),
                              trace.gpu.empty() ? "a GPU that --trace-gpu must name" : trace.gpu,
                              parts)) +
         labelled("Unhindered", fmt::format("{} a step, limited by the {}{}", ms(step_ms),
                                            is_host_bound(trace) ? "host" : "GPU", rate));
}

std::string gpu_probe_lines(const GpuProbe& probe) {
  std::string lines =
      labelled("GPU", fmt::format("{}: {} timed by {}", probe.gpu,
                                  plural(probe.operators.size(), "operator"), probe.timer));
  if (const auto& copies = probe.copies) {
    lines +=
        labelled("Copies",
                 fmt::format("{} GB/s in its memory; from the host {} pinned and {} pageable",
                             format_number(copies->memory_gb_s), format_number(copies->pinned_gb_s),
                             format_number(copies->pageable_gb_s)));
  }
  if (const auto& decode = probe.decode) {
    lines += labelled(
        "GPU decode",
        fmt::format("{} images/s on the {} backend, which takes {:.0f}% of them; an image needs "
                    "{:.3f} ms of host CPU, and {:.3f} ms to augment",
                    format_number(decode->samples_per_s), decode->backend,
                    100 * decode->decodable_share, decode->host_cpu_ms, decode->augment_ms));
  }
  if (const auto& sharing = probe.sharing) {
    lines += labelled("Shared GPU",
                      fmt::format("an image takes {:.3f} ms from training, and the buffers {} GiB",
                                  sharing->ms_per_sample, format_number(sharing->memory_gib)));
  }
  return lines;
}

} // namespace advisor
