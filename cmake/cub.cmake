# CUB's sorts, as a shared library that the binary carries. Linking them in would start CUDA's runtime
# in every process. GPUs other than these two generations compile the PTX, once.
set(cub_folder ${PROJECT_SOURCE_DIR}/lib/runtime/gpu/libraries)
# nvcc may be missing, lack CUB's headers, or refuse the host's compiler.
execute_process(COMMAND ${CUDA_NVCC} -std=c++17 -E ${cub_folder}/cub_sort.cu
                RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_VARIABLE nvcc_errors)
if(NOT nvcc_status EQUAL 0)
  message(STATUS "The GPU will sort without CUB, for want of a working nvcc. ${nvcc_errors}")
  return()
endif()

set(cub_library ${PROJECT_BINARY_DIR}/libhlorun_cub.so)
get_filename_component(cuda_home ${CUDA_INCLUDE_DIR} DIRECTORY)
add_custom_command(
  OUTPUT ${cub_library}
  COMMAND ${CUDA_NVCC} -O2 -std=c++17 -shared -Xcompiler=-fPIC -Xlinker=-s -L${cuda_home}/lib
          -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_80,code=sm_80
          -gencode=arch=compute_90,code=[sm_90,compute_90]
          ${cub_folder}/cub_sort.cu -o ${cub_library}
  DEPENDS ${cub_folder}/cub_sort.cu ${cub_folder}/cub_interface.h
  VERBATIM)
set_source_files_properties(${cub_folder}/cub.cc PROPERTIES OBJECT_DEPENDS ${cub_library}
                            COMPILE_DEFINITIONS HLORUN_CUB_LIBRARY="${cub_library}")
