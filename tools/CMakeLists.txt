file(GLOB fit_sources CONFIGURE_DEPENDS fit/*.cpp)
add_executable(advisor-fit ${fit_sources})
target_link_libraries(advisor-fit PRIVATE advisor_perf advisor_importer Eigen3::Eigen TBB::tbb fmt::fmt)
advisor_compile_by_folder(advisor-fit APART solver.cpp)

add_executable(advisor-declared schemas/declared.cpp)
target_link_libraries(advisor-declared PRIVATE advisor_evaluate)

add_executable(advisor-trainer-files validation/trainer_files.cpp)
target_link_libraries(advisor-trainer-files PRIVATE advisor_output advisor_importer)

add_executable(advisor-loader-rates validation/loader_rates.cpp)
target_link_libraries(advisor-loader-rates PRIVATE advisor_perf)

add_executable(advisor-witness loaders/witness.cpp)
target_link_libraries(advisor-witness PRIVATE advisor_probe fmt::fmt)

add_executable(advisor-bare-decode benchmarks/bare_decode.cpp)
target_link_libraries(advisor-bare-decode PRIVATE JPEG::JPEG Threads::Threads)

add_executable(advisor-example ${PROJECT_SOURCE_DIR}/examples/library/cheapest.cpp)
target_link_libraries(advisor-example PRIVATE advisor::advisor)

if(TARGET advisor-media)
  find_package(TIFF REQUIRED)
  add_executable(advisor-bare-media benchmarks/bare_media.cpp)
  target_link_libraries(advisor-bare-media PRIVATE PkgConfig::MEDIA TIFF::TIFF)
endif()
