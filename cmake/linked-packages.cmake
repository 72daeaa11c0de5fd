# What the libraries link, for this build and for a program that uses them once they are installed.
foreach(package fmt JPEG LibArchive PNG Protobuf ONNX pugixml TBB Threads yaml-cpp ZLIB)
  find_package(${package} REQUIRED)
endforeach()
# Debian 12 ships no CMake package for libwebp or minizip.
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)
