// Through cuDNN's fixed-function calls. cuDNN 9 deprecates them for its graph API, yet runs the
// same engines behind them, in a tenth of the code.

#include "libraries.hpp"
#include "operators.hpp"

#include <cudnn.h>

#include <array>

namespace advisor::cuda {
namespace {

constexpr int most_algorithms = 8;
constexpr float one = 1;
constexpr float zero = 0;

struct Descriptors {
  Handle<cudnnTensorDescriptor_t> input;
  Handle<cudnnTensorDescriptor_t> output;
  Handle<cudnnFilterDescriptor_t> filter;
  double input_bytes = 0;
  double output_bytes = 0;
  double filter_bytes = 0;
};

// Each pass has its own, since its algorithm comes with a kind of arithmetic.
Handle<cudnnConvolutionDescriptor_t> describe_pass(const ConvolutionShape& shape,
                                                   Precision precision) {
  auto pass = make_handle<cudnnConvolutionDescriptor_t>(
      "cuDNN", [](auto* made) { return cudnnCreateConvolutionDescriptor(made); },
      [](auto* made) { cudnnDestroyConvolutionDescriptor(made); });
  check(cudnnSetConvolution2dDescriptor(pass.get(), shape.padding.height, shape.padding.width,
                                        shape.stride.height, shape.stride.width, 1, 1,
                                        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
        "describing a convolution");
  check(cudnnSetConvolutionGroupCount(pass.get(), shape.groups), "describing groups");
  check(cudnnSetConvolutionMathType(pass.get(), is_16_bit(precision) ? CUDNN_TENSOR_OP_MATH
                                                : precision == Precision::tf32 ? CUDNN_DEFAULT_MATH
                                                                               : CUDNN_FMA_MATH),
        "choosing arithmetic");
  return pass;
}

// bf16 is timed as fp16, which runs as fast and which every GPU has.
Descriptors describe(const ConvolutionShape& shape, const StepSettings& settings) {
  const auto type = is_16_bit(settings.precision) ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
  const double width = is_16_bit(settings.precision) ? 2 : 4;
  const auto format = settings.layout == Layout::nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  const auto tensor = [&](int channels, ImageSize size) {
    auto made = make_handle<cudnnTensorDescriptor_t>(
        "cuDNN", [](auto* pointer) { return cudnnCreateTensorDescriptor(pointer); },
        [](auto* pointer) { cudnnDestroyTensorDescriptor(pointer); });
    check(cudnnSetTensor4dDescriptor(made.get(), format, type, shape.batch, channels, size.height,
                                     size.width),
          "describing a tensor");
    return made;
  };
  Descriptors all{.input = tensor(shape.channels, shape.input)};
  all.filter = make_handle<cudnnFilterDescriptor_t>(
      "cuDNN", [](auto* made) { return cudnnCreateFilterDescriptor(made); },
      [](auto* made) { cudnnDestroyFilterDescriptor(made); });
  const int filter_channels = shape.channels / shape.groups;
  check(cudnnSetFilter4dDescriptor(all.filter.get(), type, format, shape.filters, filter_channels,
                                   shape.window.height, shape.window.width),
        "describing a filter");
  int batch = 0;
  int channels = 0;
  ImageSize size;
  check(cudnnGetConvolution2dForwardOutputDim(describe_pass(shape, settings.precision).get(),
                                              all.input.get(), all.filter.get(), &batch, &channels,
                                              &size.height, &size.width),
        "finding a convolution's output");
  all.output = tensor(channels, size);
  all.input_bytes = width * shape.batch * shape.channels * pixels_of(shape.input);
  all.output_bytes = width * batch * channels * pixels_of(size);
  all.filter_bytes = width * shape.filters * filter_channels * pixels_of(shape.window);
  return all;
}

// The first of cuDNN's suggestions that runs, which is PyTorch's choice too unless it is told to
// tune.
template <class Choice, class Suggest, class Run>
Launch first_that_runs(const ConvolutionShape& shape, const OperatorContext& context,
                       Suggest suggest, const Run& run) {
  const Precision precision = context.settings.precision;
  const auto pass = describe_pass(shape, precision);
  std::array<Choice, most_algorithms> choices{};
  int found = 0;
  check(suggest(pass.get(), &found, choices.data()), "asking cuDNN for an algorithm");
  for (const Choice& choice : std::span(choices).first(static_cast<std::size_t>(found))) {
    if (is_16_bit(precision)) { // otherwise it could trade the job's precision for speed
      check(cudnnSetConvolutionMathType(pass.get(), choice.mathType), "choosing arithmetic");
    }
    if (choice.status == CUDNN_STATUS_SUCCESS && choice.memory <= context.workspace.bytes &&
        run(pass.get(), choice.algo) == CUDNN_STATUS_SUCCESS) {
      return [=] { check(run(pass.get(), choice.algo), "running a convolution"); };
    }
  }
  throw std::runtime_error("cuDNN has no algorithm for a convolution");
}

} // namespace

std::pair<bool, std::string> cudnn_status() {
  return load_cudnn()
             ? std::pair{true, std::to_string(cudnnGetVersion())}
             : std::pair{false, std::string("libcudnn.so.9 was not found; install PyTorch, which "
                                            "brings it, or name an interpreter that has")};
}

Launch prepare_convolution(const ConvolutionShape& shape, OperatorContext& context) {
  if (!context.cudnn) {
    if (const auto [present, why_not] = cudnn_status(); !present) {
      throw std::runtime_error(why_not);
    }
    context.cudnn = make_handle<cudnnHandle_t>(
        "starting cuDNN", [](auto* made) { return cudnnCreate(made); },
        [](auto* made) { cudnnDestroy(made); });
    check(cudnnSetStream(static_cast<cudnnHandle_t>(context.cudnn.get()), context.stream),
          "choosing a stream");
  }
  auto* const cudnn = static_cast<cudnnHandle_t>(context.cudnn.get());
  const Descriptors d = describe(shape, context.settings);
  const Workspace space = context.workspace;
  const Buffer x = device_buffer(d.input_bytes);
  const Buffer dx = device_buffer(d.input_bytes);
  const Buffer w = device_buffer(d.filter_bytes);
  const Buffer dw = device_buffer(d.filter_bytes);
  const Buffer y = device_buffer(d.output_bytes); // and its gradient

  const Launch forward = first_that_runs<cudnnConvolutionFwdAlgoPerf_t>(
      shape, context,
      [&](auto* pass, int* found, auto* choices) {
        return cudnnGetConvolutionForwardAlgorithm_v7(cudnn, d.input.get(), d.filter.get(), pass,
                                                      d.output.get(), most_algorithms, found,
                                                      choices);
      },
      [=](auto* pass, auto algorithm) {
        return cudnnConvolutionForward(cudnn, &one, d.input.get(), x.get(), d.filter.get(), w.get(),
                                       pass, algorithm, space.buffer.get(), space.bytes, &zero,
                                       d.output.get(), y.get());
      });
  const Launch filter_gradient = first_that_runs<cudnnConvolutionBwdFilterAlgoPerf_t>(
      shape, context,
      [&](auto* pass, int* found, auto* choices) {
        return cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnn, d.input.get(), d.output.get(),
                                                             pass, d.filter.get(), most_algorithms,
                                                             found, choices);
      },
      [=](auto* pass, auto algorithm) {
        return cudnnConvolutionBackwardFilter(cudnn, &one, d.input.get(), x.get(), d.output.get(),
                                              y.get(), pass, algorithm, space.buffer.get(),
                                              space.bytes, &zero, d.filter.get(), dw.get());
      });
  Launch input_gradient = [] {};
  if (constexpr int image_channels = 3;
      shape.channels > image_channels) { // nobody wants an image's
    input_gradient = first_that_runs<cudnnConvolutionBwdDataAlgoPerf_t>(
        shape, context,
        [&](auto* pass, int* found, auto* choices) {
          return cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnn, d.filter.get(), d.output.get(),
                                                             pass, d.input.get(), most_algorithms,
                                                             found, choices);
        },
        [=](auto* pass, auto algorithm) {
          return cudnnConvolutionBackwardData(cudnn, &one, d.filter.get(), w.get(), d.output.get(),
                                              y.get(), pass, algorithm, space.buffer.get(),
                                              space.bytes, &zero, d.input.get(), dx.get());
        });
  }
  return [=] {
    forward();
    input_gradient();
    filter_gradient();
  };
}

} // namespace advisor::cuda
