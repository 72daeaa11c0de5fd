cmake_minimum_required(VERSION 3.22)
project(advisor VERSION 0.1.0 LANGUAGES C CXX)

option(ADVISOR_TESTS "Build the tests and the programs in tools/" OFF)
option(ADVISOR_FUZZ "With the tests and Clang: build the libFuzzer targets" OFF)
option(ADVISOR_WERROR "Treat compiler warnings as errors" OFF)
option(ADVISOR_BY_FOLDER "Compile each folder as one file" ON)

set(ADVISOR_CUDA AUTO CACHE STRING "The CUDA module: AUTO, OFF, or ON to require every part of it")
set(ADVISOR_MEDIA AUTO CACHE STRING "The reader of audio and video: AUTO, OFF, or ON to require it")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Designated initializers leave fields at their defaults on purpose. Fused multiply-adds would make
# a plan's last digits depend on the CPU.
set(checks -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off
           $<$<BOOL:${ADVISOR_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${checks}>")
# GCC 12 and 13 see overlaps and overruns in inlined std::string code that are not there.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")

find_package(CLI11)
if(NOT CLI11_FOUND)
  message(FATAL_ERROR "CLI11 is missing, and perhaps more. On Debian or Ubuntu, run "
                      "`tools/install-packages build` from the source; it lists them for others.")
endif()
find_package(CURL REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
include(cmake/linked-packages.cmake)

# Compiles each folder of a target as one file, in a third of the time: most of a small file's time
# goes to the standard library's headers. APART names files that take long by themselves. With
# WHOLE, the target's folders are too small to be worth a file each.
function(advisor_compile_by_folder target)
  cmake_parse_arguments(ARG "WHOLE" "" "APART" ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ADVISOR_BY_FOLDER} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(ARG_WHOLE)
      set(group all)
    endif()
    if(NOT name IN_LIST ARG_APART)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

add_subdirectory(src)

# The program finds its data beside itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/advisor)
foreach(folder catalogs profiles python/helpers)
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/advisor/${name}
       SYMBOLIC)
endforeach()

include(cmake/install.cmake)

if(ADVISOR_TESTS)
  enable_testing()
  add_subdirectory(tools)
  add_subdirectory(tests)
endif()
