#include "preprocessing.hpp"

#include "advisor/base/units.hpp"
#include "decoder.hpp"
#include "kernels.hpp"

#include <atomic>
#include <ctime>
#include <future>

namespace advisor::cuda {
namespace {

Launch prepare_augment(const Decoder& decoder, int side, cudaStream_t stream) {
  std::vector<AugmentJob> jobs;
  for (const DecodedImage& image : decoder.images) {
    const Box& crop = image.source->crop;
    jobs.push_back({static_cast<const std::uint8_t*>(image.rgb.get()) + image.pitch * crop.top +
                        std::size_t{3} * crop.left,
                    image.pitch, crop.size.width, crop.size.height, jobs.size() % 2 == 0});
  }
  const auto count = static_cast<int>(jobs.size());
  const std::size_t job_bytes = jobs.size() * sizeof(AugmentJob);
  const Buffer on_device = device_buffer(static_cast<double>(job_bytes));
  check(cudaMemcpyAsync(on_device.get(), jobs.data(), job_bytes, cudaMemcpyHostToDevice, stream),
        "copying");
  check(cudaStreamSynchronize(stream), "copying");
  return [=, tensors = device_buffer(3.0 * sizeof(float) * count * side * side)] {
    launch_augment(static_cast<const AugmentJob*>(on_device.get()), count, side,
                   static_cast<float*>(tensors.get()), stream);
    check(cudaGetLastError(), "launching a kernel");
  };
}

// Launches a second by the wall clock, which a hardware decoder needs: it runs no kernel.
double rate_of(const Launch& launch, cudaStream_t stream, const std::function<bool()>& enough) {
  const double start = now_s();
  double count = 0;
  do {
    launch();
    check(cudaStreamSynchronize(stream), "running on the GPU");
    ++count;
  } while (!enough());
  return count / (now_s() - start);
}

std::function<bool()> after(double seconds) {
  return [end = now_s() + seconds] { return now_s() > end; };
}

GpuSharing time_sharing(const Launch& load, cudaStream_t load_stream, const Launch& preprocess,
                        cudaStream_t stream, double images, double seconds) {
  const double alone = rate_of(load, load_stream, after(seconds));
  std::atomic<bool> done = false;
  auto batches = std::async(
      std::launch::async, [&] { return rate_of(preprocess, stream, [&] { return done.load(); }); });
  double beside = 0;
  try {
    beside = rate_of(load, load_stream, after(seconds));
  } catch (const std::exception&) {
    done = true;
    throw;
  }
  done = true;
  const double samples_per_s = images * batches.get();
  return {samples_per_s, alone / beside, 1e3 * std::max(0.0, 1 - beside / alone) / samples_per_s};
}

} // namespace

void probe_preprocessing(const GpuRequest& request, const Timer& timer, const Launch& load,
                         cudaStream_t load_stream, double seconds, GpuProbe& probe) {
  const double free_before = free_bytes();
  const auto stream = make_stream();
  const Decoder decoder = prepare_decoder(request.images, stream.get());
  const Launch augment = prepare_augment(decoder, request.input_size, stream.get());
  const auto images = static_cast<double>(decoder.images.size());

  const double start_s = now_s();
  const std::clock_t start_cpu = std::clock();
  const double samples_per_s = images * rate_of(decoder.decode, stream.get(), after(seconds / 4));
  const double busy_threads =
      static_cast<double>(std::clock() - start_cpu) / CLOCKS_PER_SEC / (now_s() - start_s);
  probe.decode = {.backend = decoder.backend,
                  .decodable_share = decoder.decodable_share * request.jpeg_share,
                  .samples_per_s = samples_per_s,
                  .kernel_ms = timer.device_ms(decoder.decode, stream.get()) / images,
                  .host_cpu_ms = 1e3 * busy_threads / samples_per_s,
                  .augment_ms = timer.device_ms(augment, stream.get()) / images};
  if (load) {
    const Launch both = [&] {
      decoder.decode();
      augment();
    };
    GpuSharing sharing = time_sharing(load, load_stream, both, stream.get(), images, seconds / 4);
    sharing.memory_gib = std::max(0.0, free_before - free_bytes()) / gib;
    probe.sharing = sharing;
  }
}

} // namespace advisor::cuda
