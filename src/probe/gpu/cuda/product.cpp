// A linear layer's three products, through cuBLASLt, whose matrices are stored by column.

#include "libraries.hpp"
#include "operators.hpp"

#include <cublasLt.h>

namespace advisor::cuda {
namespace {

constexpr float one = 1;
constexpr float zero = 0;

struct Matrix {
  Buffer values;
  Handle<cublasLtMatrixLayout_t> layout;
};

Matrix make_matrix(std::int64_t height, std::int64_t width, Precision precision) {
  const bool half = is_16_bit(precision); // bf16 is timed as fp16
  return {
      device_buffer((half ? 2.0 : 4.0) * static_cast<double>(height) * static_cast<double>(width)),
      make_handle<cublasLtMatrixLayout_t>(
          "describing a matrix",
          [&](auto* made) {
            return cublasLtMatrixLayoutCreate(made, half ? CUDA_R_16F : CUDA_R_32F, height, width,
                                              height);
          },
          [](auto* made) { cublasLtMatrixLayoutDestroy(made); })};
}

Launch prepare_pass(const Matrix& a, cublasOperation_t a_as, const Matrix& b,
                    cublasOperation_t b_as, const Matrix& c, const OperatorContext& context) {
  const auto arithmetic = context.settings.precision == Precision::tf32
                              ? CUBLAS_COMPUTE_32F_FAST_TF32
                              : CUBLAS_COMPUTE_32F;
  const auto product = make_handle<cublasLtMatmulDesc_t>(
      "describing a product",
      [&](auto* made) { return cublasLtMatmulDescCreate(made, arithmetic, CUDA_R_32F); },
      [](auto* made) { cublasLtMatmulDescDestroy(made); });
  check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_TRANSA, &a_as,
                                       sizeof a_as),
        "transposing");
  check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_TRANSB, &b_as,
                                       sizeof b_as),
        "transposing");
  const auto preference = make_handle<cublasLtMatmulPreference_t>(
      "cuBLASLt", [](auto* made) { return cublasLtMatmulPreferenceCreate(made); },
      [](auto* made) { cublasLtMatmulPreferenceDestroy(made); });
  // Unless told, the heuristics assume that there is none.
  const std::uint64_t space_bytes = std::min<std::size_t>(context.workspace.bytes, 32U << 20U);
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(),
                                             CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &space_bytes,
                                             sizeof space_bytes),
        "offering a workspace");

  auto* const cublas = static_cast<cublasLtHandle_t>(context.cublas.get());
  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(cublas, product.get(), a.layout.get(), b.layout.get(),
                                       c.layout.get(), c.layout.get(), preference.get(), 1, &choice,
                                       &found),
        "asking cuBLASLt for an algorithm");
  if (found == 0 || choice.state != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error("cuBLASLt has no algorithm for a product");
  }
  return [=, space = context.workspace.buffer, stream = context.stream] {
    check(cublasLtMatmul(cublas, product.get(), &one, a.values.get(), a.layout.get(),
                         b.values.get(), b.layout.get(), &zero, c.values.get(), c.layout.get(),
                         c.values.get(), c.layout.get(), &choice.algo, space.get(), space_bytes,
                         stream),
          "running a product");
  };
}

} // namespace

std::pair<bool, std::string> cublas_status() {
  return load_cublas()
             ? std::pair{true, std::to_string(cublasLtGetVersion())}
             : std::pair{false, std::string("libcublasLt was not found; install PyTorch, which "
                                            "brings it, or name an interpreter that has")};
}

Launch prepare_product(const ProductShape& shape, OperatorContext& context) {
  if (!context.cublas) {
    if (const auto [present, why_not] = cublas_status(); !present) {
      throw std::runtime_error(why_not);
    }
    context.cublas = make_handle<cublasLtHandle_t>(
        "starting cuBLASLt", [](auto* made) { return cublasLtCreate(made); },
        [](auto* made) { cublasLtDestroy(made); });
  }
  const Precision precision = context.settings.precision;
  const Matrix x = make_matrix(shape.depth, shape.rows, precision);
  const Matrix dx = make_matrix(shape.depth, shape.rows, precision);
  const Matrix w = make_matrix(shape.depth, shape.columns, precision);
  const Matrix dw = make_matrix(shape.depth, shape.columns, precision);
  const Matrix y = make_matrix(shape.columns, shape.rows, precision); // and its gradient
  return [forward = prepare_pass(w, CUBLAS_OP_T, x, CUBLAS_OP_N, y, context),
          input_gradient = prepare_pass(w, CUBLAS_OP_N, y, CUBLAS_OP_N, dx, context),
          weight_gradient = prepare_pass(x, CUBLAS_OP_N, y, CUBLAS_OP_T, dw, context)] {
    forward();
    input_gradient();
    weight_gradient();
  };
}

} // namespace advisor::cuda
