cmake_minimum_required(VERSION 3.25)
project(example_autoscaler LANGUAGES CXX)

find_package(plimsoll REQUIRED COMPONENTS loop)

add_executable(autoscaler main.cc ../rack/rack.cc)
target_link_libraries(autoscaler PRIVATE plimsoll::loop)
