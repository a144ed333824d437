cmake_minimum_required(VERSION 3.25)
project(plimsoll VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A Kubernetes node autoscaler that never passes a hard limit")

option(PLIMSOLL_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PLIMSOLL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(PLIMSOLL_SANITIZERS "" CACHE STRING "A value for -fsanitize=")

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

find_package(absl REQUIRED)

add_subdirectory(kube)
add_subdirectory(quota)
add_subdirectory(proto)
add_subdirectory(cloudprovider)
add_subdirectory(autoscaler)
add_subdirectory(cmd)

if(PLIMSOLL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
