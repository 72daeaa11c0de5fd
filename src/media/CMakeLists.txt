# Optional: a build without these libraries reads everything but audio and video.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND AND NOT ADVISOR_MEDIA STREQUAL "OFF")
  pkg_check_modules(MEDIA QUIET IMPORTED_TARGET GLOBAL libavformat libavcodec>=59.37 libavutil
                    libswresample libswscale sndfile)
endif()
if(NOT MEDIA_FOUND OR ADVISOR_MEDIA STREQUAL "OFF")
  if(ADVISOR_MEDIA STREQUAL "ON")
    message(FATAL_ERROR "FFmpeg 5.1 or libsndfile is missing. Run `tools/install-packages media`.")
  endif()
  return()
endif()

add_executable(advisor-media audio.cpp main.cpp source.cpp track.cpp video.cpp)
advisor_compile_by_folder(advisor-media)
target_link_libraries(advisor-media PRIVATE advisor_workload fmt::fmt PkgConfig::MEDIA)
set_target_properties(advisor-media PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/advisor
                      BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
add_dependencies(advisor advisor-media)
