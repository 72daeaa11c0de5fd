// A simulated GPU for the CUDA module. It replaces only the calls that need a device, so
// descriptors are still checked by the real cuDNN and cuBLASLt. It does 10 TFLOPS and moves 800
// GB/s, and aborts on work whose shapes disagree or that overruns a buffer.

#include "fake_cupti.hpp"
#include "kernels.hpp"

#include <cublasLt.h>
#include <cudnn.h>
#include <nvjpeg.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace {

constexpr double capacity_bytes = 16e9;
constexpr double macs_per_us = 5e6;

std::mutex mutex;
std::map<const char*, std::size_t> allocations;
double allocated_bytes = 0;
int jpeg_batch = 0;

void require(bool holds, const char* what) {
  if (!holds) {
    std::fputs(what, stderr);
    std::abort();
  }
}

void touch(const void* pointer, double bytes) {
  const std::scoped_lock lock(mutex);
  const auto* start = static_cast<const char*>(pointer);
  auto after = allocations.upper_bound(start);
  require(after != allocations.begin(), "no such buffer");
  --after;
  require(static_cast<double>(start - after->first) + bytes <= static_cast<double>(after->second),
          "buffer overrun");
}

double touch_tensor(cudnnTensorDescriptor_t tensor, const void* pointer) {
  cudnnDataType_t type{};
  std::array<int, 8> n{};
  cudnnGetTensor4dDescriptor(tensor, &type, &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6], &n[7]);
  const double elements = 1.0 * n[0] * n[1] * n[2] * n[3];
  touch(pointer, elements * (type == CUDNN_DATA_HALF ? 2 : 4));
  return elements;
}

cudnnStatus_t convolve(cudnnTensorDescriptor_t input, const void* x, cudnnFilterDescriptor_t filter,
                       const void* w, cudnnTensorDescriptor_t output, const void* y,
                       int algorithm) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  std::array<int, 4> n{};
  cudnnGetFilter4dDescriptor(filter, &type, &format, &n[0], &n[1], &n[2], &n[3]);
  touch(w, 1.0 * n[0] * n[1] * n[2] * n[3] * (type == CUDNN_DATA_HALF ? 2 : 4));
  touch_tensor(input, x);
  require(algorithm == 1, "an algorithm that needs too much workspace");
  fake_gpu_run("convolution", touch_tensor(output, y) * n[1] * n[2] * n[3] / macs_per_us);
  return CUDNN_STATUS_SUCCESS;
}

template <class Choice> cudnnStatus_t suggest(int* found, Choice* choices) {
  *found = 2;
  choices[0].memory = std::size_t{1} << 40U;
  choices[1].algo = static_cast<decltype(Choice::algo)>(1);
  return CUDNN_STATUS_SUCCESS;
}

// Its height and width once transposed as asked.
std::array<double, 2> touch_matrix(cublasLtMatrixLayout_t layout, const void* pointer,
                                   int transposed) {
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  std::uint32_t type = 0;
  cublasLtMatrixLayoutGetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_ROWS, &rows, sizeof rows,
                                   nullptr);
  cublasLtMatrixLayoutGetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_COLS, &columns, sizeof columns,
                                   nullptr);
  cublasLtMatrixLayoutGetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_TYPE, &type, sizeof type,
                                   nullptr);
  touch(pointer, static_cast<double>(rows * columns) * (type == CUDA_R_16F ? 2 : 4));
  return {static_cast<double>(transposed != 0 ? columns : rows),
          static_cast<double>(transposed != 0 ? rows : columns)};
}

template <class Handle> Handle token() { return reinterpret_cast<Handle>(&jpeg_batch); }

} // namespace

namespace advisor::cuda {

void launch_fill(void* buffer, std::size_t bytes, cudaStream_t /*stream*/) {
  touch(buffer, static_cast<double>(bytes));
}

void launch_augment(const AugmentJob* jobs, int count, int side, float* tensors,
                    cudaStream_t /*stream*/) {
  touch(tensors, 12.0 * count * side * side);
  for (int i = 0; i < count; ++i) {
    touch(jobs[i].crop,
          static_cast<double>(jobs[i].pitch) * (jobs[i].height - 1) + 3.0 * jobs[i].width);
  }
  fake_gpu_run("augment", 10.0 * count);
}

} // namespace advisor::cuda

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// clang-format off
extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { *count = 1; return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { *version = CUDART_VERSION; return cudaSuccess; }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "out of memory"; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { *stream = token<cudaStream_t>(); return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) { *pointer = std::malloc(bytes); return cudaSuccess; }
cudaError_t cudaFreeHost(void* pointer) { std::free(pointer); return cudaSuccess; }
cudaError_t cudaEventCreate(cudaEvent_t* event) { *event = reinterpret_cast<cudaEvent_t>(new std::uint64_t); return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t event) { delete reinterpret_cast<std::uint64_t*>(event); return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { *reinterpret_cast<std::uint64_t*>(event) = fake_gpu_run(nullptr, 0); return cudaSuccess; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { *handle = token<cudnnHandle_t>(); return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnDestroy(cudnnHandle_t) { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return CUDNN_STATUS_SUCCESS; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { *handle = token<cublasLtHandle_t>(); return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t) { return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t, nvjpegJpegState_t* state) { *state = token<nvjpegJpegState_t>(); return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t) { return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t, nvjpegJpegStream_t* stream) { *stream = token<nvjpegJpegStream_t>(); return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t) { return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStreamParseHeader(nvjpegHandle_t, const unsigned char*, std::size_t, nvjpegJpegStream_t) { return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegJpegStreamGetComponentsNum(nvjpegJpegStream_t, unsigned* count) { *count = 3; return NVJPEG_STATUS_SUCCESS; }
nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t, nvjpegJpegState_t, int batch, int, nvjpegOutputFormat_t) { jpeg_batch = batch; return NVJPEG_STATUS_SUCCESS; }
// clang-format on

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
  std::strcpy(device->name, "Tesla T4");
  device->totalGlobalMem = static_cast<std::size_t>(capacity_bytes);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = static_cast<std::size_t>(capacity_bytes - allocated_bytes);
  *total = static_cast<std::size_t>(capacity_bytes);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (allocated_bytes + static_cast<double>(bytes) > capacity_bytes) {
    return cudaErrorMemoryAllocation;
  }
  *pointer = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  allocations[static_cast<char*>(*pointer)] = bytes;
  allocated_bytes += static_cast<double>(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const std::scoped_lock lock(mutex);
  const std::size_t bytes = allocations.extract(static_cast<char*>(pointer)).mapped();
  allocated_bytes -= static_cast<double>(bytes);
  ::munmap(pointer, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  touch(to, static_cast<double>(bytes));
  std::memcpy(to, from, std::min<std::size_t>(bytes, 1U << 16U)); // enough for the kernel's jobs
  fake_gpu_run("copy",
               static_cast<double>(bytes) / (kind == cudaMemcpyDeviceToDevice ? 400e3 : 12e3));
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  *ms = static_cast<float>(*reinterpret_cast<std::uint64_t*>(end) -
                           *reinterpret_cast<std::uint64_t*>(start)) /
        1e6F;
  return cudaSuccess;
}

using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Pass = cudnnConvolutionDescriptor_t;

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, Tensor, Filter, Pass, Tensor,
                                                     int, int* found,
                                                     cudnnConvolutionFwdAlgoPerf_t* choices) {
  return suggest(found, choices);
}

cudnnStatus_t
cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t, Tensor, Tensor, Pass, Filter, int,
                                              int* found,
                                              cudnnConvolutionBwdFilterAlgoPerf_t* choices) {
  return suggest(found, choices);
}

cudnnStatus_t
cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t, Filter, Tensor, Pass, Tensor, int,
                                            int* found,
                                            cudnnConvolutionBwdDataAlgoPerf_t* choices) {
  return suggest(found, choices);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, Tensor input, const void* x,
                                      Filter filter, const void* w, Pass,
                                      cudnnConvolutionFwdAlgo_t algorithm, void*, std::size_t,
                                      const void*, Tensor output, void* y) {
  return convolve(input, x, filter, w, output, y, algorithm);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t, const void*, Tensor input,
                                             const void* x, Tensor output, const void* y, Pass,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void*,
                                             std::size_t, const void*, Filter filter, void* w) {
  return convolve(input, x, filter, w, output, y, algorithm);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t, const void*, Filter filter, const void* w,
                                           Tensor output, const void* y, Pass,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void*,
                                           std::size_t, const void*, Tensor input, void* x) {
  return convolve(input, x, filter, w, output, y, algorithm);
}

using Layout = cublasLtMatrixLayout_t;

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, Layout,
                                              Layout, Layout, Layout, cublasLtMatmulPreference_t,
                                              int, cublasLtMatmulHeuristicResult_t*, int* found) {
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t product, const void*,
                              const void* a, Layout a_layout, const void* b, Layout b_layout,
                              const void*, const void*, Layout, void* d, Layout d_layout,
                              const cublasLtMatmulAlgo_t*, void*, std::size_t, cudaStream_t) {
  int a_as = 0;
  int b_as = 0;
  cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &a_as, sizeof a_as, nullptr);
  cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSB, &b_as, sizeof b_as, nullptr);
  const auto left = touch_matrix(a_layout, a, a_as);
  const auto right = touch_matrix(b_layout, b, b_as);
  const auto out = touch_matrix(d_layout, d, 0);
  require(left[1] == right[0] && left[0] == out[0] && right[1] == out[1],
          "matrices that do not multiply");
  fake_gpu_run("product", out[0] * out[1] * left[1] / macs_per_us);
  return CUBLAS_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t backend, nvjpegDevAllocator_t*,
                              nvjpegPinnedAllocator_t*, unsigned, nvjpegHandle_t* handle) {
  require(std::getenv("FAKE_GPU_CRASHES") == nullptr, "the driver fell over");
  *handle = token<nvjpegHandle_t>();
  return backend == NVJPEG_BACKEND_HARDWARE ? NVJPEG_STATUS_ARCH_MISMATCH
                                            : NVJPEG_STATUS_SUCCESS; // as on a T4
}

nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t, nvjpegJpegState_t,
                                   const unsigned char* const* data, const std::size_t*,
                                   nvjpegImage_t* outputs, cudaStream_t) {
  for (int i = 0; i < jpeg_batch; ++i) {
    require(data[i][0] == 0xFF && data[i][1] == 0xD8, "no JPEG");
    touch(outputs[i].channel[0], static_cast<double>(outputs[i].pitch[0]));
  }
  fake_gpu_run("decode", 200.0 * jpeg_batch);
  return NVJPEG_STATUS_SUCCESS;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
