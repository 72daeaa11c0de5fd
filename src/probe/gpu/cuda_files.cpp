#include "cuda_files.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/base/python_helper.hpp"
#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor {
namespace fs = std::filesystem;

std::optional<fs::path> cuda_module() {
  const std::string chosen = environment("ADVISOR_CUDA_MODULE");
  return chosen.empty() ? installed_path("lib/advisor/libadvisor_cuda.so") : fs::absolute(chosen);
}

std::optional<fs::path> injection_library() {
  return installed_path("lib/advisor/libadvisor_injection.so");
}

std::string cuda_library_path(const std::string& python) {
  std::vector<std::string> folders = split(environment("ADVISOR_CUDA_LIBRARY_PATH"), ':');
  for (const std::string& line : python_inventory(python)) {
    if (line.starts_with("libraries ")) {
      folders.push_back(line.substr(line.find(' ') + 1));
    }
  }
  const fs::path toolkit = environment("CUDA_HOME", "/usr/local/cuda");
  folders.push_back(toolkit / "lib64");
  folders.push_back(toolkit / "extras/CUPTI/lib64");
  return join(folders, ":");
}

bool has_gpu_driver() {
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/dxg"}, [](const char* device) {
    std::error_code ignored;
    return fs::exists(device, ignored);
  });
}

} // namespace advisor
