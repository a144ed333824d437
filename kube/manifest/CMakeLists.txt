find_package(simdjson REQUIRED)

plimsoll_library(manifest
  SOURCES admission.cc chunks.cc decode_metadata.cc decode_node.cc decode_placement.cc decode_pod.cc
          decode_quota.cc decode_scenario.cc decode_selector.cc decode_settings.cc decode_storage.cc
          decode_workload.cc document.cc field.cc file_text.cc inventory.cc json.cc kinds.cc
          loader.cc yaml.cc
  PUBLIC plimsoll::kube
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format simdjson::simdjson
          yaml-cpp::yaml-cpp)
