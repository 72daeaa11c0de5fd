#pragma once

#include "advisor/base/error.hpp"

#include <dlfcn.h>

namespace advisor {

// Finds a function of a library that dlopen gave, or did not. Throws a Failure with `absent`.
template <class Function>
void bind_function(void* library, Function& function, const char* name, const Finding& absent) {
  function = reinterpret_cast<Function>(library != nullptr ? ::dlsym(library, name) : nullptr);
  if (function == nullptr) {
    throw Failure(absent);
  }
}

} // namespace advisor
