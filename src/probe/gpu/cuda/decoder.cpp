#include "decoder.hpp"

#include "libraries.hpp"

#include <nvjpeg.h>

#include <array>

namespace advisor::cuda {
namespace {

constexpr std::size_t batch_images =
    128; // the GPU takes over entropy decoding only in large batches
constexpr double max_batch_pixels = 5e8;
constexpr std::size_t row_alignment = 256;

std::vector<const ProbeImage*> decodable(const std::vector<ProbeImage>& images,
                                         nvjpegHandle_t nvjpeg, bool hardware) {
  const auto parsed = make_handle<nvjpegJpegStream_t>(
      "nvJPEG", [&](auto* made) { return nvjpegJpegStreamCreate(nvjpeg, made); },
      [](auto* made) { nvjpegJpegStreamDestroy(made); });
  std::vector<const ProbeImage*> taken;
  for (const ProbeImage& image : images) {
    int refused = 1; // despite the function's name, zero means that it is supported
    unsigned channels = 0;
    if (nvjpegJpegStreamParseHeader(nvjpeg, image.jpeg.data(), image.jpeg.size(), parsed.get()) ==
            NVJPEG_STATUS_SUCCESS &&
        nvjpegJpegStreamGetComponentsNum(parsed.get(), &channels) == NVJPEG_STATUS_SUCCESS &&
        channels <= 3 &&
        (!hardware ||
         (nvjpegDecodeBatchedSupported(nvjpeg, parsed.get(), &refused) == NVJPEG_STATUS_SUCCESS &&
          refused == 0))) {
      taken.push_back(&image);
    }
  }
  return taken;
}

Decoder prepare_on(nvjpegBackend_t backend, const std::vector<ProbeImage>& images,
                   cudaStream_t stream) {
  const auto nvjpeg = make_handle<nvjpegHandle_t>(
      "starting nvJPEG",
      [&](auto* made) { return nvjpegCreateEx(backend, nullptr, nullptr, 0, made); },
      [](auto* made) { nvjpegDestroy(made); });
  const auto state = make_handle<nvjpegJpegState_t>(
      "nvJPEG", [&](auto* made) { return nvjpegJpegStateCreate(nvjpeg.get(), made); },
      [nvjpeg](auto* made) { nvjpegJpegStateDestroy(made); }); // which must go first
  const std::vector<const ProbeImage*> taken =
      decodable(images, nvjpeg.get(), backend == NVJPEG_BACKEND_HARDWARE);
  if (taken.empty()) {
    throw std::runtime_error("nvJPEG takes none of the images");
  }

  Decoder decoder{.decodable_share =
                      static_cast<double>(taken.size()) / static_cast<double>(images.size())};
  std::vector<const unsigned char*> data;
  std::vector<std::size_t> lengths;
  std::vector<nvjpegImage_t> outputs;
  for (double pixels = 0; data.size() < batch_images && pixels < max_batch_pixels;) {
    const ProbeImage& image = *taken[data.size() % taken.size()];
    const std::size_t pitch =
        (std::size_t{3} * image.size.width + row_alignment - 1) / row_alignment * row_alignment;
    const Buffer rgb = device_buffer(static_cast<double>(pitch) * image.size.height);
    decoder.images.push_back({&image, rgb, pitch});
    data.push_back(image.jpeg.data());
    lengths.push_back(image.jpeg.size());
    outputs.push_back({{static_cast<unsigned char*>(rgb.get())}, {pitch}});
    pixels += pixels_of(image.size);
  }
  check(nvjpegDecodeBatchedInitialize(nvjpeg.get(), state.get(), static_cast<int>(data.size()), 1,
                                      NVJPEG_OUTPUT_RGBI),
        "preparing a batch for nvJPEG");
  decoder.decode = [=]() mutable {
    check(nvjpegDecodeBatched(nvjpeg.get(), state.get(), data.data(), lengths.data(),
                              outputs.data(), stream),
          "decoding with nvJPEG");
    check(cudaStreamSynchronize(stream),
          "decoding"); // the state's buffers serve one batch at a time
  };
  decoder.decode();
  return decoder;
}

} // namespace

std::pair<bool, std::string> nvjpeg_status() {
  int major = 0;
  return load_nvjpeg() && nvjpegGetProperty(MAJOR_VERSION, &major) == NVJPEG_STATUS_SUCCESS
             ? std::pair{true, std::to_string(major)}
             : std::pair{false, std::string("libnvjpeg was not found; pip install nvidia-nvjpeg")};
}

Decoder prepare_decoder(const std::vector<ProbeImage>& images, cudaStream_t stream) {
  if (const auto [present, why_not] = nvjpeg_status(); !present) {
    throw std::runtime_error(why_not);
  }
  // No table of GPUs is sure: a container can lack the hardware decoder that its GPU has.
  std::string refusal;
  for (const auto& [backend, name] : std::array{std::pair{NVJPEG_BACKEND_HARDWARE, "hardware"},
                                                std::pair{NVJPEG_BACKEND_GPU_HYBRID, "gpu-hybrid"},
                                                std::pair{NVJPEG_BACKEND_DEFAULT, "default"}}) {
    try {
      Decoder decoder = prepare_on(backend, images, stream);
      decoder.backend = name;
      return decoder;
    } catch (const std::runtime_error& error) {
      refusal = error.what();
    }
  }
  throw std::runtime_error(refusal);
}

} // namespace advisor::cuda
