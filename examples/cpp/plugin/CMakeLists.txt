cmake_minimum_required(VERSION 3.25)
project(example_plugin LANGUAGES CXX)

find_package(plimsoll REQUIRED COMPONENTS cloudprovider)

add_executable(plugin main.cc ../rack/rack.cc)
target_link_libraries(plugin PRIVATE plimsoll::cloudprovider)
