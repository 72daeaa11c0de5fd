// What a PyTorch profiler trace says of a job, once its loader and the profiler are taken out.

#include "advisor/base/statistics.hpp"
#include "advisor/base/units.hpp"
#include "advisor/probe/timeline.hpp"
#include "advisor/probe/trace.hpp"
#include "trace_events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace advisor {
namespace {

// A CUDA call takes some microseconds. One that takes this long is waiting for the GPU.
constexpr double blocked_us = 200;

// From `tools/py benchmarks.run --only profiler`, whose operators do next to no work. So the time
// that each event costs carries over, and the slowdown is the worst that there can be.
struct Overhead {
  double event_us = 0;
  double slowdown = 1;
};
constexpr Overhead plain_overhead{1.1, 1.26};
constexpr Overhead shapes_overhead{1.9, 1.44};
constexpr Overhead stacks_overhead{3.2, 1.71};

struct FirstLayer {
  double start_us = unlimited;
  std::vector<double> input;
  bool is_convolution = false;
};

class Collector {
public:
  void take(const TraceEvent& event) {
    if (event.phase != "X") {
      return;
    }
    // Traces before PyTorch 1.12 have the capitalized names.
    const std::string& category = event.category;
    if (category == "kernel" || category == "Kernel") {
      timeline_.add_kernel(event.name, event.start_us, event.duration_us);
      devices_.insert(event.device);
      exchanges_more_ = exchanges_more_ || event.name.find("SendRecv") != std::string::npos;
    } else if (category == "gpu_memcpy" || category == "Memcpy") {
      timeline_.copies.push_back({event.start_us, static_cast<float>(event.duration_us)});
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
      take_cuda_call(event);
    } else if (category == "cpu_op" || category == "user_annotation" || category == "Operator") {
      take_host_event(event);
    }
    has_stacks_ = has_stacks_ || event.has_stack || category == "python_function";
  }

  [[nodiscard]] bool is_forward_only() const {
    return !timeline_.steps.empty() && !timeline_.kernels.empty() && !host_learns_ &&
           !has_kernel(timeline_, shows_learning);
  }

  TraceSummary summary(const TraceHeader& header) {
    TraceSummary summary = summarize(timeline_);
    summary.recorder = "pytorch-profiler";
    summary.ranks = header.ranks;
    for (const TraceDevice& device : header.devices) {
      if (summary.gpu.empty() || devices_.contains(device.id)) {
        summary.gpu = device.name;
        summary.gpu_memory_gib = device.memory_bytes / gib;
      }
    }
    if (summary.steps > 0) {
      add_host_side(summary);
      add_batch(summary);
    }
    summary.warnings = warnings_for(summary);
    return summary;
  }

private:
  void take_cuda_call(const TraceEvent& event) {
    ++cuda_calls_;
    if (event.name.find("Launch") != std::string::npos) {
      launching_threads_.insert(event.thread);
    }
    if (event.duration_us > blocked_us) {
      blocked_[event.thread].push_back({event.start_us, event.start_us + event.duration_us});
    }
  }

  void take_host_event(const TraceEvent& event) {
    const std::string& name = event.name;
    const Interval interval{event.start_us, event.start_us + event.duration_us};
    ++host_events_;
    host_learns_ = host_learns_ || shows_learning(name);
    has_shapes_ = has_shapes_ || !event.input_shapes.empty();
    if (name.starts_with("ProfilerStep#")) {
      timeline_.steps.push_back(interval);
    } else if (name.starts_with("enumerate(DataLoader)")) {
      loads_.push_back(interval);
    } else if (name == "nccl:all_reduce" && !event.input_shapes.empty()) {
      double bytes = event.first_input_type.find("Half") != std::string::npos ||
                             event.first_input_type.find("BFloat16") != std::string::npos
                         ? 2
                         : 4;
      for (const double side : event.input_shapes.front()) {
        bytes *= side;
      }
      reduced_bytes_ += bytes;
    }
    // The weights come first among an embedding's inputs.
    const std::size_t data = name == "aten::embedding" ? 1 : 0;
    const bool convolution =
        name == "aten::conv1d" || name == "aten::conv2d" || name == "aten::conv3d";
    if ((convolution || data == 1 || name == "aten::linear") && event.start_us < first_.start_us) {
      first_ = {event.start_us,
                data < event.input_shapes.size() ? event.input_shapes[data] : std::vector<double>{},
                convolution};
    }
  }

  // The median step's time in which the host neither loaded data nor waited for the GPU.
  double busy_host_ms() {
    std::vector<Interval> waits = loads_;
    for (const std::string& thread : launching_threads_) {
      waits.insert(waits.end(), blocked_[thread].begin(), blocked_[thread].end());
    }
    std::ranges::sort(waits, {}, &Interval::start_us);
    std::vector<double> busy_ms;
    auto wait = waits.begin();
    for (const Interval& step : timeline_.steps) {
      double busy_us = 0;
      double from = step.start_us;
      for (; wait != waits.end() && wait->start_us < step.end_us; ++wait) {
        busy_us += std::max(0.0, wait->start_us - from);
        from = std::max(from, wait->end_us);
      }
      busy_ms.push_back((busy_us + std::max(0.0, step.end_us - from)) / 1e3);
    }
    return median(busy_ms);
  }

  void add_host_side(TraceSummary& summary) {
    const Overhead overhead = has_stacks_   ? stacks_overhead
                              : has_shapes_ ? shapes_overhead
                                            : plain_overhead;
    const double busy_ms = busy_host_ms();
    const double overhead_ms =
        (host_events_ * overhead.event_us + cuda_calls_ * plain_overhead.event_us) / 1e3 /
        summary.steps;
    summary.least_host_ms = busy_ms / overhead.slowdown;
    summary.host_ms = std::max(busy_ms - overhead_ms, summary.least_host_ms);
    for (const Interval& load : loads_) {
      summary.loader_wait_ms =
          summary.loader_wait_ms.value_or(0) + (load.end_us - load.start_us) / 1e3 / summary.steps;
    }
    if (reduced_bytes_ > 0 && reduced_bytes_ < 1e18) {
      summary.gradient_bytes = reduced_bytes_ / summary.steps;
    }
  }

  void add_batch(TraceSummary& summary) const {
    const std::vector<double>& input = first_.input;
    const auto is_size = [](double side) { return side >= 1 && side <= max_batch; };
    if (input.size() >= 2 && std::ranges::all_of(input, is_size)) {
      summary.batch = static_cast<int>(input.front());
      if (first_.is_convolution && input.size() == 4) {
        summary.image_side = static_cast<int>(std::lround(std::sqrt(input[2] * input[3])));
      }
    }
    // Where gradients accumulate, one marked step loads several batches.
    summary.batches_per_step =
        std::max(1.0, std::floor(static_cast<double>(loads_.size()) / summary.steps));
  }

  [[nodiscard]] std::vector<Finding> warnings_for(const TraceSummary& summary) const {
    if (timeline_.kernels.empty()) {
      return {Finding{"trace-without-gpu", {}, "trace"}};
    }
    if (summary.steps == 0) {
      return {Finding{"trace-without-steps", {}, "trace"}};
    }
    std::vector<Finding> warnings;
    if (devices_.size() > 1) {
      warnings.push_back({"trace-of-several-gpus", {{"devices", devices_.size()}}, "trace"});
    }
    if (exchanges_more_) {
      warnings.push_back({"trace-exchanges-more", {}, "trace"});
    }
    if (is_host_bound(summary) && !summary.loader_wait_ms) {
      warnings.push_back({"trace-without-loader", {}, "trace"});
    }
    return warnings;
  }

  Timeline timeline_;
  std::set<int> devices_;
  std::vector<Interval> loads_;
  std::map<std::string, std::vector<Interval>> blocked_; // by thread
  std::set<std::string> launching_threads_;
  FirstLayer first_;
  double host_events_ = 0;
  double cuda_calls_ = 0;
  double reduced_bytes_ = 0;
  bool has_shapes_ = false;
  bool has_stacks_ = false;
  bool exchanges_more_ = false;
  bool host_learns_ = false;
};

} // namespace

TraceSummary read_profiler_trace(const std::filesystem::path& path, const Progress& progress) {
  Collector collector;
  const TraceHeader header =
      read_trace_events(path, progress, [&](const TraceEvent& event) { collector.take(event); });
  if (collector.is_forward_only()) {
    throw InputError({"forward-only-trace", {{"path", path.string()}}, "trace"});
  }
  return collector.summary(header);
}

} // namespace advisor
