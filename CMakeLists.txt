cmake_minimum_required(VERSION 3.25)
project(hlorun VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The interpreter is the reference, so its multiplies and adds must round as written.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections -fno-pie)
# libstdc++ 12 calls a function of its own that it marks as deprecated, in std::stable_sort.
add_compile_options(-Wno-deprecated-declarations)
# GCC cannot see that an inlined vector reads only the elements that it has.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized;-Wno-array-bounds;-Wno-stringop-overflow>")
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>") # for ccache
# LLVM's tables need no relocating in a fixed-address binary, which halves the start-up time.
add_link_options(-no-pie -Wl,--gc-sections -Wl,--as-needed)
add_link_options(-Wl,-z,now) # quicker than binding each function at its first call
add_link_options(-Wl,--build-id) # which the disk cache is keyed on
# With static constructors side by side, as GNU ld puts them unasked, a start takes fewer page faults.
if(CMAKE_EXE_LINKER_FLAGS MATCHES "lld")
  add_link_options(-Wl,-z,keep-text-section-prefix)
endif()

option(HLORUN_GPU "Build the gpu and gpu-sim backends, if the CUDA Toolkit is found" ON)
option(HLORUN_TESTS "Build the tests" ON)
include(cmake/dependencies.cmake)

# A library is the sources of lib/NAME. Tests beside them go into the test binary instead.
function(hlorun_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  if(NOT HLORUN_GPU)
    list(FILTER sources EXCLUDE REGEX "/lib/${name}/gpu/")
  endif()
  if(NOT PJRT_INCLUDE_DIR)
    list(FILTER sources EXCLUDE REGEX "/lib/${name}/pjrt/")
  endif()
  add_library(hlorun_${name} STATIC ${sources})
  target_include_directories(hlorun_${name} PUBLIC lib)
  target_link_libraries(hlorun_${name} ${ARGN})
  if(NOT name STREQUAL "support")
    target_precompile_headers(hlorun_${name} REUSE_FROM hlorun_support)
  endif()
endfunction()

hlorun_library(support PUBLIC PkgConfig::abseil fmt::fmt PRIVATE Threads::Threads ${CMAKE_DL_LIBS}
               $<LINK_ONLY:Boost::context>)
target_include_directories(hlorun_support SYSTEM PRIVATE ${Boost_INCLUDE_DIRS})
# Its headers alone, and without its options, which the precompiled header could not share.
target_include_directories(hlorun_support SYSTEM PRIVATE $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
set_property(SOURCE lib/support/stopwatch.cc PROPERTY COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL)
target_precompile_headers(hlorun_support PRIVATE <absl/container/flat_hash_map.h>
                          <absl/container/inlined_vector.h> <fmt/format.h> <algorithm> <complex>
                          <functional> <memory> <numeric> <ranges> <span> <variant>)
hlorun_library(ir PUBLIC hlorun_support)
hlorun_library(target PUBLIC hlorun_support)
include(cmake/schema.cmake)
hlorun_library(interpreter PUBLIC hlorun_ir)
hlorun_library(formats PUBLIC hlorun_ir PRIVATE hlorun_interpreter hlorun_schema PkgConfig::libdeflate
               PkgConfig::compression
               nlohmann_json::nlohmann_json)
hlorun_library(passes PUBLIC hlorun_interpreter hlorun_target)
hlorun_library(calls PUBLIC hlorun_passes hlorun_formats)
hlorun_library(sharding PUBLIC hlorun_passes)
hlorun_library(runtime PUBLIC hlorun_ir hlorun_target PRIVATE Threads::Threads)
target_include_directories(hlorun_runtime SYSTEM PRIVATE ${MPI_INCLUDE_DIR} ${LAPACK_INCLUDE_DIR}
                           ${BLAS_INCLUDE_DIR})
set_property(SOURCE lib/runtime/devices/mpi.cc PROPERTY COMPILE_DEFINITIONS OMPI_SKIP_MPICXX)
hlorun_library(codegen PUBLIC hlorun_passes hlorun_runtime PRIVATE llvm)
hlorun_library(compiler PUBLIC hlorun_codegen hlorun_calls hlorun_sharding)
hlorun_library(harness PUBLIC hlorun_compiler PRIVATE nlohmann_json::nlohmann_json)
if(HLORUN_GPU)
  target_include_directories(hlorun_runtime SYSTEM PUBLIC ${CUDA_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR}
                             ${NCCL_INCLUDE_DIR})
  target_link_libraries(hlorun_runtime PRIVATE Boost::context nlohmann_json::nlohmann_json)
  set_property(SOURCE lib/codegen/gpu/libdevice.cc PROPERTY COMPILE_DEFINITIONS
               HLORUN_LIBDEVICE="${CUDA_LIBDEVICE}")
  include(cmake/cub.cmake)
endif()
if(PJRT_INCLUDE_DIR)
  file(GLOB pjrt_sources lib/runtime/pjrt/*.cc)
  set_property(SOURCE ${pjrt_sources} PROPERTY COMPILE_OPTIONS -isystem${PJRT_INCLUDE_DIR})
endif()
set_property(SOURCE lib/compiler/plugin_backend.cc PROPERTY COMPILE_DEFINITIONS HLORUN_PJRT=$<BOOL:${PJRT_INCLUDE_DIR}>)
set_property(SOURCE lib/compiler/devices.cc PROPERTY COMPILE_DEFINITIONS HLORUN_GPU=$<BOOL:${HLORUN_GPU}>)

add_custom_target(version BYPRODUCTS version.cc
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
                          -DLLVM=${llvm_version} -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     testdata/gpu/*.hlo testdata/ops/*.hlo testdata/schedules/*.hlo)
add_custom_command(OUTPUT self_test_files.cc DEPENDS cmake/self_test.cmake ${cases} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} "-DFILES=${cases}"
                           -P ${PROJECT_SOURCE_DIR}/cmake/self_test.cmake)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cmd/hlorun/*.cc)
add_executable(hlorun ${command_sources} ${PROJECT_BINARY_DIR}/version.cc self_test_files.cc)
add_dependencies(hlorun version)
target_include_directories(hlorun PRIVATE cmd/hlorun)
target_link_libraries(hlorun PRIVATE hlorun_harness CLI11::CLI11)
target_link_options(hlorun PRIVATE -Wl,--export-dynamic-symbol=XLA_FFI_GetApi) # for plug-ins

hlorun_library(fuzz PUBLIC hlorun_harness)
add_executable(hlorun-fuzz cmd/fuzz/main.cc)
target_link_libraries(hlorun-fuzz PRIVATE hlorun_fuzz CLI11::CLI11)

# These link only under the `fuzz` preset.
foreach(name module literal npy backend_config)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL cmd/libfuzzer/${name}.cc)
  target_link_libraries(fuzz-${name} PRIVATE hlorun_harness -fsanitize=fuzzer)
endforeach()
foreach(name proto stablehlo bytecode)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL cmd/libfuzzer/${name}.cc)
  target_link_libraries(fuzz-${name} PRIVATE hlorun_formats -fsanitize=fuzzer)
endforeach()
target_sources(fuzz-module PRIVATE cmd/libfuzzer/module_mutator.cc)

add_custom_target(check-includes ALL COMMAND ${CMAKE_COMMAND} -DLIB=${PROJECT_SOURCE_DIR}/lib
                  -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
add_custom_target(ops-table COMMAND ${CMAKE_COMMAND} -DHLORUN=$<TARGET_FILE:hlorun>
                  -DPAGE=${PROJECT_SOURCE_DIR}/docs/ops.md -P ${PROJECT_SOURCE_DIR}/cmake/ops_table.cmake)
include(cmake/install.cmake)

if(HLORUN_TESTS)
  include(cmake/tests.cmake)
endif()
