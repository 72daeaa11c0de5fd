find_package(Catch2 REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(base/driver|probe/cuda|fuzz)/")
add_executable(advisor-tests ${test_sources})
advisor_compile_by_folder(advisor-tests)
target_include_directories(advisor-tests PRIVATE support)
target_link_libraries(advisor-tests PRIVATE advisor_output advisor_probe advisor_importer fmt::fmt TBB::tbb
                                            Catch2::Catch2)
# The tests do little work, and unoptimized they compile several times faster.
target_compile_options(advisor-tests PRIVATE -O0)
target_compile_definitions(advisor-tests PRIVATE ADVISOR_REFERENCE="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME unit COMMAND advisor-tests)

add_executable(sandbox-driver base/driver/sandbox_driver.cpp)
target_link_libraries(sandbox-driver PRIVATE advisor_output fmt::fmt)

# The distribution's interpreter, since that is the one its pytest and Pillow are installed for.
find_program(ADVISOR_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
set(pytest ${ADVISOR_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider -n auto)
# A file stays with one worker, so that its servers and its browser start once.
add_test(NAME cli COMMAND ${pytest} --dist loadfile ${CMAKE_CURRENT_SOURCE_DIR}
                          --ignore ${CMAKE_CURRENT_SOURCE_DIR}/fuzz)
set_tests_properties(cli PROPERTIES ENVIRONMENT ADVISOR=$<TARGET_FILE:advisor>)

add_subdirectory(fuzz)

if(TARGET advisor_cupti)
  add_subdirectory(probe/cuda)
  # The tests load NVIDIA's libraries from beside the headers that they were built with.
  set(folders)
  foreach(header cupti cudnn nvjpeg)
    list(APPEND folders ${ADVISOR_${header}_INCLUDE}/../lib ${ADVISOR_${header}_INCLUDE}/../lib64)
  endforeach()
  list(JOIN folders : folders)
  set_property(TEST unit cli APPEND PROPERTY ENVIRONMENT ADVISOR_CUDA_LIBRARY_PATH=${folders})
endif()
