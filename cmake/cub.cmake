# CUB's sorts, as a shared library that the binary carries. Linking them in would start CUDA's runtime
# in every process. GPUs other than these two generations compile the PTX, once.
if(NOT CUDA_NVCC)
  message(STATUS "nvcc was not found, so the GPU sorts without CUB")
  return()
endif()

set(cub_folder ${PROJECT_SOURCE_DIR}/lib/runtime/gpu/libraries)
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
