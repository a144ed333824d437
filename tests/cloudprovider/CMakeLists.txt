plimsoll_test(cloudprovider
  SOURCES apply_test.cc connection_test.cc limits_test.cc program_test.cc provider_groups_test.cc
          raw_peer.cc simulated_cloud_test.cc simulated_habits_test.cc wire_test.cc
  LIBRARIES plimsoll::cloudprovider plimsoll::manifest plimsoll::actuation
            plimsoll::simulated_cloud gRPC::grpc++ protobuf::libprotobuf)
add_dependencies(cloudprovider_test plimsoll-provider)
set_source_files_properties(program_test.cc PROPERTIES
  COMPILE_DEFINITIONS PLIMSOLL_PROVIDER="$<TARGET_FILE:plimsoll-provider>")

plimsoll_test(plugin_check
  SOURCES check_exercise_test.cc check_test.cc habit_plugin.cc raw_peer.cc
  LIBRARIES plimsoll::plugin_check plimsoll::proto plimsoll::simulated_cloud)
