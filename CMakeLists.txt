cmake_minimum_required(VERSION 3.25)
project(plimsoll VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A Kubernetes node autoscaler that never passes a hard limit")

include(CMakeDependentOption)
set(PLIMSOLL_COMPONENTS "" CACHE STRING
    "Build only these libraries, and no programs: quota, cloudprovider, autoscaler, loop")
cmake_dependent_option(PLIMSOLL_BUILD_PROGRAMS "Build plimsoll and plimsoll-provider"
                       ${PROJECT_IS_TOP_LEVEL} "NOT PLIMSOLL_COMPONENTS" OFF)
cmake_dependent_option(PLIMSOLL_BUILD_TESTS "Build the tests and benchmarks"
                       ${PROJECT_IS_TOP_LEVEL} PLIMSOLL_BUILD_PROGRAMS OFF)
option(PLIMSOLL_INSTALL "Install and package what is built" ${PROJECT_IS_TOP_LEVEL})
option(PLIMSOLL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(PLIMSOLL_SANITIZERS "" CACHE STRING "A value for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)
include(cmake/Components.cmake)

add_subdirectory(base)
add_subdirectory(kube)
list(TRANSFORM PLIMSOLL_BUILT REPLACE loop cmd OUTPUT_VARIABLE folders)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()

if(PLIMSOLL_INSTALL)
  include(cmake/Package.cmake)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # A project that embeds Plimsoll compiles only what it links.
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(PLIMSOLL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
