cmake_minimum_required(VERSION 3.25)
project(example_expander LANGUAGES CXX)

find_package(plimsoll REQUIRED COMPONENTS autoscaler)

add_executable(expander main.cc)
target_link_libraries(expander PRIVATE plimsoll::autoscaler)
