#pragma once

// NVIDIA's libraries are loaded by name, so that a missing one costs only its own probe, and the
// copy that PyTorch brought can serve.

#include <initializer_list>

namespace advisor::cuda {

// A copy that is already loaded, else the system's, else one in $ADVISOR_CUDA_LIBRARY_PATH. Null if
// there is none. With `for_all`, the module's own calls bind to it.
void* load_library(std::initializer_list<const char*> names, bool for_all);

inline bool load_cublas() {
  return load_library({"libcublasLt.so.13", "libcublasLt.so.12"}, true) != nullptr;
}
inline bool load_nvjpeg() {
  return load_library({"libnvjpeg.so.13", "libnvjpeg.so.12"}, true) != nullptr;
}

// It calls cuBLASLt, and looks for it only among what is loaded or on the system's path.
inline bool load_cudnn() {
  return load_cublas() && load_library({"libcudnn.so.9"}, true) != nullptr;
}

} // namespace advisor::cuda
