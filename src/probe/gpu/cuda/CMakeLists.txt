# Two libraries that the program loads at run time. Neither links a library of NVIDIA's but the
# static runtime, so each starts on a machine that lacks the others.
if(ADVISOR_CUDA STREQUAL "OFF")
  return()
endif()
include(CheckLanguage)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(nvcc nvcc PATHS /usr/local/cuda/bin NO_CACHE)
  if(nvcc)
    set(ENV{CUDACXX} ${nvcc})
  endif()
endif()
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  include(architectures.cmake)
  advisor_cuda_architectures(${CMAKE_CUDA_COMPILER_VERSION} CMAKE_CUDA_ARCHITECTURES)
  foreach(header cupti cublasLt cudnn nvjpeg)
    find_path(ADVISOR_${header}_INCLUDE ${header}.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
              PATH_SUFFIXES ../extras/CUPTI/include ../../../extras/CUPTI/include)
  endforeach()
endif()
if(ADVISOR_CUDA STREQUAL "ON" AND NOT (ADVISOR_cupti_INCLUDE AND ADVISOR_cublasLt_INCLUDE
                                       AND ADVISOR_cudnn_INCLUDE AND ADVISOR_nvjpeg_INCLUDE))
  message(FATAL_ERROR "ADVISOR_CUDA=ON needs nvcc, cupti.h, cublasLt.h, cudnn.h and nvjpeg.h.")
endif()
if(NOT ADVISOR_cupti_INCLUDE OR NOT ADVISOR_cublasLt_INCLUDE
   OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  return()
endif()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/advisor)

add_library(advisor_cupti STATIC activity.cpp libraries.cpp)
target_include_directories(advisor_cupti PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(advisor_cupti SYSTEM PUBLIC ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
                                                       ${ADVISOR_cupti_INCLUDE})
target_link_libraries(advisor_cupti PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)

add_library(advisor_injection MODULE injection.cpp)
target_link_libraries(advisor_injection PRIVATE advisor_cupti)

# Apart from the kernels, so that the tests can link it to a simulated GPU.
add_library(advisor_cuda_host OBJECT device.cpp module.cpp preprocessing.cpp product.cpp)
target_link_libraries(advisor_cuda_host PUBLIC advisor_cupti)
target_link_options(advisor_cuda_host PUBLIC LINKER:-z,lazy)
add_library(advisor_cuda_stand_ins OBJECT without_cudnn.cpp without_nvjpeg.cpp) # always compiled
target_link_libraries(advisor_cuda_stand_ins PRIVATE advisor_cupti)
foreach(library IN ITEMS "cudnn;convolution" "nvjpeg;decoder")
  list(POP_FRONT library name source)
  if(ADVISOR_${name}_INCLUDE)
    target_sources(advisor_cuda_host PRIVATE ${source}.cpp)
    target_include_directories(advisor_cuda_host SYSTEM PUBLIC ${ADVISOR_${name}_INCLUDE})
  else()
    target_sources(advisor_cuda_host PRIVATE without_${name}.cpp)
  endif()
endforeach()

add_library(advisor_cuda MODULE kernels.cu)
target_link_libraries(advisor_cuda PRIVATE advisor_cuda_host)
set_target_properties(advisor_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
target_compile_options(advisor_cuda PRIVATE -Wno-deprecated-gpu-targets)
add_dependencies(advisor advisor_cuda advisor_injection)
