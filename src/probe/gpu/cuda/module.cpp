// Runs the GPU probes in turn. One that fails leaves a warning, and the others running.

#include "module.hpp"

#include "activity.hpp"
#include "advisor/base/units.hpp"
#include "decoder.hpp"
#include "operators.hpp"
#include "preprocessing.hpp"

#include <algorithm>
#include <set>

namespace advisor::cuda {
namespace {

constexpr double operators_share = 0.6; // of the time
constexpr double most_preprocessing_s = 2;
constexpr std::size_t load_operators = 4; // the heaviest stand for the model beside the decoder

cudaDeviceProp first_device() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "no GPU can be used");
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0), "no GPU can be used");
  return device;
}

CopyRates probe_copies(const Timer& timer, cudaStream_t stream) {
  const auto bytes =
      static_cast<std::size_t>(std::min(512 * mib, free_bytes() / 4)); // well past any L2
  const std::size_t host_bytes = std::min<std::size_t>(bytes, 64U << 20U);
  const Buffer from = device_buffer(static_cast<double>(bytes));
  const Buffer to = device_buffer(static_cast<double>(bytes));
  const Buffer pinned = make_handle<void*>(
      "pinning memory", [&](void** made) { return cudaMallocHost(made, host_bytes); },
      [](void* made) { cudaFreeHost(made); });
  const std::vector<char> pageable(host_bytes, 1);
  const auto gb_s = [&](const void* source, std::size_t size, cudaMemcpyKind kind) {
    const Launch copy = [&] {
      check(cudaMemcpyAsync(to.get(), source, size, kind, stream), "copying");
    };
    return static_cast<double>(size) / 1e6 / timer.device_ms(copy, stream);
  };
  return {2 * gb_s(from.get(), bytes, cudaMemcpyDeviceToDevice),
          gb_s(pinned.get(), host_bytes, cudaMemcpyHostToDevice),
          gb_s(pageable.data(), host_bytes, cudaMemcpyHostToDevice)};
}

Launch prepare(const OperatorShape& op, OperatorContext& context) {
  const auto* convolution = std::get_if<ConvolutionShape>(&op.shape);
  return convolution != nullptr ? prepare_convolution(*convolution, context)
                                : prepare_product(std::get<ProductShape>(op.shape), context);
}

// Returns the heaviest, ready to run again.
std::vector<Launch> probe_operators(const GpuRequest& request, const Timer& timer,
                                    OperatorContext& context, GpuProbe& probe) {
  std::vector<Launch> heaviest;
  std::set<std::string> troubles;
  double end = unlimited;
  for (const OperatorShape& op : request.operators) {
    if (now_s() > end) {
      troubles.insert("the time ran out");
      break;
    }
    try {
      const Launch launch = prepare(op, context);
      end = std::min(end,
                     now_s() + operators_share * request.time_limit_s); // once a library has loaded
      probe.operators.push_back({op.index, timer.device_ms(launch, context.stream)});
      if (heaviest.size() < load_operators && !request.images.empty()) {
        heaviest.push_back(launch);
      }
    } catch (const std::runtime_error& error) {
      troubles.insert(error.what());
    }
  }
  for (const std::string& trouble : troubles) {
    probe.warnings.push_back({"operators-untimed",
                              {{"timed", probe.operators.size()},
                               {"operators", request.operators.size()},
                               {"cause", trouble}}});
  }
  return heaviest;
}

void probe_all(const GpuRequest& request, const std::function<void(const GpuProbe&)>& publish) {
  const cudaDeviceProp device = first_device();
  const Timer timer;
  // A thread that spins while it waits would count as the decoder's CPU time.
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "no GPU can be used");
  const auto stream = make_stream();
  GpuProbe probe{.gpu = device.name,
                 .gpu_memory_gib = static_cast<double>(device.totalGlobalMem) / gib,
                 .timer = timer.why_not_cupti().empty() ? "cupti" : "events",
                 .settings = request.settings,
                 .input_size = request.input_size};
  if (!timer.why_not_cupti().empty()) {
    probe.warnings.push_back({"timed-by-events", {{"cause", timer.why_not_cupti()}}});
  }
  if (free_bytes() < 0.8 * static_cast<double>(device.totalGlobalMem)) {
    probe.warnings.push_back({"gpu-in-use"});
  }
  const auto attempt = [&](const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::runtime_error& error) {
      probe.warnings.push_back({"gpu-work-untimed", {{"work", what}, {"cause", error.what()}}});
    }
    publish(probe);
  };

  OperatorContext context{request.settings, stream.get()};
  std::vector<Launch> heaviest;
  attempt("copies", [&] { probe.copies = probe_copies(timer, stream.get()); });
  attempt("the operators", [&] {
    const double space_bytes = std::min(gib, free_bytes() / 8);
    context.workspace = {device_buffer(space_bytes), static_cast<std::size_t>(space_bytes)};
    heaviest = probe_operators(request, timer, context, probe);
  });
  const Launch load = [&] {
    std::ranges::for_each(heaviest, [](const Launch& launch) { launch(); });
  };
  if (!request.images.empty()) {
    attempt("decoding", [&] {
      probe_preprocessing(
          request, timer, heaviest.empty() ? Launch() : load, stream.get(),
          std::min(most_preprocessing_s, (1 - operators_share) * request.time_limit_s), probe);
    });
  }
}

std::vector<Need> examine() {
  std::vector<Need> needs;
  try {
    needs.push_back({"GPU", true, first_device().name});
  } catch (const std::runtime_error&) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    needs.push_back({"GPU", false,
                     driver == 0 ? "no NVIDIA driver; predictions need none"
                     : driver / 1000 < CUDART_VERSION / 1000
                         ? "the driver is too old for CUDA " +
                               std::to_string(CUDART_VERSION / 1000) +
                               "; update it, or build with an older toolkit"
                         : "the driver shows none; check CUDA_VISIBLE_DEVICES"});
  }
  const std::uint32_t cupti = cupti_version();
  needs.push_back({"CUPTI", cupti != 0, cupti != 0 ? std::to_string(cupti) : start_recording()});
  for (const auto& [name, status] :
       {std::pair{"cuBLASLt", cublas_status()}, std::pair{"cuDNN", cudnn_status()},
        std::pair{"nvJPEG", nvjpeg_status()}}) {
    needs.push_back({name, status.first, status.second});
  }
  return needs;
}

} // namespace
} // namespace advisor::cuda

extern "C" __attribute__((visibility("default")))
const advisor::cuda::Module advisor_cuda_module_1{advisor::cuda::probe_all, advisor::cuda::examine};
