# The GPUs that a release of nvcc builds the kernels for. Machine code also runs on the later GPUs
# of its major number, and those beyond the list compile the PTX, if their driver is as new as nvcc.
function(advisor_cuda_architectures nvcc_version result)
  set(architectures 75-real 80-real 90)
  if(nvcc_version VERSION_LESS 13) # which dropped Maxwell, Pascal and Volta
    list(PREPEND architectures 50-real 60-real 70-real)
  endif()
  if(nvcc_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()
