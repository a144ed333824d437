add_subdirectory(../proto "${PROJECT_BINARY_DIR}/proto")

# The interface, for code that has no use for gRPC.
add_library(plimsoll_cloud_interface INTERFACE)
add_library(plimsoll::cloud_interface ALIAS plimsoll_cloud_interface)
target_include_directories(plimsoll_cloud_interface INTERFACE
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(plimsoll_cloud_interface INTERFACE plimsoll::kube)
plimsoll_export(cloud_interface cloudprovider)

add_subdirectory(grpc)
if(loop IN_LIST PLIMSOLL_BUILT)
  add_subdirectory(clusterapi)
endif()
if(PLIMSOLL_BUILD_PROGRAMS)
  add_subdirectory(check)
  add_subdirectory(simulated)
endif()
