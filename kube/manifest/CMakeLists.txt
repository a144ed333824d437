find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # The name that it has from 0.8 on.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

plimsoll_library(manifest
  SOURCES admission.cc chunks.cc decode_metadata.cc decode_node.cc decode_placement.cc decode_pod.cc
          decode_quota.cc decode_scenario.cc decode_selector.cc decode_settings.cc decode_storage.cc
          decode_workload.cc document.cc field.cc file_text.cc inventory.cc json.cc kinds.cc
          loader.cc yaml.cc
  PUBLIC plimsoll::kube
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format simdjson::simdjson
          yaml-cpp::yaml-cpp)
