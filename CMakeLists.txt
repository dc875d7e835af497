cmake_minimum_required(VERSION 3.18...3.30)
project(rushlight LANGUAGES NONE)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

# The kernels are written in the vector extensions of GCC and Clang, on POSIX threads and memory.
if(UNIX AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND Python_Development.Module_FOUND)
  add_subdirectory(native)
else()
  message(WARNING "No GCC or Clang with Python's headers: installing the reference kernels only.")
endif()
