set(protos plimsoll/proto/kube.proto plimsoll/proto/externalgrpc.proto)
set(generated kube.pb.cc kube.pb.h externalgrpc.pb.cc externalgrpc.pb.h
              externalgrpc.grpc.pb.cc externalgrpc.grpc.pb.h)
list(TRANSFORM generated PREPEND "${CMAKE_CURRENT_BINARY_DIR}/plimsoll/proto/")

add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I . "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" ${protos}
  COMMAND protobuf::protoc -I . "--grpc_out=${CMAKE_CURRENT_BINARY_DIR}"
          "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>"
          plimsoll/proto/externalgrpc.proto
  DEPENDS ${protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Generating the plugin protocol"
  VERBATIM)

# Not a plimsoll_library: generated code is not held to our warnings.
add_library(plimsoll_proto STATIC ${generated})
add_library(plimsoll::proto ALIAS plimsoll_proto)
target_include_directories(plimsoll_proto SYSTEM PUBLIC
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
target_link_libraries(plimsoll_proto PUBLIC protobuf::libprotobuf gRPC::grpc++)
# More optimisation costs build time, and a call's time is the network's.
target_compile_options(plimsoll_proto PRIVATE -w $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_target_properties(plimsoll_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
plimsoll_export(proto cloudprovider)

if(NOT PLIMSOLL_BUILD_PROGRAMS)
  return()
endif()

# For programs only: it would clash with a copy that a user of the library links.
set(health "${CMAKE_CURRENT_BINARY_DIR}/plimsoll/proto/health.pb")
add_custom_command(
  OUTPUT "${health}.cc" "${health}.h"
  COMMAND protobuf::protoc -I . "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" plimsoll/proto/health.proto
  DEPENDS plimsoll/proto/health.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  VERBATIM)
# Nothing refers to it, so the linker would leave it out of a static library.
add_library(plimsoll_health_descriptor OBJECT "${health}.cc")
target_include_directories(plimsoll_health_descriptor SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(plimsoll_health_descriptor PUBLIC protobuf::libprotobuf)
target_compile_options(plimsoll_health_descriptor PRIVATE -w -O0)
