find_package(simdjson REQUIRED)
# libyaml, unlike yaml-cpp, parses in bounded memory, and is what kubectl's parser is ported from.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PLIMSOLL_LIBYAML REQUIRED IMPORTED_TARGET yaml-0.1)

plimsoll_library(manifest
  SOURCES admission.cc chunks.cc cluster_info_dump.cc
          decode_metadata.cc decode_node.cc decode_placement.cc decode_pod.cc
          decode_quota.cc decode_scenario.cc decode_selector.cc decode_settings.cc decode_storage.cc
          decode_workload.cc document.cc field.cc file_text.cc hints.cc inventory.cc json.cc
          json_builder.cc json_outline.cc keep_last.cc kinds.cc loader.cc node_group_files.cc
          rollout.cc template_change.cc uncounted.cc yaml.cc
  PUBLIC plimsoll::kube
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format simdjson::simdjson
          PkgConfig::PLIMSOLL_LIBYAML)
