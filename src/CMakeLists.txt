# One library a folder. USES lists the layers below it, PRIVATE what stays out of its headers, and
# COMPILED the options of advisor_compile_by_folder.
function(advisor_layer name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE;COMPILED" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*/*.cpp)
  add_library(advisor_${name} STATIC ${sources})
  advisor_compile_by_folder(advisor_${name} ${ARG_COMPILED})
  target_include_directories(advisor_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_property(GLOBAL APPEND PROPERTY advisor_layers advisor_${name})
  list(TRANSFORM ARG_USES PREPEND advisor_)
  target_link_libraries(advisor_${name} PUBLIC ${ARG_USES} PRIVATE fmt::fmt ${ARG_PRIVATE})
endfunction()

# Headers alone, so a program that links the installed library does without them.
set(json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set(eigen $<BUILD_INTERFACE:Eigen3::Eigen>)

advisor_layer(base PRIVATE ${json} ${eigen} Threads::Threads ${CMAKE_DL_LIBS}
              COMPILED APART json.cpp regression.cpp)
# Its headers alone: the library is loaded on first use.
target_include_directories(advisor_base SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
advisor_layer(workload USES base)
advisor_layer(catalog USES base PRIVATE ${YAML_CPP_LIBRARIES})
advisor_layer(perf USES workload catalog COMPILED WHOLE)
advisor_layer(dataset USES workload PRIVATE JPEG::JPEG PNG::PNG ${WEBP_LIBRARY}
              LibArchive::LibArchive ZLIB::ZLIB TBB::tbb pugixml::pugixml ${json} ${MINIZIP_LIBRARY}
              ${YAML_CPP_LIBRARIES} ${CMAKE_DL_LIBS} COMPILED APART bitmap.cpp manifest_json.cpp)
# Headers alone: stb is nothing more, and libtiff is loaded on first use.
find_path(STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)
find_path(TIFF_INCLUDE tiffio.h REQUIRED)
target_include_directories(advisor_dataset SYSTEM PRIVATE ${STB_INCLUDE} ${TIFF_INCLUDE})
advisor_layer(importer USES workload PRIVATE onnx onnx_proto ${YAML_CPP_LIBRARIES} COMPILED WHOLE)
advisor_layer(probe USES dataset PRIVATE TBB::tbb ZLIB::ZLIB ${json} ${CMAKE_DL_LIBS}
              COMPILED WHOLE)
advisor_layer(cost USES catalog)
advisor_layer(evaluate USES perf cost)
advisor_layer(search USES evaluate PRIVATE TBB::tbb)
advisor_layer(advice USES search PRIVATE TBB::tbb)
advisor_layer(output USES advice PRIVATE ${YAML_CPP_LIBRARIES})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(advisor ${cli_sources})
advisor_compile_by_folder(advisor APART config.cpp parser.cpp)
target_link_libraries(advisor PRIVATE advisor_output advisor_probe advisor_importer CLI11::CLI11
                                      fmt::fmt tomlplusplus::tomlplusplus)
# For the libraries that are packed beside it. Unlike RUNPATH, RPATH reaches theirs too.
set_target_properties(advisor PROPERTIES BUILD_RPATH "$ORIGIN/../lib/advisor"
                                         INSTALL_RPATH "$ORIGIN/../lib/advisor")
target_link_options(advisor PRIVATE LINKER:--disable-new-dtags)
set_source_files_properties(cli/parser.cpp PROPERTIES COMPILE_DEFINITIONS
                                                      ADVISOR_VERSION="${PROJECT_VERSION}")

add_subdirectory(media)
add_subdirectory(probe/gpu/cuda)
