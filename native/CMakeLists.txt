set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(destination rushlight/_native)

option(RUSHLIGHT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
if(RUSHLIGHT_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize=alignment -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Threads and exceptions use recent parts of libstdc++, and a conda environment may have loaded an older one.
include(CheckLinkerFlag)
set(own_library -static-libstdc++ LINKER:--exclude-libs,ALL,--gc-sections)
check_linker_flag(CXX "${own_library}" has_static_library)
if(has_static_library AND NOT RUSHLIGHT_SANITIZE)
  add_link_options(${own_library})
endif()

find_package(Threads REQUIRED)
find_package(nanobind CONFIG REQUIRED)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
nanobind_add_module(_runtime NOMINSIZE ${runtime_sources})
target_include_directories(_runtime PRIVATE .)
target_link_libraries(_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _runtime LIBRARY DESTINATION ${destination})

# The pointwise loops come from the scalar expressions in the operator table.
set(package_root ${PROJECT_SOURCE_DIR}/src)
set(loops ${CMAKE_CURRENT_BINARY_DIR}/pointwise_loops.cpp)
file(GLOB_RECURSE declarations CONFIGURE_DEPENDS ${package_root}/rushlight/_operators/*.py
     ${package_root}/rushlight/_backends/*.py)
add_custom_command(
  OUTPUT ${loops}.stamp
  BYPRODUCTS ${loops}
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_loops.py ${package_root} ${loops}
  COMMAND ${CMAKE_COMMAND} -E touch ${loops}.stamp
  DEPENDS generate_loops.py ${declarations}
  VERBATIM)
add_custom_target(pointwise_loops DEPENDS ${loops}.stamp)

option(RUSHLIGHT_BEST_ONLY "Build the kernels only for this processor's best instruction set" OFF)
if(RUSHLIGHT_BEST_ONLY)
  try_run(
    probe_status probe_compiled ${CMAKE_CURRENT_BINARY_DIR}/probe ${CMAKE_CURRENT_SOURCE_DIR}/best_instruction_set.cpp
    RUN_OUTPUT_VARIABLE best_instruction_set)
  if(NOT probe_compiled OR NOT probe_status EQUAL 0)
    message(FATAL_ERROR "Cannot find this processor's instruction set. Build without RUSHLIGHT_BEST_ONLY.")
  endif()
endif()

# One library per instruction set, so that the linker can never hand one set's code to another.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
list(APPEND kernel_sources ${loops})
function(add_kernel_library instruction_set vector_bytes sources)
  string(FIND "${best_instruction_set}+" "${instruction_set}+" place)
  if(RUSHLIGHT_BEST_ONLY AND NOT place EQUAL 0)
    return()
  endif()
  set(target kernels_${instruction_set})
  add_library(${target} MODULE ${sources})
  add_dependencies(${target} pointwise_loops)
  set_target_properties(${target} PROPERTIES PREFIX lib SUFFIX .so)
  target_include_directories(${target} PRIVATE . kernels)
  target_compile_definitions(${target} PRIVATE RUSHLIGHT_VECTOR_BYTES=${vector_bytes})
  target_compile_options(
    ${target} PRIVATE -Wall -Wextra -Wno-psabi -fno-math-errno -ffp-contract=fast -fwrapv ${ARGN})
  # GCC would otherwise step to an aligned element and then use instructions that trap on unaligned operands.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=vect-max-peeling-for-alignment=0>)
  install(TARGETS ${target} LIBRARY DESTINATION ${destination})
endfunction()

# An extension has only the kernels of one file, which gain from one more instruction.
include(CheckCXXCompilerFlag)
function(add_extension instruction_set vector_bytes source flag)
  string(MAKE_C_IDENTIFIER has${flag} has_flag)
  check_cxx_compiler_flag(${flag} ${has_flag})
  if(${has_flag})
    add_kernel_library(${instruction_set} ${vector_bytes} "kernels/kernel.cpp;kernels/${source}" ${flag} ${ARGN})
  endif()
endfunction()

# The compiler is asked, since CMake knows only the host's processor unless a toolchain file tells it more.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__aarch64__ "" targets_aarch64)
check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
if(targets_aarch64)
  add_kernel_library(neon 16 "${kernel_sources}")
elseif(NOT targets_x86_64)
  add_kernel_library(baseline 16 "${kernel_sources}")
else()
  add_kernel_library(baseline 16 "${kernel_sources}" -Os) # Few processors lack AVX2, and this halves its size.
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
  add_kernel_library(avx2 32 "${kernel_sources}" ${avx2})
  add_kernel_library(avx512 64 "${kernel_sources}" ${avx512})
  add_extension(avx2+vnni 32 matmul_int8.cpp -mavxvnni ${avx2})
  add_extension(avx512+vnni 64 matmul_int8.cpp -mavx512vnni ${avx512})
  add_extension(avx512+vnni+bf16 64 matmul_bfloat16.cpp -mavx512bf16 ${avx512})
endif()
