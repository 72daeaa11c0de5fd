target_sources(advisor-tests PRIVATE activity_test.cpp)
target_link_libraries(advisor-tests PRIVATE advisor_cupti)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)
add_library(fake_cupti SHARED fake_cupti.cpp)
target_include_directories(fake_cupti SYSTEM PRIVATE
                           $<TARGET_PROPERTY:advisor_cupti,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

add_executable(fake-trainer fake_trainer.cpp)
target_link_libraries(fake-trainer PRIVATE fake_cupti ${CMAKE_DL_LIBS})

if(ADVISOR_cudnn_INCLUDE AND ADVISOR_nvjpeg_INCLUDE)
  add_library(fake_gpu MODULE fake_gpu.cpp)
  target_link_libraries(fake_gpu PRIVATE advisor_cuda_host fake_cupti)
  target_link_options(fake_gpu PRIVATE LINKER:-Bsymbolic) # its functions come before NVIDIA's
endif()
