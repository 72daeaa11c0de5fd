#include "advisor/probe/timeline.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A compiled model can name every kernel differently. Beyond this many, the last name stands for
// the rest.
constexpr std::size_t max_names = 50'000;
constexpr std::size_t max_name_bytes = 1024;

struct KernelClass {
  bool nccl = false;
  bool matrix = false;
  bool nhwc_norm = false;
  std::optional<Precision> precision;
};

// By the words that cuDNN, cuBLAS, CUTLASS and PyTorch put in their kernels' names.
KernelClass classify(const std::string& kernel) {
  const std::string name = lower(kernel);
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts,
                               [&](auto part) { return name.find(part) != std::string::npos; });
  };
  // cuBLAS's nvjet kernels give their input's type by the first letter after any architecture.
  const std::vector<std::string> words =
      name.starts_with("nvjet_") ? split(name, '_') : std::vector<std::string>{};
  const char letter = words.size() > 2 ? words[words[1].starts_with("sm") ? 2 : 1].front() : ' ';
  KernelClass kind{.nccl = has({"nccl"}),
                   .matrix = has({"gemm", "gemv", "convol", "conv2d", "conv_", "fprop", "dgrad",
                                  "wgrad", "winograd", "fft", "scudnn", "884cudnn", "1688cudnn",
                                  "16816cudnn", "xmma", "cutlass", "nvjet", "fmha", "flash"}) &&
                             !has({"nccl", "computeoffsets"}),
                   .nhwc_norm =
                       has({"batchnorm", "batch_norm", "bn_"}) && has({"nhwc", "channels_last"})};
  if (letter == 't' || has({"bf16", "bfloat16"})) {
    kind.precision = Precision::bf16;
  } else if (letter == 'h' ||
             has({"f16", "fp16", "half", "h884", "s884", "h1688", "16816", "hgemm"})) {
    kind.precision = Precision::amp;
  } else if (has({"tf32", "s1688"})) {
    kind.precision = Precision::tf32;
  } else if (has({"sgemm", "scudnn", "f32", "float"})) {
    kind.precision = Precision::fp32;
  }
  return kind;
}

// Kernels overlap, so this is the length of their union. `events` must be sorted.
template <class Counts> double busy_us(const std::deque<GpuEvent>& events, Counts counts) {
  double total = 0;
  double busy_until = -std::numeric_limits<double>::infinity();
  for (const GpuEvent& event : events) {
    if (const double end = event.start_us + event.duration_us; counts(event) && end > busy_until) {
      total += end - std::max(event.start_us, busy_until);
      busy_until = end;
    }
  }
  return total;
}

// The mean over the steps of each one's longest wait between kernels.
double longest_gap_us(const Timeline& timeline) {
  double total = 0;
  auto kernel = timeline.kernels.begin();
  double busy_until = timeline.steps.front().start_us;
  for (const Interval& step : timeline.steps) {
    double longest = 0;
    for (; kernel != timeline.kernels.end() && kernel->start_us < step.end_us; ++kernel) {
      longest = std::max(longest, kernel->start_us - std::max(busy_until, step.start_us));
      busy_until = std::max(busy_until, kernel->start_us + kernel->duration_us);
    }
    total += std::max(longest, step.end_us - std::max(busy_until, step.start_us));
  }
  return total / static_cast<double>(timeline.steps.size());
}

// A job in mixed precision or tf32 still runs some products wider, so a minority of the time tells.
// Names that say nothing leave it open.
std::optional<Precision> precision_of(const Timeline& timeline,
                                      const std::vector<KernelClass>& classes) {
  constexpr double telling_share = 0.25;
  std::array<double, spellings(Precision{}).size()> time{};
  double all = 0;
  for (const GpuEvent& kernel : timeline.kernels) {
    if (const KernelClass& kind = classes[kernel.name]; kind.matrix) {
      all += kernel.duration_us;
      if (kind.precision) {
        time.at(static_cast<std::size_t>(*kind.precision)) += kernel.duration_us;
      }
    }
  }
  for (const Precision precision :
       {Precision::bf16, Precision::amp, Precision::tf32, Precision::fp32}) {
    if (time.at(static_cast<std::size_t>(precision)) >=
            (precision == Precision::fp32 ? 1 - telling_share : telling_share) * all &&
        all > 0) {
      return precision;
    }
  }
  return std::nullopt;
}

} // namespace

void Timeline::add_kernel(const std::string& name, double start_us, double duration_us) {
  const std::string kept = name.substr(0, max_name_bytes);
  if (names.size() < max_names && name_numbers.try_emplace(kept, names.size()).second) {
    names.push_back(kept);
  }
  const auto number = name_numbers.find(kept);
  kernels.push_back({start_us, static_cast<float>(duration_us),
                     number != name_numbers.end() ? number->second : std::uint32_t{max_names - 1}});
}

bool shows_learning(std::string_view name) {
  // Not "dgrad": a transposed convolution runs that kernel forwards.
  static constexpr auto signs =
      std::to_array<std::string_view>({"backward", "autograd::engine", "bwd", "_bw_", "bprop",
                                       "wgrad", "optimizer", "adam", "sgd", "multi_tensor_apply"});
  const std::string folded = lower(name);
  return std::ranges::any_of(
      signs, [&](std::string_view sign) { return folded.find(sign) != std::string::npos; });
}

bool has_kernel(const Timeline& timeline, bool (*test)(std::string_view name)) {
  std::vector<bool> passes;
  std::ranges::transform(timeline.names, std::back_inserter(passes), test);
  return std::ranges::any_of(timeline.kernels,
                             [&](const GpuEvent& kernel) { return passes[kernel.name]; });
}

TraceSummary summarize(Timeline& timeline) {
  TraceSummary summary{.steps = static_cast<int>(timeline.steps.size())};
  if (timeline.steps.empty()) {
    return summary;
  }
  std::ranges::sort(timeline.kernels, {}, &GpuEvent::start_us);
  std::ranges::sort(timeline.copies, {}, &GpuEvent::start_us);
  std::ranges::sort(timeline.steps, {}, &Interval::start_us);
  std::vector<KernelClass> classes(timeline.names.size());
  std::ranges::transform(timeline.names, classes.begin(), classify);

  const double per_step_ms = 1e-3 / summary.steps;
  const auto kernel_ms = [&](auto counts) {
    return per_step_ms * busy_us(timeline.kernels, [&](const GpuEvent& kernel) {
             return counts(classes[kernel.name]);
           });
  };
  for (const Interval& step : timeline.steps) {
    summary.step_ms += (step.end_us - step.start_us) * per_step_ms;
  }
  summary.kernel_ms = kernel_ms([](const KernelClass&) { return true; });
  summary.compute_ms = kernel_ms([](const KernelClass& kind) { return !kind.nccl; });
  summary.matrix_ms = kernel_ms([](const KernelClass& kind) { return kind.matrix; });
  summary.nccl_ms = kernel_ms([](const KernelClass& kind) { return kind.nccl; });
  summary.copy_ms = per_step_ms * busy_us(timeline.copies, [](const GpuEvent&) { return true; });
  summary.idle_ms = std::max(0.0, summary.step_ms - summary.kernel_ms);
  summary.longest_gap_ms = longest_gap_us(timeline) / 1e3;
  summary.kernels = static_cast<double>(timeline.kernels.size()) / summary.steps;
  summary.precision = precision_of(timeline, classes);
  summary.layout =
      std::ranges::any_of(classes, &KernelClass::nhwc_norm) ? Layout::nhwc : Layout::nchw;
  return summary;
}

} // namespace advisor
