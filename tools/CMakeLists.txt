file(GLOB fit_sources CONFIGURE_DEPENDS fit/*.cpp)
add_executable(advisor-fit ${fit_sources})
target_link_libraries(advisor-fit PRIVATE advisor_perf Eigen3::Eigen TBB::tbb fmt::fmt)
