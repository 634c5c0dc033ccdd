# Builds the native kernel as plain shared libraries, one per instruction set. Without a compiler it builds nothing,
# and the package runs on its XLA back end.
cmake_minimum_required(VERSION 3.20)
project(vluxy_jax LANGUAGES NONE)

option(VLUXY_ALL_BUILDS "Build for every instruction set, and for the tests. OFF builds only this processor's best" ON)
option(VLUXY_FULL_SPEED "Optimise the CPU kernels fully. OFF compiles them in under half the time" ON)
option(VLUXY_CUDA "Build the CUDA kernel now, as release wheels do. OFF leaves it to be compiled on first use" OFF)
set(NATIVE "${CMAKE_CURRENT_SOURCE_DIR}/vluxy_jax/kernels/native")

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()
if(MSVC OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(WARNING "Found neither g++ nor clang++: vluxy_jax will run on its slower xla back end.")
  return()
endif()

if(NOT XLA_INCLUDE_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import importlib.util as u; print(u.find_spec('jaxlib').submodule_search_locations[0])"
    OUTPUT_VARIABLE JAXLIB_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(XLA_INCLUDE_DIR "${JAXLIB_DIR}/include")
endif()
find_package(Threads REQUIRED)

# Separate libraries, so that the linker can never give a portable caller an AVX copy of an inline function.
function(add_kernel name sources)
  list(TRANSFORM sources PREPEND "${NATIVE}/")
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES PREFIX "vluxy_" SUFFIX ".so" CXX_STANDARD 17 CUDA_STANDARD 17
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${name} PRIVATE "${NATIVE}")
  target_include_directories(${name} SYSTEM PRIVATE "${XLA_INCLUDE_DIR}")
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  install(TARGETS ${name} LIBRARY DESTINATION vluxy_jax/kernels)
endfunction()

# Fusing is spelled out in the source, so that an expression rounds the same way wherever it is inlined.
set(FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra -Wno-psabi)
if(NOT VLUXY_FULL_SPEED)
  list(APPEND FLAGS $<$<CONFIG:Release>:-O2> -DVLUXY_DRAFT)
endif()
# With too few registers for sixteen lanes, GCC spills less if it orders the work first. By default it also inlines
# too little, and copies lanes in halves that the next load then waits for.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  if(VLUXY_FULL_SPEED)
    list(APPEND FLAGS -fschedule-insns -fsched-pressure --param=inline-unit-growth=400
      --param=max-inline-insns-single=600 --param=large-function-growth=1000 --param=large-stack-frame-growth=5000)
  endif()
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    set(AVX2_COPIES -mmove-max=256 -mstore-max=256)
    set(AVX512_COPIES -mmove-max=512 -mstore-max=512)
  endif()
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(INSTRUCTION_SETS avx512 avx2)
endif()
if(CMAKE_OSX_ARCHITECTURES MATCHES "arm64"
   OR (CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64" AND NOT CMAKE_OSX_ARCHITECTURES))
  set(INSTRUCTION_SETS neon)
elseif(NOT VLUXY_ALL_BUILDS)
  include(CheckCXXSourceRuns)
  set(BEST portable)
  foreach(build IN LISTS INSTRUCTION_SETS)
    check_cxx_source_runs("#include \"${NATIVE}/cpu/can_run.cc\"
      int main() { return !vluxy_can_run(\"${build}\"); }" CAN_RUN_${build})
    if(CAN_RUN_${build})
      set(BEST ${build})
      break()
    endif()
  endforeach()
  set(INSTRUCTION_SETS ${BEST})
else()
  list(APPEND INSTRUCTION_SETS portable)
endif()

set(CPU cpu/handlers.cc cpu/corner_handler.cc)
if(avx512 IN_LIST INSTRUCTION_SETS)
  add_kernel(avx512 "${CPU}" ${FLAGS} ${AVX512_COPIES}
    -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi -mpopcnt -mprefer-vector-width=512)
endif()
if(avx2 IN_LIST INSTRUCTION_SETS)
  add_kernel(avx2 "${CPU}" ${FLAGS} ${AVX2_COPIES} -mavx2 -mfma -mbmi -mpopcnt -mtune=skylake)
endif()
if(neon IN_LIST INSTRUCTION_SETS)
  # If GCC 12 may reorder loads and stores by their types, this build's ties depend on what was in the heap before.
  add_kernel(neon "${CPU}" ${FLAGS} -fno-strict-aliasing)
  # Every 64-bit Arm processor has NEON, so this is also its portable build.
  install(PROGRAMS $<TARGET_FILE:neon> DESTINATION vluxy_jax/kernels RENAME vluxy_portable.so)
endif()
if(portable IN_LIST INSTRUCTION_SETS)
  add_kernel(portable "${CPU}" ${FLAGS})
endif()
add_kernel(can_run cpu/can_run.cc -Wall -Wextra)
if(VLUXY_ALL_BUILDS)
  add_kernel(cuda_on_host cuda/on_host.cc ${FLAGS})
endif()

if(VLUXY_CUDA)
  # Machine code from Turing to Blackwell, since a driver older than nvcc refuses PTX. Later cards get the last one's PTX.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90-real 100-real 120 CACHE STRING "")
  enable_language(CUDA)
  file(STRINGS "${NATIVE}/cuda/nvcc_flags.txt" NVCC_FLAGS)
  add_kernel(cuda cuda/handlers.cu ${NVCC_FLAGS})
  # With its own runtime, the kernel does not care whether JAX brought CUDA 12's or 13's.
  set_target_properties(cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  # native/card.py judges by this whether the kernel suits a driver and its cards.
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/vluxy_cuda.json"
    "{\"nvcc\": \"${CMAKE_CUDA_COMPILER_VERSION}\", \"architectures\": \"${CMAKE_CUDA_ARCHITECTURES}\"}\n")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/vluxy_cuda.json" DESTINATION vluxy_jax/kernels)
endif()
