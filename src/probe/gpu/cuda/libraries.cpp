#include "libraries.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace advisor::cuda {

void* load_library(std::initializer_list<const char*> names, bool for_all) {
  const int mode = RTLD_LAZY | (for_all ? RTLD_GLOBAL : RTLD_LOCAL);
  std::vector<std::pair<std::string, int>> places = {{"", mode | RTLD_NOLOAD}, {"", mode}};
  const char* path = std::getenv("ADVISOR_CUDA_LIBRARY_PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    places.emplace_back(folder + "/", mode);
  }
  for (const auto& [folder, flags] : places) {
    for (const char* name : names) {
      if (void* library = ::dlopen((folder + name).c_str(), flags)) {
        return library;
      }
    }
  }
  return nullptr;
}

} // namespace advisor::cuda
