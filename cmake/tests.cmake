enable_testing()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS lib/*_test.cc)
if(NOT HLORUN_GPU)
  list(FILTER test_sources EXCLUDE REGEX "/lib/[a-z]+/gpu/")
endif()
add_executable(hlorun-tests ${test_sources})
target_link_libraries(hlorun-tests PRIVATE hlorun_fuzz llvm GTest::gtest_main)
target_compile_definitions(hlorun-tests PRIVATE HLORUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           HLORUN_GPU=$<BOOL:${HLORUN_GPU}>)
add_test(NAME units COMMAND hlorun-tests)

function(hlorun_check name)
  add_test(NAME ${name} COMMAND hlorun --check --no-cache ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/testdata)
endfunction()
hlorun_check(errors errors)
hlorun_check(formats formats)
hlorun_check(passes passes)
hlorun_check(interpreter ops examples formats --backend=interpreter)
hlorun_check(cpu ops examples schedules)
hlorun_check(cpu-unoptimized ops --no-passes --no-buffer-reuse)
hlorun_check(cpu-seven-threads schedules --threads=7)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  hlorun_check(cpu-sse2 ops schedules --cpu-arch=sse2)
endif()
if(HLORUN_GPU)
  hlorun_check(gpu-sim ops examples schedules formats gpu --backend=gpu-sim)
  hlorun_check(gpu-sim-own-kernels schedules --backend=gpu-sim --disable-passes=conv-rewriter,gemm-rewriter
               --ignore-schedules)
endif()

add_test(NAME fuzzer COMMAND hlorun-fuzz --count=1500)
add_test(NAME large-fuzzer COMMAND hlorun-fuzz --large --count=20)
add_test(NAME device-fuzzer COMMAND hlorun-fuzz --devices --count=200)
add_test(NAME verdict-fuzzer COMMAND hlorun-fuzz --verdicts --count=100)

file(GLOB scripts CONFIGURE_DEPENDS cmd/hlorun/tests/*_test.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND python3 -B -m unittest ${name}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/cmd/hlorun/tests)
  set_property(TEST ${name} PROPERTY ENVIRONMENT "HLORUN=$<TARGET_FILE:hlorun>" "PTXAS=${CUDA_PTXAS}"
               "HAS_GPU_BACKEND=${HLORUN_GPU}" "CXX_FLAGS=${CMAKE_CXX_FLAGS}")
endforeach()
