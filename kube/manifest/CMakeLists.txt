plimsoll_library(manifest PART_OF loop
  PUBLIC plimsoll::kube
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format simdjson::simdjson
          PkgConfig::PLIMSOLL_LIBYAML)
