add_subdirectory(../proto "${PROJECT_BINARY_DIR}/proto")

# The interface and the clock, for code that has no use for gRPC.
add_library(plimsoll_cloud_interface INTERFACE)
add_library(plimsoll::cloud_interface ALIAS plimsoll_cloud_interface)
target_include_directories(plimsoll_cloud_interface INTERFACE
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(plimsoll_cloud_interface INTERFACE plimsoll::kube absl::synchronization)
plimsoll_export(cloud_interface cloudprovider)

plimsoll_library(cloudprovider PART_OF cloudprovider
  SOURCES grpc/channel.cc grpc/client.cc grpc/config.cc grpc/endpoint.cc grpc/limits.cc
          grpc/messages.cc grpc/objects.cc grpc/server.cc
  PUBLIC plimsoll::cloud_interface
  PRIVATE plimsoll::proto gRPC::grpc++_reflection yaml-cpp::yaml-cpp)

if(PLIMSOLL_BUILD_PROGRAMS)
  plimsoll_library(simulated_cloud
    SOURCES simulated/reads.cc simulated/simulated_cloud.cc simulated/simulated_group.cc
            simulated/variant_picker.cc
    PUBLIC plimsoll::cloud_interface absl::flat_hash_map absl::function_ref)
  plimsoll_library(plugin_check
    SOURCES check/check.cc check/exercise.cc check/groups.cc check/membership.cc
            check/optional_calls.cc check/report.cc check/session.cc check/templates.cc
    PUBLIC plimsoll::cloudprovider
    PRIVATE plimsoll::proto absl::flat_hash_map absl::flat_hash_set absl::function_ref)
  # A check spends its time waiting for the plugin.
  target_compile_options(plimsoll_plugin_check PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()
