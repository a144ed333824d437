cmake_minimum_required(VERSION 3.25)
project(example_tracker LANGUAGES CXX)

find_package(plimsoll REQUIRED COMPONENTS quota)

add_executable(tracker main.cc)
target_link_libraries(tracker PRIVATE plimsoll::quota)
